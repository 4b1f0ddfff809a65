# Each night's run of the current term. Only new dialogues are scored, so one node of eight cards is plenty.
extract:
  engine: vllm
  max_actors: 8
keep_runs: 30
notify:
  max_export_age_days: 3.5 # a long weekend with no practice passes. Raise it over a holiday
