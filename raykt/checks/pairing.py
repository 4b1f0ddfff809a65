"""Tonight's attempts beside the champion's: which rows are the same attempt, and which are new."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.checks.days import NO_DAY, Span, day_numbers, spans
from raykt.checks.finding import Finding
from raykt.features import Histories
from raykt.features.columns import numbers
from raykt.ingest import NO_SKILL, fingerprint, nth, text_keys
from raykt.schema import TEXT, Floats, Ints, codes, steps, student_index

# Exports may number their attempts afresh, and an id that raykt derives changes with the row's content.
WAYS_TO_PAIR = ("attempt_id", "timestamp", "step")
LEAST_STUDENTS = 3  # what one or two students do says nothing of an export
LATEST_ROWS = 200


@dataclass(frozen=True)
class Pairing:
    kept: Histories  # the champion's, of this term
    tonight: Histories
    tonight_row: Ints  # of each kept row, or -1
    new_rows: Ints  # tonight's others
    day: Ints  # of tonight's rows
    kept_day: Ints
    student: Ints  # of tonight's rows

    @classmethod
    def of(cls, kept: Histories, tonight: Histories, timezone: str) -> "Pairing":
        tonight_row = _pair(kept.attempts, tonight.attempts)
        is_new = np.ones(len(tonight.attempts), bool)
        is_new[tonight_row[tonight_row >= 0]] = False
        day, kept_day = (day_numbers(each.attempts, timezone) for each in (tonight, kept))
        student = student_index(tonight.attempts)
        return cls(kept, tonight, tonight_row, np.flatnonzero(is_new), day, kept_day, student)

    def paired_rows(self) -> tuple[Ints, Ints]:
        """The same attempts, in the champion's table and in tonight's."""
        kept_rows = np.flatnonzero(self.tonight_row >= 0)
        return kept_rows, self.tonight_row[kept_rows]

    def latest_kept_rows(self) -> Ints:
        """The champion's last days, enough to show what was usual as its data ended."""
        if len(self.kept_day) <= LATEST_ROWS or self.kept_day.max() == NO_DAY:
            return np.arange(len(self.kept_day))
        return np.flatnonzero(self.kept_day >= np.partition(self.kept_day, -LATEST_ROWS)[-LATEST_ROWS])

    def new_spans(self, least_rows: int) -> Iterator[Span]:
        for span in spans(self.new_rows, self.day):
            if len(span.rows) >= least_rows and len(np.unique(self.student[span.rows])) >= LEAST_STUDENTS:
                yield span

    def by_day(
        self, least_rows: int, departure: Callable[[Ints], float | None], describe: Callable[..., Finding]
    ) -> list[Finding]:
        """One finding for all the new days on which `departure` gives a size, or none.

        `describe` gets those days' rows, their dates and the largest size.
        """
        odd = [(span, size) for span in self.new_spans(least_rows) if (size := departure(span.rows))]
        odd = [(span, size) for span, size in odd if not span.is_pooled] or odd[:1]
        if not odd:
            return []
        rows = np.concatenate([span.rows for span, _ in odd])
        days = [day for span, _ in odd for day in span.days]
        return [describe(rows, days, float(max((size for _, size in odd), key=abs)))]


def comparable(attempts: pa.Table, name: str) -> Floats:
    """A column as numbers that are equal in two tables where its values are. A blank is NaN."""
    if name not in attempts.column_names or attempts[name].type != TEXT:
        return numbers(attempts, name)
    code, labels = codes(attempts[name])
    keys = (text_keys(labels) >> 11).astype(np.float64)  # the 53 bits that a float holds
    keys[pc.equal(labels, NO_SKILL).to_numpy(zero_copy_only=False)] = np.nan
    return np.append(keys, np.nan)[code]


def positions_in(keys: Ints, among: Ints) -> Ints:
    """Each key's first place among the others, or -1."""
    return pc.index_in(pa.array(keys), pa.array(among)).fill_null(-1).to_numpy().astype(np.int64)


def _pair(kept: pa.Table, tonight: pa.Table) -> Ints:
    """By whichever way pairs the most rows, with the most cells that agree."""
    witnesses = [name for name in ("correct", "timestamp", "item_id") if name in kept.column_names]
    best, most_agreeing = np.full(len(kept), -1), 0
    for way in WAYS_TO_PAIR:
        if way == "timestamp" and not (way in kept.column_names and way in tonight.column_names):
            continue
        found = positions_in(_keys(kept, way), _keys(tonight, way))
        paired = found >= 0
        agreeing = int(paired.sum()) + sum(
            int((comparable(kept, name)[paired] == comparable(tonight, name)[found[paired]]).sum())
            for name in witnesses
        )
        if agreeing > most_agreeing:
            best, most_agreeing = found, agreeing
        if most_agreeing >= 0.99 * len(kept) * (1 + len(witnesses)):
            break
    return best


def _keys(attempts: pa.Table, way: str) -> Ints:
    student = comparable(attempts, "student_id")
    if way == "attempt_id":
        return fingerprint(student, text_keys(attempts["attempt_id"]))
    if way == "step":
        return fingerprint(student, steps(attempts))
    moment = fingerprint(student, numbers(attempts, "timestamp").round())
    return fingerprint(moment, nth(moment))
