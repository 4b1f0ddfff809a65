"""The `train` section."""

from typing import Literal, get_args

from pydantic import Field, field_validator

from raykt.config.base import Settings

Backbone = Literal["dkt", "sakt"]
Variant = Literal["baseline", "features", "rl"]

# Each is a module of raykt/features/families.
DEFAULT_FAMILIES = [
    "history",
    "difficulty",
    "audience",
    "stated_difficulty",
    "neighbours",
    "sequence",
    "evidence",
]
PUBLISHED_FAMILIES = ["plain", "stated_difficulty", "latest_evidence"]
FAMILY_NAMES = list(dict.fromkeys(DEFAULT_FAMILIES + PUBLISHED_FAMILIES))


class SplitConfig(Settings):
    folds: int = Field(5, ge=2, le=20, description="Students are hashed into this many folds.")
    validation_share: float = Field(0.1, gt=0, le=0.5, description="The share of students kept for choices.")
    cross_validate_below_attempts: int = Field(
        100_000, ge=0, description="A smaller term scores every fold. A larger one scores the first."
    )


class GateConfig(Settings):
    learner: Literal["policy_gradient", "backpropagation", "fixed"] = Field(
        "policy_gradient", description="How α is learned. The last two are ablations."
    )
    fixed_alpha: float = Field(0.5, ge=0, le=1, description="α under the `fixed` learner.")
    penalty: Literal["worst", "variance"] = Field("worst", description="Φ, over the volume cohorts.")
    penalty_weight: float = Field(0.1, ge=0, description="λ, the weight of Φ.")
    entropy_weight: float = Field(0.00005, ge=0, description="β, the weight of the policy's entropy.")
    samples: int = Field(8, ge=2, le=256, description="Draws of α for each attempt.")


class ModelConfig(Settings):
    features: list[str] | None = Field(
        None, min_length=1, description="The families of features. Unset: as `history_features` says."
    )
    history_features: bool = Field(
        True, description="On chooses raykt's families of features, and off the published method's."
    )
    width: int = Field(32, ge=8, le=1024, multiple_of=4, description="The size of embeddings and states.")
    window_steps: int = Field(50, ge=4, le=2000, description="Attempts scored in one piece of a history.")
    context_steps: int = Field(4, ge=0, le=2000, description="Earlier attempts that lead into each piece.")
    dropout: float = Field(0.2, ge=0, lt=1, description="The share of item embeddings hidden in training.")
    epochs: int = Field(6, ge=1, description="The most passes over the training students.")
    batch_attempts: int = Field(
        2048, ge=16, description="Attempts in a batch, on each worker. Small terms use fewer."
    )
    learning_rate: float = Field(
        0.006, gt=0, le=1, description="AdamW's learning rate, after a short warm-up."
    )
    weight_decay: float = Field(0.1, ge=0, description="AdamW's weight decay.")
    gate: GateConfig = Field(default_factory=GateConfig)

    @field_validator("features")
    @classmethod
    def _are_families(cls, names: list[str] | None) -> list[str] | None:
        if names and not set(names) <= set(FAMILY_NAMES):
            raise ValueError(f"choose among {', '.join(FAMILY_NAMES)}")
        return names

    @property
    def families(self) -> list[str]:
        return self.features or (DEFAULT_FAMILIES if self.history_features else PUBLISHED_FAMILIES)

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class TrainConfig(Settings):
    backbones: list[Backbone] = Field(list(get_args(Backbone)), min_length=1, description="As `--backbone`.")
    variants: list[Variant] = Field(
        ["baseline", "features", "rl"], min_length=1, description="As `--variant`."
    )
    trials: int = Field(1, ge=1, le=1000, description="Settings tried for each model; 1 trains the defaults.")
    workers: int = Field(1, ge=1, description="Ray Train workers for each trial.")
    gpus_per_worker: float | None = Field(
        None, ge=0, le=1, description="Unset: 1 if the cluster has GPUs and the term has a million attempts."
    )
    split: SplitConfig = Field(default_factory=SplitConfig)
    model: ModelConfig = Field(default_factory=ModelConfig)
