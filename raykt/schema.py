"""The tables that pass between stages.

**Attempts**: one row for each attempt, in one chunk, sorted by student id and then by the order of
practice. `TEXT` columns are dictionary-encoded. Optional columns are absent when no row has a value.

    student_id       TEXT
    attempt_id       string, unique
    skill_id         TEXT: the attempt's skills, sorted, joined by SKILL_SEPARATOR
    correct          int8; null marks a question to answer, which follows its student's attempts unless
                     its timestamp places it earlier
    timestamp        float64, epoch seconds                           (from here down: optional, nullable)
    ended_at         float64, epoch seconds, as the file gave it
    start_known      bool: `timestamp` is known to be the start, and not stamped when the answer was saved
    item_id, item_text, unit    TEXT
    difficulty       float64, where given as a number
    difficulty_band  TEXT, where given as a word
    response_time_s  float64
    split            TEXT: train, validation or test, the same in all of a student's rows
    synthetic        bool: the row comes from `raykt simulate`
    carried          bool: the row comes from the term before, and is learned from but never scored
    aux_*            float64
    group_*          TEXT

**Dialogue scores**: one row for each dialogue that matches an attempt and was scored, sorted by `row`.

    row              int64, the attempt's row in the attempts table
    ended_at         float64, epoch seconds, or null
    <rubric item>, mastery      float32 in [0, 1]
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

TEXT = pa.dictionary(pa.int32(), pa.string())
SKILL_SEPARATOR = "~~"
REFERENCE = "reference/item"  # the model that knows item difficulty alone

SCORE_KEYS = "row", "ended_at"  # the columns of the dialogue scores that are no rubric item

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Flags = NDArray[np.bool_]
# `itertools.starmap`, or its like on Ray
TaskMap = Callable[[Callable[..., Any], Iterable[tuple]], Iterator[Any]]


@dataclass(frozen=True, repr=False)  # no repr: the words must not reach a log or a traceback
class Dialogue:
    attempt_id: str
    turns: tuple[tuple[Literal["student", "tutor"], str], ...]
    ended_at: float | None = None


@dataclass(frozen=True)
class Scored:
    """Whole students' rows of the attempts table, with each model's prediction for every row."""

    attempts: pa.Table
    p: dict[str, Floats]  # by model name ("dkt/rl"), and REFERENCE
    alpha: dict[str, Floats] = field(default_factory=dict)  # the gate's weight on behaviour, `rl` only
    evidence_before: Flags | None = None  # an earlier dialogue or aux_ value was known at the attempt


def rubric_items(scores: pa.Table) -> list[str]:
    return [name for name in scores.column_names if name not in SCORE_KEYS]


def codes(column: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """A TEXT column as (each row's index into the labels, or -1 for null; the labels)."""
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    indices = array.indices.fill_null(-1) if array.null_count else array.indices
    return indices.to_numpy(), array.dictionary


def student_starts(attempts: pa.Table) -> Ints:
    """The row at which each student begins, then the number of rows."""
    student, _ = codes(attempts["student_id"])
    is_start = np.ones(len(student) + 1, bool)
    is_start[1:-1] = student[1:] != student[:-1]
    return is_start.nonzero()[0]


def student_index(attempts: pa.Table) -> Ints:
    """Each row's student, numbered from 0."""
    lengths = np.diff(student_starts(attempts))
    return np.repeat(np.arange(len(lengths)), lengths)


def student_hashes(attempts: pa.Table) -> NDArray[np.uint64]:
    """A hash of each student's id, the same on every night and machine."""
    student, labels = codes(attempts["student_id"])
    ids = labels.take(student[student_starts(attempts)[:-1]]).to_pylist()
    return np.frombuffer(b"".join(hashlib.blake2b(id.encode(), digest_size=8).digest() for id in ids), "<u8")


def steps(attempts: pa.Table) -> Ints:
    """Each row's place in its student's history, from 1."""
    starts = student_starts(attempts)
    return np.arange(1, len(attempts) + 1) - np.repeat(starts[:-1], np.diff(starts))


def is_carried(attempts: pa.Table) -> Flags:
    if "carried" not in attempts.column_names:
        return np.zeros(len(attempts), bool)
    return attempts["carried"].fill_null(False).to_numpy()


def answer_times(attempts: pa.Table) -> Floats:
    """When each row is known to have been answered. A row with no time takes its student's last, or -inf."""
    time = np.full(len(attempts), -np.inf)
    for name in {"timestamp", "ended_at"} & set(attempts.column_names):
        time = np.fmax(time, attempts[name].to_numpy())
    return latest_so_far(student_index(attempts), time).imag


def sortable_pairs(first: Ints, second: Floats) -> np.ndarray:
    """As complex numbers, which sort by `first` (`.real`) and then by `second` (`.imag`)."""
    pairs = np.empty(len(first), complex)
    pairs.real, pairs.imag = first, second
    return pairs


def latest_so_far(group: Ints, time: Floats) -> np.ndarray:
    """Each row's group, which ascends, and that group's latest time so far or -inf; as `sortable_pairs`."""
    return np.maximum.accumulate(sortable_pairs(group, np.where(np.isnan(time), -np.inf, time)))


def is_synthetic(attempts: pa.Table) -> bool:
    return "synthetic" in attempts.column_names and bool(
        attempts["synthetic"].fill_null(False).to_numpy().any()
    )
