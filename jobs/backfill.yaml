# A term's first run, or a run after the model or the rubric changed. It takes every card that the cluster
# can add, searches the training settings, and deletes no earlier run.
extract:
  engine: vllm
train:
  trials: 8
