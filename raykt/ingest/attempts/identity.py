"""Which rows are one attempt, where the export gives no attempt ids."""

from hashlib import blake2b

import numpy as np
import pyarrow as pa

from raykt.ingest.attempts.rows import AttemptRows
from raykt.ingest.keys import fingerprint, groups, nth, repeated_groups, shared
from raykt.schema import Flags, Ints

NO_COINCIDENCE_ROWS = 20  # this many rows in a row, all alike, are a copy
_ASKED = ("student_id", "item_id", "skill_id")


def derive_keys(rows: AttemptRows, wanted: Flags) -> Ints:
    """A key for each `wanted` row, equal in the rows of one attempt, and made of what was known at its start.

    Rows that are set aside count too, so grading one later changes no other's key. Questions do not count,
    and each has a key of its own.
    """
    keys, clock = np.zeros(len(rows), np.uint64), rows.clock()
    is_question = rows.questions()
    if len(asked := np.flatnonzero(wanted & is_question)):
        what = fingerprint(clock[asked], *(_stable(rows, name, asked) for name in _ASKED))
        keys[asked] = fingerprint(what, nth(what))
    if is_question.all():
        return keys
    copy, wanted = _copies(rows, ~is_question), wanted & ~is_question
    if len(timed := np.flatnonzero(wanted & ~np.isnan(clock))):
        keys[timed] = _timed_keys(rows, timed, clock[timed], copy[timed])
    if len(untimed := np.flatnonzero(wanted & np.isnan(clock))):
        keys[untimed] = _untimed_keys(rows, untimed, copy[untimed])
    return keys


def as_ids(keys: Ints) -> pa.Array:
    digits = pa.py_buffer(keys.astype(">u8").tobytes().hex().encode())
    return pa.Array.from_buffers(pa.binary(16), len(keys), [None, digits]).cast(pa.string())


def _copies(rows: AttemptRows, counted: Flags) -> Ints:
    """Each row's delivery: its file, or its half of a file that holds the same export twice."""
    copy, at = rows.file * 2, np.flatnonzero(counted)
    for of_file in np.split(at, np.flatnonzero(np.diff(rows.file[at])) + 1):
        first, second = np.split(of_file, [len(of_file) // 2])
        halves_agree = (np.array_equal(v[first], v[second], equal_nan=True) for v in rows.values.values())
        if (
            len(first) >= NO_COINCIDENCE_ROWS
            and np.ptp(rows.values["student_id"][of_file])
            and all(halves_agree)
        ):
            copy[second] += 1
    return copy


def _timed_keys(rows: AttemptRows, at: Ints, clock: np.ndarray, copy: Ints) -> Ints:
    """The student, time, item and skills, and how often these have come up before in the delivery."""
    what = fingerprint(np.round(clock, 3), *(_stable(rows, name, at) for name in ("student_id", "item_id")))
    suspects = shared(what)
    what = fingerprint(what, _stable(rows, "skill_id", at))
    tries = np.zeros(len(at), np.int32)
    tries[suspects] = nth(fingerprint(what[suspects], copy[suspects]))
    keys = fingerprint(what, tries)

    # One item at one moment, alike in all but the skill, is one attempt, if the clock is fine enough.
    def clock_shows_less_than(seconds: int) -> Flags:
        return np.bincount(copy, clock % seconds != 0)[copy[suspects]] > 0

    suspects = suspects[(rows.has("item_id") & rows.has("correct") & rows.kept)[at[suspects]]]
    suspects = suspects[clock_shows_less_than(900)]  # midnight, in any zone, is a multiple
    content = _content(rows, at[suspects], leave_out="skill_id")
    alike, starts, sizes = repeated_groups(
        fingerprint(content, np.where(clock_shows_less_than(60), 0, tries[suspects]))
    )
    alike = suspects[alike]
    keys[alike] = np.repeat(keys[alike[starts]], sizes)
    return keys


def _untimed_keys(rows: AttemptRows, at: Ints, copy: Ints) -> Ints:
    """The student, and the row's place in their history. A delivery that is repeated whole adds none."""
    student = _stable(rows, "student_id", at)
    original = np.arange(len(at))
    if copy[0] != copy[-1]:
        size = np.bincount(copy)
        place = fingerprint(_content(rows, at), nth(fingerprint(student, copy)))
        largest_first = np.argsort(-size[copy], kind="stable")
        alike, starts, sizes = groups(place[largest_first], largest_first)
        original[alike] = np.repeat(alike[starts], sizes)
        own = original == np.arange(len(at))
        own |= (size[copy] < NO_COINCIDENCE_ROWS) & (size[copy] != size[copy[original]])
        original = np.where(np.bincount(copy, own)[copy] > 0, np.arange(len(at)), original)
    is_original = original == np.arange(len(at))
    step = np.zeros(len(at), np.int32)
    step[is_original] = nth(student[is_original])
    return fingerprint(student, step[original])


def _content(rows: AttemptRows, at: Ints, leave_out: str = "") -> Ints:
    content: Ints = np.zeros(len(at), np.uint64)
    for name in sorted(rows.values.keys() - {leave_out}):
        content = fingerprint(content, rows.values[name][at].astype(np.float64))
    return content


def _stable(rows: AttemptRows, name: str, at: Ints) -> Ints:
    """A number for each row's label that does not depend on which other labels there are."""
    if name not in rows.values:
        return np.zeros(len(at), np.uint64)
    return np.array([*map(_digest, rows.labels[name].to_pylist()), 0], np.uint64)[rows.values[name][at]]


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())
