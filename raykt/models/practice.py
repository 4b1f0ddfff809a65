"""Whole students' attempts with their dialogues' scores, and cutting them into blocks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from raykt.models.timeline import runs
from raykt.schema import Flags, Ints, student_starts

BLOCK_ROWS = 200_000  # features are built for about this many rows at a time, to bound the scratch memory


@dataclass(frozen=True)
class Practice:
    attempts: pa.Table
    scores: pa.Table | None = None

    @property
    def has_evidence(self) -> bool:
        return bool(self.scores) or any(name.startswith("aux_") for name in self.attempts.column_names)

    def inputs(self) -> "Practice":
        """Without the bulky columns that no model reads."""
        names = self.attempts.column_names
        unread = [name for name in names if name in ("attempt_id", "item_text") or name.startswith("group_")]
        return Practice(self.attempts.drop_columns(unread), self.scores)

    def of(self, students: Flags) -> "Practice":
        starts = student_starts(self.attempts)
        return self._take(runs(starts[:-1][students], np.diff(starts)[students]))

    def blocks(self, students: Flags | None = None, most: int | None = None) -> Iterator["Practice"]:
        """Runs of these students, or of all: about BLOCK_ROWS rows, and at most `most` students."""
        starts = student_starts(self.attempts)
        members = np.arange(len(starts) - 1) if students is None else np.flatnonzero(students)
        lengths = np.diff(starts)[members]
        number = (np.cumsum(lengths) - lengths) // BLOCK_ROWS + np.arange(len(members)) // (
            most or len(starts)
        )
        for block in np.split(members, np.flatnonzero(np.diff(number)) + 1) if len(members) else ():
            yield self._take(runs(starts[block], starts[block + 1] - starts[block]))

    def _take(self, rows: Ints) -> "Practice":
        """These rows, which ascend."""
        attempts = self.attempts.take(rows)
        if self.scores is None or not len(rows):
            return Practice(attempts)
        first, last = np.searchsorted(self.scores["row"].to_numpy(), [rows[0], rows[-1] + 1])
        scores = self.scores[first:last]
        place = np.searchsorted(rows, row := scores["row"].to_numpy())
        kept = rows[place] == row
        return Practice(attempts, scores.filter(kept).drop_columns("row").add_column(0, "row", [place[kept]]))
