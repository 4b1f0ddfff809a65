"""Whole students' attempts with their dialogues' scores, and cutting them into blocks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from raykt.features.running_sums import ranges
from raykt.schema import Flags, Ints, student_starts

BLOCK_ROWS = 200_000  # features are built for about this many rows at a time, to bound the scratch memory


@dataclass(frozen=True)
class Histories:
    attempts: pa.Table
    scores: pa.Table | None = None

    @property
    def has_evidence(self) -> bool:
        return bool(self.scores) or any(name.startswith("aux_") for name in self.attempts.column_names)

    def with_columns(self, patterns: Iterable[str]) -> "Histories":
        """Only the attempts' columns that match, as `aux_hints` matches `aux_*`."""
        wanted = re.compile("|".join(patterns).replace("*", ".*"))
        kept = list(filter(wanted.fullmatch, self.attempts.column_names))
        return Histories(self.attempts.select(kept), self.scores)

    def of_students(self, students: Flags) -> "Histories":
        starts = student_starts(self.attempts)
        return self.take(ranges(starts[:-1][students], np.diff(starts)[students]))

    def blocks(
        self, students: Flags | None = None, most_students: int | None = None
    ) -> Iterator["Histories"]:
        """These students, or all, in order and about BLOCK_ROWS rows at a time."""
        starts = student_starts(self.attempts)
        members = np.arange(len(starts) - 1) if students is None else np.flatnonzero(students)
        if not len(members):
            return
        lengths = np.diff(starts)[members]
        block_by_rows = (np.cumsum(lengths) - lengths) // BLOCK_ROWS
        block_by_students = np.arange(len(members)) // (most_students or len(members))
        for block in np.split(members, np.flatnonzero(np.diff(block_by_rows + block_by_students)) + 1):
            yield self.take(ranges(starts[block], starts[block + 1] - starts[block]))

    def take(self, rows: Ints) -> "Histories":
        """These rows, which ascend, and their scores."""
        attempts = self.attempts.take(rows)
        if self.scores is None or not len(rows):
            return Histories(attempts)
        first, last = np.searchsorted(self.scores["row"].to_numpy(), [rows[0], rows[-1] + 1])
        scores = self.scores[first:last]
        old_row = scores["row"].to_numpy()
        new_row = np.searchsorted(rows, old_row)
        kept = rows[new_row] == old_row
        return Histories(attempts, with_rows(scores.filter(kept), new_row[kept]))


def with_rows(scores: pa.Table, rows: Ints) -> pa.Table:
    """The same scores, for attempts that now stand at these rows."""
    return scores.drop_columns("row").add_column(0, "row", [rows])
