# The published recipe: Llama-3-8B-Instruct generates its answers, and the backbones are plain.
extract:
  engine: vllm
  mode: published
train:
  model:
    features: [plain, stated_difficulty, latest_evidence]
    # With no counts of the past to lean on, the backbones read more of it.
    window_steps: 100
    context_steps: 20
    width: 64
