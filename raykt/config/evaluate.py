"""The `evaluate` and `promotion` sections."""

from pydantic import Field

from raykt.config.base import Settings


class EvaluateConfig(Settings):
    min_group_students: int = Field(
        default=10,
        ge=1,
        description="A `group_*` value with fewer scored students is withheld, name and all.",
    )


class PromotionConfig(Settings):
    margin_auc: float = Field(
        default=0.005, ge=0, le=1, description="How far AUC may fall below the champion's, beyond noise."
    )
    margin_log_loss: float = Field(
        default=0.01, ge=0, description="How far log loss may rise above the champion's, beyond noise."
    )
    cohort_margin_factor: float = Field(
        default=3, ge=1, description="One cohort's margins are this many times the overall ones."
    )
    max_shrink: float = Field(
        default=0.2,
        ge=0,
        le=1,
        description="The share by which attempts, students or dialogues may fall against the champion's "
        "before promotion is blocked. 1 never blocks.",
    )
    max_past_change: float = Field(
        default=0.03,
        ge=0,
        le=1,
        description="The share of the champion's attempts that may have changed in a column, or be missing "
        "for students who remain, before promotion is blocked. 1 never blocks.",
    )
