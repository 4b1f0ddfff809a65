"""How hard the attempt is for anyone, from other students' answers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from raykt.features.block import Block, TrainingBlock
from raykt.features.family import Columns, Family
from raykt.features.item_news import NEWS_COLUMNS
from raykt.features.logistic import fit_logistic
from raykt.features.vocabulary import LEVELS
from raykt.schema import Floats

CALIBRATION_RIDGE = 10.0


@dataclass(frozen=True)
class DifficultyEstimate:
    """For each row. A higher effect is an easier attempt."""

    logit: Floats
    skill_effect: Floats
    item_effect: Floats
    item_doubt: Floats  # 1 for an item that no one has answered, and towards 0 as many have


@dataclass(frozen=True)
class Difficulty(Family):
    about = "How hard the skill and the item are, from other students' answers"
    reads = NEWS_COLUMNS

    effects: dict[str, Floats]  # by level: [labels + 1, fits]
    item_information: Floats  # [items + 1, fits]
    item_drift: Floats | None  # [items + 2, fits], with zeros at both ends; a new item takes its neighbours'
    item_variance: float
    intercept: float
    slope: float
    usual_item_variance: float | None = None  # what was left unknown of a training row's item, on average

    @classmethod
    def fit(cls, training: TrainingBlock) -> Self:
        rasch = training.rasch
        # A student's ability is zero in the fit that left them out.
        unseen_effect = rasch.likelihood.logit[training.rows, training.fit] - rasch.base_logit
        design = np.column_stack([np.ones_like(unseen_effect), unseen_effect])
        shift, stretch = fit_logistic(
            design, training.correct, CALIBRATION_RIDGE, offset=rasch.base_logit + unseen_effect
        )
        item_information = _with_unknown(rasch.item_information)
        information = training.labels["item_id"].mean_of(item_information, training.fit)
        return cls(
            effects={level: _with_unknown(rasch.effects[level]) for level in LEVELS},
            item_information=item_information,
            item_drift=np.pad(rasch.item_drift, ((1, 1), (0, 0))),
            item_variance=rasch.item_variance,
            intercept=float(rasch.base_logit + shift),
            slope=float(1 + stretch),
            usual_item_variance=float(np.mean(1 / (information + 1 / rasch.item_variance))),
        )

    def estimate(self, block: Block) -> DifficultyEstimate:
        effect = {level: block.labels[level].mean_of(self.effects[level], block.fit) for level in LEVELS}
        information = block.labels["item_id"].mean_of(self.item_information, block.fit)
        if self.item_drift is not None:
            new = np.flatnonzero((block.item < 0) & ~np.isnan(block.item_place))
            before, fit = np.ceil(block.item_place[new]).astype(int), block.fit[new]
            effect["item_id"][new] = (self.item_drift[before, fit] + self.item_drift[before + 1, fit]) / 2
        logit = self.intercept + self.slope * sum(effect.values(), np.zeros_like(information))
        if NEWS_COLUMNS[0] in block.attempts.column_names:
            shift, further_information = self._from_news(block, logit, information)
            logit += shift
            effect["item_id"] += shift
            information += further_information
        return DifficultyEstimate(
            logit, effect["skill_id"], effect["item_id"], (1 + information * self.item_variance) ** -0.5
        )

    def _from_news(self, block: Block, logit: Floats, information: Floats) -> tuple[Floats, Floats]:
        """How far the item's news moves its logit, and the information that it adds.

        What was known counts as so many earlier answers at the expected rate.
        """
        answers, rights = (block.attempts[name].to_numpy() for name in NEWS_COLUMNS)
        expected = special.expit(np.clip(logit, -8, 8))
        prior_answers = (information + 1 / self.item_variance) / (expected * (1 - expected))
        rate = (rights + prior_answers * expected) / (answers + prior_answers)
        shift = np.where(answers > 0, special.logit(rate) - special.logit(expected), 0)
        return shift, answers * rate * (1 - rate)

    def caution(self, block: Block) -> Floats:
        """What to multiply a logit by, where the item is less well known than those in training were.

        It averages the chance over the difficulties that the item may have, by the probit approximation.
        """
        if self.usual_item_variance is None:
            return np.ones_like(block.correct)
        variance = self.item_variance * block.estimate.item_doubt**2
        further = np.maximum(variance - self.usual_item_variance, 0) * ~np.isnan(block.item_place)
        return (1 + np.pi / 8 * further) ** -0.5

    def columns(self, block: Block) -> Columns:
        return vars(block.estimate)

    def usual_weights(self) -> dict[str, float]:
        return {"logit": 1.0}


def _with_unknown(by_label: Floats) -> Floats:
    return np.pad(by_label, ((0, 1), (0, 0)))


FAMILY = Difficulty
