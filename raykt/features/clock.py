"""When each attempt took place, as far as its own prediction may know."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from raykt.features.block import Block
from raykt.features.columns import numbers
from raykt.schema import Flags, Floats

SHORT_GAP_S = 1800.0


@dataclass(frozen=True)
class Clock:
    """Most exports stamp an attempt when its answer is saved. The gap before it then holds its own duration,
    which tells whether it went well.
    """

    typical_gap_s: float
    short_gap_s: float = (
        SHORT_GAP_S  # a shorter gap may be mostly the attempt's own duration; 0 hides nothing
    )
    starts_known: bool = False  # in training. If not, a question's gap is hidden too, as the model expects

    @classmethod
    def fit(cls, training: Block) -> Self | None:
        """None where the attempts have no times."""
        gaps = np.diff(numbers(training.attempts, "timestamp"))[training.step[1:] > 0]
        gaps = gaps[gaps > 0]
        if not len(gaps):
            return None
        return cls(float(np.median(gaps)), starts_known=bool(start_known(training.attempts).mean() > 0.5))

    def stamps(self, block: Block) -> Floats:
        """A row with no timestamp is taken to follow the student's last timed attempt at the typical pace."""
        stamp = numbers(block.attempts, "timestamp")
        paced = block.step * self.typical_gap_s
        last_timed = np.maximum.accumulate(np.where(block.answered & ~np.isnan(stamp), block.rows, -1))
        is_own = last_timed >= block.starts[block.student]
        origin = np.where(is_own, (stamp - paced)[last_timed], 0)
        return np.where(np.isnan(stamp), origin + paced, stamp)

    def pace(self, block: Block, stamps: Floats) -> Floats:
        """The log gap before each row, against the typical one; zero after a break. Only for later rows."""
        gap = stamps - block.last_answers(stamps, block.rows, 1, 0)[:, 0]
        in_session = (block.step > 0) & (gap < SHORT_GAP_S)
        return in_session * (np.log1p(np.maximum(gap, 0)) - np.log1p(self.typical_gap_s))

    def starts(self, block: Block, stamps: Floats) -> Floats:
        """The stamps, less what they could tell of the row's own duration.

        Unless the stamp is a known start, a short gap since the last answer counts as none, and a long one is
        rounded down to `short_gap_s` times a power of two.
        """
        if not self.short_gap_s:
            return stamps
        last_stamp = block.last_answers(stamps, block.rows, 1, 0)[:, 0]
        short_gaps = (stamps - last_stamp) / self.short_gap_s
        rounded = np.where(short_gaps < 1, 0, 2 ** np.floor(np.log2(np.maximum(short_gaps, 1))))
        is_start = self.starts_known & (start_known(block.attempts) | ~block.answered)
        return np.where(is_start | (block.step == 0), stamps, last_stamp + rounded * self.short_gap_s)


def start_known(attempts: pa.Table) -> Flags:
    return numbers(attempts, "start_known") == 1
