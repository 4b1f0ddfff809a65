"""How the student lately did on items whose ids sort near this one's."""

from dataclasses import dataclass, field

import numpy as np

from raykt.features.block import Block
from raykt.features.family import Columns, Family

FARTHEST = 255  # places apart
NO_ITEM = -(2**30)


@dataclass(frozen=True)
class Neighbours(Family):
    about = "The student's recent answers on items with neighbouring ids"

    recent_attempts: int = 16
    reach: dict[str, float] = field(default_factory=lambda: {"close": 3.0, "wide": 20.0})  # in places
    ridge: float = 2.0
    places_new_items: bool = True

    def columns(self, block: Block) -> Columns:
        placed = ~np.isnan(block.item_place) if self.places_new_items else block.item >= 0
        rows = np.flatnonzero(placed)
        place = np.where(placed, np.ceil(block.item_place), NO_ITEM).astype(np.int32)
        earlier_places = block.last_answers(place, rows, self.recent_attempts, NO_ITEM)
        distance = np.minimum(np.abs(earlier_places - place[rows, None]), FARTHEST)
        residuals = block.last_answers(block.residual, rows, self.recent_attempts, 0)
        columns: Columns = {}
        for name, reach in self.reach.items():
            weights = np.exp(-np.arange(FARTHEST + 1, dtype=np.float32) / reach)[distance]
            total = np.einsum("rk->r", weights)
            mean, amount = np.zeros((2, len(place)), np.float32)
            mean[rows] = np.einsum("rk,rk->r", weights, residuals) / (total + self.ridge)
            amount[rows] = np.log1p(total)
            columns |= {f"{name}.residual": mean, f"{name}.amount": amount}
        return columns


FAMILY = Neighbours
