"""The attempts table, from rows that are in order."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.ingest.attempts.rows import AttemptRows
from raykt.ingest.ledger import Ledger
from raykt.schema import Flags, Ints, codes

_FIRST = ("student_id", "attempt_id", "skill_id", "correct")
_OVERLAP_S = 1  # an end and the next start are often rounded apart


def build_table(rows: AttemptRows, at: Ints, ledger: Ledger) -> pa.Table:
    """Empties `rows` as it goes, so that each column is held once."""
    columns = {"attempt_id": rows.ids.take(at)}
    rows.ids = pa.chunked_array([], pa.string())
    rows.values.pop("order", None)
    values = {name: rows.values.pop(name)[at] for name in list(rows.values)}
    if "ended_at" in values:
        answered = ~np.isnan(values["correct"])
        _derive_starts(values, answered, ledger)
        _blank_what_came_late(values, answered, ledger)
        values["ended_at"][~answered] = np.nan
    if (start_known := rows.start_known[at]).any():
        values["start_known"] = start_known
    for name in sorted(values):
        column = values.pop(name)
        if name in rows.labels:
            array = _sorted_labels(column, rows.labels[name])
        elif name in ("synthetic", "start_known"):
            array = pa.array(column > 0)
        else:
            array = pa.array(column, from_pandas=True).cast(pa.int8() if name == "correct" else pa.float64())
        if name in _FIRST or array.null_count < len(array):
            columns[name] = array
    return pa.table({name: columns.pop(name) for name in _FIRST} | columns).combine_chunks()


def with_times_settled(attempts: pa.Table, unstarted: Flags) -> pa.Table:
    """For rows that were read apart and then joined: settles again what depends on a row's neighbours.

    `unstarted` marks the rows whose export gave only their end.
    """
    if "ended_at" not in attempts.column_names:
        return attempts
    names = [
        name for name in attempts.column_names if name.startswith(("timestamp", "aux_", "response_time"))
    ]
    values = {name: attempts[name].to_numpy().copy() for name in [*names, "ended_at"]}
    values["student_id"] = codes(attempts["student_id"])[0]
    values["timestamp"][unstarted & ~np.isnan(values["ended_at"])] = np.nan
    answered = attempts["correct"].is_valid().to_numpy()
    _derive_starts(values, answered, Ledger())
    _blank_what_came_late(values, answered, Ledger())
    for name in names:
        column = pa.array(values[name], from_pandas=True)
        attempts = attempts.set_column(attempts.column_names.index(name), name, column)
    return attempts


def _sorted_labels(codes: Ints, labels: pa.Array) -> pa.DictionaryArray:
    used = pc.unique(labels.filter(np.bincount(codes + 1, minlength=len(labels) + 1)[1:] > 0)).sort()
    return pa.DictionaryArray.from_arrays(
        pc.index_in(labels, used).take(pa.array(codes, mask=codes < 0)), used
    )


def _derive_starts(values: dict[str, np.ndarray], answered: Flags, ledger: Ledger) -> None:
    """Give a start to each row that has only an end.

    Taken for the start, the end would tell how long the student worked, and let in the talk meanwhile.
    """
    end, student = values["ended_at"], values["student_id"]
    start = values.setdefault("timestamp", np.full(len(end), np.nan))
    unstarted = np.isnan(start) & ~np.isnan(end)
    if not unstarted.any():
        return
    latest_attempt = np.maximum.accumulate(np.where(answered, np.arange(len(end)), -1))
    previous = np.r_[-1, latest_attempt[:-1]]
    has_previous = (previous >= 0) & (student[previous] == student)
    given_time = np.where(np.isnan(start), end, start)
    previous_time = np.where(has_previous, given_time[previous], np.nan)
    guess = np.fmax(end - values.get("response_time_s", np.nan), previous_time)
    start[unstarted] = np.fmin(guess, end)[unstarted]
    ledger.note(
        "Where only an attempt's end is given, it starts its response time earlier, "
        "or else when the student's previous attempt ended."
    )


def _blank_what_came_late(values: dict[str, np.ndarray], answered: Flags, ledger: Ledger) -> None:
    """Blank the response time and `aux_` values of an attempt that ended after the student's next began."""
    attempts = np.flatnonzero(answered)
    this, following = attempts[:-1], attempts[1:]
    same_student = values["student_id"][this] == values["student_id"][following]
    overlaps = values["ended_at"][this] > values["timestamp"][following] + _OVERLAP_S
    late = this[same_student & overlaps]
    afterwards = [name for name in values if name.startswith(("aux_", "response_time"))]
    if len(late) and afterwards:
        for name in afterwards:
            values[name][late] = np.nan
        ledger.note(
            f"{len(late):,} attempts ended after the student's next began, so their response times and "
            "aux_ values were not yet known, and count as blank."
        )
