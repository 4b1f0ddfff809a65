"""The `difficulty` column, where it holds numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raykt.features.block import Block, TrainingBlock
from raykt.features.columns import Scale, numbers
from raykt.features.family import Columns, Family


@dataclass(frozen=True)
class StatedDifficulty(Family):
    about = "The difficulty that the export states"
    reads = ("difficulty",)

    scale: Scale | None

    @classmethod
    def fit(cls, training: TrainingBlock) -> Self:
        return cls(Scale.fit(numbers(training.attempts, "difficulty")))

    def columns(self, block: Block) -> Columns:
        if self.scale is None:
            return {"value": np.zeros_like(block.correct)}
        return {"value": np.nan_to_num(self.scale.standardise(numbers(block.attempts, "difficulty")))}


FAMILY = StatedDifficulty
