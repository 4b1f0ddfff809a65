"""How hard the attempt is for anyone, from other students' answers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raykt.features.block import Block, TrainingBlock
from raykt.features.family import Columns, Family
from raykt.features.logistic import fit_logistic
from raykt.features.rasch import RIDGES
from raykt.features.vocabulary import LEVELS
from raykt.schema import Floats

CALIBRATION_RIDGE = 10.0


@dataclass(frozen=True)
class Estimate:
    """For each row. A higher effect is an easier attempt."""

    logit: Floats
    skill_effect: Floats
    item_effect: Floats
    item_doubt: Floats  # 1 for an item that no one has answered, and towards 0 as many have


@dataclass(frozen=True)
class Difficulty(Family):
    about = "How hard the skill and the item are, from other students' answers"

    effects: dict[str, Floats]  # by level: [labels + 1, fits]
    item_information: Floats  # [items + 1, fits]
    intercept: float
    slope: float
    item_ridge: float = RIDGES["item_id"]

    @classmethod
    def fit(cls, training: TrainingBlock) -> Self:
        rasch = training.rasch
        # A student's ability is zero in the fit that left them out.
        unseen_effect = rasch.likelihood.logit[training.rows, training.fit] - rasch.base_logit
        design = np.column_stack([np.ones_like(unseen_effect), unseen_effect])
        shift, stretch = fit_logistic(
            design, training.correct, CALIBRATION_RIDGE, offset=rasch.base_logit + unseen_effect
        )
        return cls(
            effects={level: _with_unknown(rasch.effects[level]) for level in LEVELS},
            item_information=_with_unknown(rasch.item_information),
            intercept=float(rasch.base_logit + shift),
            slope=float(1 + stretch),
        )

    def estimate(self, block: Block) -> Estimate:
        effect = {level: block.labels[level].mean_of(self.effects[level], block.fit) for level in LEVELS}
        information = block.labels["item_id"].mean_of(self.item_information, block.fit)
        return Estimate(
            logit=self.intercept + self.slope * sum(effect.values(), np.zeros_like(information)),
            skill_effect=effect["skill_id"],
            item_effect=effect["item_id"],
            item_doubt=(1 + information / self.item_ridge) ** -0.5,
        )

    def columns(self, block: Block) -> Columns:
        return vars(block.estimate)


def _with_unknown(by_label: Floats) -> Floats:
    return np.pad(by_label, ((0, 1), (0, 0)))


FAMILY = Difficulty
