"""Who usually meets the attempt's skills and item. That says something of a student with no history yet."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raykt.features.block import Block, TrainingBlock
from raykt.features.family import Columns, Family
from raykt.features.vocabulary import EMBEDDED_LEVELS
from raykt.schema import Floats

RIDGE = 3.0
LAST_ANSWER_SCALE = 4  # makes it about as wide as the other two traits


@dataclass(frozen=True)
class Audience(Family):
    about = "Which students usually meet the skill and the item"

    means: dict[str, Floats]  # by `level.trait`: [labels + 1, fits]

    @classmethod
    def fit(cls, training: TrainingBlock) -> Self:
        log_step = np.log(training.step + 1, dtype=np.float32)
        last_answer = np.roll(training.correct - training.correct.mean(), 1) * (training.step > 0)
        traits = {
            "ability": training.rasch.effects["student_id"][training.student],
            "step": (log_step - log_step.mean())[:, None],
            "last_answer": LAST_ANSWER_SCALE * last_answer[:, None],
        }
        means = {}
        for level in EMBEDDED_LEVELS:
            rows_by_label = training.labels[level].design().T
            count = rows_by_label @ training.included.astype(np.float32) + RIDGE
            for trait, values in traits.items():
                mean = rows_by_label @ (values * training.included) / count
                means[f"{level}.{trait}"] = np.pad(mean, ((0, 1), (0, 0))).astype(np.float32)
        return cls(means)

    def columns(self, block: Block) -> Columns:
        columns = {}
        for name, means in self.means.items():
            level, _, trait = name.partition(".")
            columns[f"{level.removesuffix('_id')}.{trait}"] = block.labels[level].mean_of(means, block.fit)
        return columns


FAMILY = Audience
