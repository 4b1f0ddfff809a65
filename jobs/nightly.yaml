# Each night's run of the current term. Only new dialogues are scored, so one node of eight cards is plenty.
extract:
  engine: vllm
  max_actors: 8
keep_runs: 30
