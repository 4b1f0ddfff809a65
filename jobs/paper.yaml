# The published recipe: Llama-3-8B-Instruct generates its answers, and the backbones are plain.
extract:
  engine: vllm
  mode: published
train:
  model:
    history_features: false
