"""The order of practice, and the attempts table in that order."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.ingest.attempts.rows import Rows
from raykt.ingest.ledger import Ledger
from raykt.schema import Flags, Ints

_FIRST = ("student_id", "attempt_id", "skill_id", "correct")
_OVERLAP_S = 1  # an end and the next start are often rounded apart


def practice_order(rows: Rows) -> Ints:
    """The kept rows by student, time, `order`, attempt id and file order. No outcome has a say."""
    at = np.flatnonzero(rows.kept).astype(np.int32)
    student = _ranks(rows.labels["student_id"])[rows.values["student_id"][at]]
    by_student = _stable_order(student)
    at, student = at[by_student], student[by_student]
    clock, question = rows.clock()[at], ~rows.has("correct")[at]
    timed = ~np.isnan(clock)
    if not timed.all():
        # An attempt with no time follows the student's row before it, and such a question follows them all.
        before = np.maximum.accumulate(np.where(timed & ~question, np.arange(len(at)), 0))
        borrowed = np.where(timed[before] & (student[before] == student), clock[before], -np.inf)
        clock = np.where(timed, clock, np.where(question, np.inf, borrowed))
    same_student = student[1:] == student[:-1]
    if (same_student & (clock[1:] < clock[:-1])).any():
        by_time = np.argsort(clock, kind="stable")
        by_time = by_time[_stable_order(student[by_time])]
        at, clock, timed, question = at[by_time], clock[by_time], timed[by_time], question[by_time]
    _break_ties(rows, at, same_student & (clock[1:] == clock[:-1]), timed, question)
    return at


def _stable_order(codes: Ints) -> Ints:
    """`argsort(kind="stable")`, several times faster."""
    return (np.sort(codes.astype(np.int64) << 32 | np.arange(len(codes))) & 0xFFFFFFFF).astype(np.int32)


def _break_ties(rows: Rows, at: Ints, ties_with_next: Flags, timed: Flags, question: Flags) -> None:
    with_previous = np.r_[False, ties_with_next]
    placed = timed | rows.has("order")[at]
    by_id = placed & rows.given_id[at]
    if not (by_id.any() or question.any() or "order" in rows.values or 0 < timed.sum() < len(at)):
        return
    tied = np.flatnonzero(with_previous | np.r_[ties_with_next, False])
    run = np.cumsum(~with_previous[tied])
    # Whole runs, a million rows at a time, so that ids are never all copied at once.
    for part in np.split(np.arange(len(tied)), np.searchsorted(run, run[2**20 :: 2**20])):
        where = tied[part]
        ids = pc.if_else(by_id[where], rows.ids.take(at[where]), "")
        order = rows.values["order"][at[where]] if "order" in rows.values else np.zeros(len(where))
        # Shorter ids first, so that 9 comes before 10.
        keys = [run[part], question[where], ~timed[where], order, pc.binary_length(ids), ids]
        table = pa.table(keys, names=list("abcdef"))
        at[where] = at[where][pc.sort_indices(table, [(name, "ascending") for name in "abcdef"]).to_numpy()]


def _ranks(labels: pa.Array) -> Ints:
    return pc.rank(labels, tiebreaker="dense").to_numpy().astype(np.int32) - 1


def build_table(rows: Rows, at: Ints, ledger: Ledger) -> pa.Table:
    """Empties `rows` as it goes, so that each column is held once."""
    columns = {"attempt_id": rows.ids.take(at)}
    rows.ids = pa.chunked_array([], pa.string())
    rows.values.pop("order", None)
    values = {name: rows.values.pop(name)[at] for name in list(rows.values)}
    if "ended_at" in values:
        _hide_the_future(values, ledger)
    for name in sorted(values):
        column = values.pop(name)
        if name in rows.labels:
            array = _sorted_labels(column, rows.labels[name])
        elif name == "synthetic":
            array = pa.array(column > 0)
        else:
            array = pa.array(column, from_pandas=True).cast(pa.int8() if name == "correct" else pa.float64())
        if name in _FIRST or array.null_count < len(array):
            columns[name] = array
    return pa.table({name: columns.pop(name) for name in _FIRST} | columns).combine_chunks()


def _sorted_labels(codes: Ints, labels: pa.Array) -> pa.DictionaryArray:
    used = pc.unique(labels.filter(np.bincount(codes + 1, minlength=len(labels) + 1)[1:] > 0)).sort()
    return pa.DictionaryArray.from_arrays(
        pc.index_in(labels, used).take(pa.array(codes, mask=codes < 0)), used
    )


def _hide_the_future(values: dict[str, np.ndarray], ledger: Ledger) -> None:
    """Turn the times at which attempts ended into what was known when each began."""
    end, student = values.pop("ended_at"), values["student_id"]
    start = values.setdefault("timestamp", np.full(len(end), np.nan))
    follows = np.r_[False, student[1:] == student[:-1]]
    if (unstarted := np.isnan(start) & ~np.isnan(end)).any():
        # Taken for the start, the end would tell how long the student worked, and let in the talk meanwhile.
        previous = np.where(follows, np.roll(np.where(np.isnan(start), end, start), 1), np.nan)
        guess = np.fmax(end - values.get("response_time_s", np.nan), previous)
        start[unstarted] = np.fmin(guess, end)[unstarted]
        ledger.note(
            "Where only an attempt's end is given, it starts its response time earlier, "
            "or else when the student's previous attempt ended."
        )
    late = np.roll(follows, -1) & (end > np.roll(start, -1) + _OVERLAP_S)
    afterwards = [name for name in values if name.startswith(("aux_", "response_time"))]
    if late.any() and afterwards:
        for name in afterwards:
            values[name][late] = np.nan
        ledger.note(
            f"{late.sum():,} attempts ended after the student's next began, so their response times and "
            "aux_ values were not yet known, and count as blank."
        )
