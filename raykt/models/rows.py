"""Attempts as a model's input. Training, scoring and `predict` all come through `featurize`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import expit

from raykt.models.catalog import PARTS, Catalog
from raykt.models.columns import memberships, numbers, pairs
from raykt.models.contexts import context_features
from raykt.models.evidence import Events, dialogue_events, evidence_features
from raykt.models.history import Past, history_features
from raykt.models.practice import Practice
from raykt.models.trail import Trail, habit_features, nearby_features
from raykt.schema import Floats, Ints, student_index, student_starts

EMBEDDED_SKILLS = 8  # of one attempt; the history features count all of them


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


def join_rows(blocks: Iterable[Rows], count: int) -> Rows:
    """Blocks of `count` rows in all, of which one is held at a time."""
    arrays: dict[str, np.ndarray] = {"skills": np.zeros((count, EMBEDDED_SKILLS), np.int16)}
    starts, at, skills = [], 0, 1
    for block in blocks:
        rows, skills = slice(at, at + len(block.correct)), max(skills, block.skills.shape[1])
        arrays["skills"][rows, : block.skills.shape[1]] = block.skills
        for name in vars(block).keys() - {"starts", "skills"}:
            value = getattr(block, name)
            if name not in arrays:
                arrays[name] = np.empty((count, *value.shape[1:]), value.dtype)
            arrays[name][rows] = value
        starts.append(at + block.starts[:-1])
        at = rows.stop
    arrays["skills"] = arrays["skills"][:, :skills].copy()
    return Rows(np.concatenate([*starts, [count]]), **arrays)


def featurize(practice: Practice, catalog: Catalog, history: bool, part: Ints | None = None) -> Rows:
    """One block, of at least one row. `part` is given for the students that the catalog was fitted on."""
    attempts = practice.attempts
    part = np.full(len(attempts), PARTS, np.int8) if part is None else part
    prior = catalog.prior(attempts, part)
    skills, known_skills = catalog.lookup(attempts, "skill_id")
    trail = trace(attempts, catalog, prior)
    past, item = trail.past, trail.item

    def measure(name: str) -> Floats:
        return (
            np.nan_to_num(catalog.standard(attempts, name)) if name in catalog.scales else np.zeros(len(item))
        )

    if history:
        scopes = [memberships(attempts, name)[0] for name in catalog.scopes]
        before = [
            history_features(past, scopes),
            prior,
            catalog.audience(attempts, part),
            measure("difficulty"),
            nearby_features(trail),
            habit_features(trail),
            context_features(trail, catalog.arrays, part),
        ]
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
    fits = place < EMBEDDED_SKILLS
    embedded = np.zeros((len(attempts), place[fits].max(initial=0) + 1), np.int16)
    embedded[row[fits], place[fits]] = embedding[fits]
    return Rows(
        starts=student_starts(attempts),
        correct=np.where(past.answered, past.correct, -1).astype(np.int8),
        prior=prior[:, 0],
        before=np.column_stack([each.astype(np.float16) for each in before]),
        outcome=np.column_stack(outcome).astype(np.float16),
        evidence=np.hstack([np.empty((len(attempts), 0)), *evidence]).astype(np.float16),
        skills=embedded,
        item=catalog.arrays["item_id.embedding"][item] * history,
        part=part,
    )


def trace(attempts: pa.Table, catalog: Catalog, prior: Floats) -> Trail:
    (skill_group, skill), (_, item) = (catalog.first(attempts, level) for level in ("skill_id", "item_id"))
    past = _past(attempts, catalog, expit(prior[:, 0]), item)
    return Trail.of(past, skill_group, skill, item, catalog.arrays["item_id.embedding"][item] > 0)


def _past(attempts: pa.Table, catalog: Catalog, expected: Floats, item: Ints) -> Past:
    starts, student = student_starts(attempts), student_index(attempts)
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
