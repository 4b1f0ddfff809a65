"""When each attempt took place, as far as its own prediction may know."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raykt.features.block import Block
from raykt.features.columns import numbers
from raykt.schema import Floats


@dataclass(frozen=True)
class Clock:
    typical_gap_s: float

    @classmethod
    def fit(cls, training: Block) -> Self | None:
        """None where the attempts have no times."""
        gaps = np.diff(numbers(training.attempts, "timestamp"))[training.step[1:] > 0]
        gaps = gaps[gaps > 0]
        return cls(float(np.median(gaps))) if len(gaps) else None

    def stamps(self, block: Block) -> Floats:
        """A row with no timestamp is taken to follow the student's last timed attempt at the typical pace."""
        stamp = numbers(block.attempts, "timestamp")
        paced = block.step * self.typical_gap_s
        last_timed = np.maximum.accumulate(np.where(block.answered & ~np.isnan(stamp), block.rows, -1))
        is_own = last_timed >= block.starts[block.student]
        origin = np.where(is_own, (stamp - paced)[last_timed], 0)
        return np.where(np.isnan(stamp), origin + paced, stamp)
