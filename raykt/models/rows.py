"""Attempts as a model's input. Training, scoring and `predict` all come through `featurize`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from raykt.models.catalog import PARTS, Catalog
from raykt.models.columns import memberships, numbers, pairs
from raykt.models.evidence import Events, dialogue_events, evidence_features
from raykt.models.history import Past, history_features
from raykt.models.logistic import sigmoid
from raykt.models.timeline import runs
from raykt.schema import Flags, Floats, Ints, student_starts

BLOCK_ROWS = 200_000  # features are built for about this many rows at a time, to bound the scratch memory
EMBEDDED_SKILLS = 8  # of one attempt; the history features count all of them


@dataclass(frozen=True)
class Practice:
    """Whole students' attempts, and the scores of their dialogues."""

    attempts: pa.Table
    scores: pa.Table | None = None

    @property
    def has_evidence(self) -> bool:
        return bool(self.scores) or any(name.startswith("aux_") for name in self.attempts.column_names)

    def of(self, students: Flags) -> "Practice":
        starts = student_starts(self.attempts)
        return self.take(runs(starts[:-1][students], np.diff(starts)[students]))

    def take(self, rows: Ints) -> "Practice":
        """These rows, which ascend."""
        attempts = self.attempts.take(rows)
        if self.scores is None:
            return Practice(attempts)
        row = self.scores["row"].to_numpy()
        place = np.searchsorted(rows, row)
        kept = np.append(rows, -1)[place] == row
        return Practice(
            attempts, self.scores.filter(kept).drop_columns("row").add_column(0, "row", [place[kept]])
        )

    def blocks(self, students: int | None = None) -> Iterator[tuple[slice, "Practice"]]:
        """Runs of whole students: of about BLOCK_ROWS rows, and of at most `students`."""
        starts = student_starts(self.attempts)
        cuts = starts[np.searchsorted(starts, [*range(0, starts[-1], BLOCK_ROWS), starts[-1]])]
        cuts = np.union1d(cuts, starts[:: students or len(starts)])
        for start, stop in pairwise(cuts):
            yield slice(start, stop), self.take(np.arange(start, stop))


@dataclass(frozen=True)
class Rows:
    """`before` and `evidence` hold what was known as each attempt began; `outcome`, what it then showed."""

    starts: Ints  # [students + 1]
    correct: Ints  # [rows], -1 for a question
    prior: Floats  # [rows], the logit from difficulty alone
    before: Floats  # [rows, features]
    outcome: Floats  # [rows, 3]
    evidence: Floats  # [rows, features]
    skills: Ints  # [rows, skills], embedding rows
    item: Ints  # [rows], an embedding row
    part: Ints  # [rows], see catalog.PARTS


def featurize(practice: Practice, catalog: Catalog, history: bool, part: Ints | None = None) -> Rows:
    """`part` is given for the students that the catalog was fitted on. `practice` has at least one row."""
    count = len(practice.attempts)
    part = np.full(count, PARTS, np.int8) if part is None else part
    arrays: dict[str, np.ndarray] = {"skills": np.zeros((count, EMBEDDED_SKILLS), np.int16)}
    for rows, block in practice.blocks():
        for name, value in _block(block, catalog, history, part[rows]).items():
            if name not in arrays:
                arrays[name] = np.empty((count, *value.shape[1:]), value.dtype)
            arrays[name][rows] = value
    used = max(1, arrays["skills"].any(axis=0).sum())
    arrays["skills"] = arrays["skills"][:, :used].copy()
    return Rows(student_starts(practice.attempts), part=part, **arrays)


def _block(practice: Practice, catalog: Catalog, history: bool, part: Ints) -> dict[str, np.ndarray]:
    attempts = practice.attempts
    prior = catalog.prior(attempts, part)
    skills, known_skills = catalog.lookup(attempts, "skill_id")
    items, known_items = catalog.lookup(attempts, "item_id")
    item = np.full(len(attempts), len(catalog.labels["item_id"]))
    item[pairs(items)[0]] = known_items[items.indices]
    past = _past(attempts, catalog, sigmoid(prior[:, 0]), item)

    def measure(name: str) -> Floats:
        return (
            np.nan_to_num(catalog.standard(attempts, name)) if name in catalog.scales else np.zeros(len(item))
        )

    if history:
        scopes = [memberships(attempts, name)[0] for name in catalog.scopes]
        before = [history_features(past, scopes), prior, measure("difficulty")]
    else:
        bands, known_bands = catalog.lookup(attempts, "difficulty_band")
        band = bands @ catalog.arrays["difficulty_band.effect"][known_bands, PARTS]
        before = [np.log1p(past.step), band, measure("difficulty")]
    outcome = [2 * past.correct - 1, (past.correct - past.expected) * history, measure("response_time_s")]
    evidence = [
        evidence_features(past, skills, each, not history) for each in _events(practice, catalog, past)
    ]

    row, skill = pairs(skills)
    embedding = catalog.arrays["skill_id.embedding"][known_skills[skill]]
    row, embedding = row[embedding > 0], embedding[embedding > 0]
    place = np.arange(len(row)) - np.searchsorted(row, row)
    embedded = np.zeros((len(attempts), EMBEDDED_SKILLS), np.int16)
    fits = place < EMBEDDED_SKILLS
    embedded[row[fits], place[fits]] = embedding[fits]
    return {
        "correct": np.where(past.answered, past.correct, -1).astype(np.int8),
        "prior": prior[:, 0],
        "before": np.column_stack([each.astype(np.float16) for each in before]),
        "outcome": np.column_stack(outcome).astype(np.float16),
        "evidence": np.hstack([np.empty((len(attempts), 0)), *evidence]).astype(np.float16),
        "skills": embedded,
        "item": catalog.arrays["item_id.embedding"][item] * history,
    }


def _past(attempts: pa.Table, catalog: Catalog, expected: Floats, item: Ints) -> Past:
    starts = student_starts(attempts)
    student = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    correct = numbers(attempts, "correct")
    answered = ~np.isnan(correct)
    done = np.cumsum(answered) - answered
    step = done - done[starts[:-1]][student]

    time_s = pace = None
    if catalog.typical_gap_s is not None:
        # A row with no timestamp is taken to follow the student's last timed attempt at the usual pace.
        time_s = numbers(attempts, "timestamp")
        timed = np.maximum.accumulate(np.where(answered & ~np.isnan(time_s), np.arange(len(step)), -1))
        anchor = np.where(timed >= starts[student], (time_s - step * catalog.typical_gap_s)[timed], 0)
        time_s = np.where(np.isnan(time_s), anchor + step * catalog.typical_gap_s, time_s)
    if "response_time_s" in catalog.scales:
        usual = catalog.arrays["item_id.time"][item] if "item_id.time" in catalog.arrays else 0
        pace = np.nan_to_num(catalog.standard(attempts, "response_time_s") - usual)
    return Past(student, answered, step, np.nan_to_num(correct).astype(np.float32), expected, time_s, pace)


def _events(practice: Practice, catalog: Catalog, past: Past) -> Iterator[Events]:
    if catalog.rubric:
        scores = (
            practice.scores if practice.scores is not None else pa.table({"row": pa.array([], pa.int64())})
        )
        values = np.column_stack([catalog.standard(scores, name) for name in catalog.rubric])
        starts_s, ended_s = numbers(practice.attempts, "timestamp"), numbers(scores, "ended_at")
        yield dialogue_events(past, starts_s, scores["row"].to_numpy(), ended_s, values)
    if catalog.aux:
        values = np.column_stack([catalog.standard(practice.attempts, name) for name in catalog.aux])
        row = np.flatnonzero(past.answered & ~np.isnan(values).all(axis=1))
        yield Events(row, row, np.nan_to_num(values[row]))
