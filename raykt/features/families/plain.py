"""All that the published backbones are told of an attempt, besides its skills."""

from dataclasses import dataclass

import numpy as np

from raykt.features.block import Block
from raykt.features.family import Columns, Family


@dataclass(frozen=True)
class Plain(Family):
    about = "The number of attempts so far, and the item's difficulty band"

    def columns(self, block: Block) -> Columns:
        band_effects = block.difficulty.effects["difficulty_band"]
        last_fit = np.full_like(block.fit, -1)  # a few bands, each met by many: one answer hardly counts
        return {
            "attempts": np.log1p(block.step),
            "band_effect": block.labels["difficulty_band"].mean_of(band_effects, last_fit),
        }

    def gate_columns(self) -> list[str]:
        return ["attempts"]


FAMILY = Plain
