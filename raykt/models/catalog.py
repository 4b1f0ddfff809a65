"""What the unscored students teach about items and skills: vocabularies, difficulties and scales."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.special import expit

from raykt.models.columns import mean_over_labels, memberships, numbers, pairs, positions
from raykt.models.logistic import fit_logistic
from raykt.schema import (
    Floats,
    Ints,
    codes,
    rubric_items,
    steps,
    student_hashes,
    student_index,
    student_starts,
)

PARTS = 5  # a training student's difficulties come from the other parts, as a new student's come from all
LEVELS = {"skill_id": 1.0, "difficulty_band": 1.0, "item_id": 2.0}  # each one's ridge, coarsest first
STUDENT_RIDGE = 1.5
AUDIENCE_RIDGE = 3.0
ROUNDS = 4
EMBEDDED_LEVELS = "skill_id", "item_id"
EMBEDDED_LABELS, EMBEDDED_MIN_STUDENTS = 4096, 30


@dataclass(frozen=True)
class Catalog:
    """Arrays over labels end with one more entry, for a label that training did not see."""

    labels: dict[str, pa.Array]  # by level
    arrays: dict[str, np.ndarray]
    scales: dict[str, tuple[float, float]]  # each numeric column's mean and SD, after `squash`
    scopes: list[str]  # the columns within which a student's history is counted
    typical_gap_s: float | None  # None where there are no timestamps
    aux: list[str]
    rubric: list[str]

    def prior(self, attempts: pa.Table, part: Ints) -> Floats:
        """[rows, 4]: the logit from difficulty alone; the skill's and item's shares; the item's doubt."""
        rows, shares = np.arange(len(attempts)), {}
        for level in LEVELS:
            weights, known = self.lookup(attempts, level)
            shares[level] = (weights @ self.arrays[f"{level}.effect"][known])[rows, part]
        # `weights` and `known` are now the items'.
        evidence = (weights @ self.arrays["item_id.evidence"][known])[rows, part]
        intercept, slope = self.arrays["calibration"]
        logit = intercept + slope * sum(shares.values())
        doubt = (1 + evidence / LEVELS["item_id"]) ** -0.5
        return np.column_stack([logit, shares["skill_id"], shares["item_id"], doubt]).astype(np.float32)

    def audience(self, attempts: pa.Table, part: Ints) -> Floats:
        """[rows, 6]: who usually meets the attempt's skills, and its item. See `_audience`."""
        columns = []
        for level in EMBEDDED_LEVELS:
            weights, known = self.lookup(attempts, level)
            row, label = pairs(weights)
            columns.append(
                mean_over_labels(weights, self.arrays[f"{level}.audience"][known[label], part[row]])
            )
        return np.hstack(columns)

    def lookup(self, attempts: pa.Table, level: str) -> tuple[sparse.csr_array, Ints]:
        """The rows' weights on their own labels, and those labels' places in this catalog."""
        weights, labels = memberships(attempts, level)
        return weights, positions(labels, self.labels[level])

    def embeddings(self, level: str) -> int:
        return int(self.arrays[f"{level}.embedding"].max()) + 1

    def standard(self, table: pa.Table, name: str) -> Floats:
        """A numeric column in SDs from its training mean, with NaN where missing."""
        mean, sd = self.scales[name]
        return np.clip((squash(numbers(table, name)) - mean) / sd, -4, 4).astype(np.float32)

    def to_json(self) -> dict[str, Any]:
        """All but the arrays."""
        labels = {level: labels.to_pylist() for level, labels in self.labels.items()}
        return {name: value for name, value in vars(self).items() if name != "arrays"} | {"labels": labels}

    @classmethod
    def from_json(cls, value: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Catalog":
        labels = {level: pa.array(labels, pa.string()) for level, labels in value["labels"].items()}
        return replace(cls(**value, arrays=arrays), labels=labels)


def student_parts(attempts: pa.Table) -> Ints:
    """Each row's part, which depends on its student's id alone."""
    part = (student_hashes(attempts) >> np.uint64(16)) % np.uint64(PARTS)
    return part.astype(np.int8)[student_index(attempts)]


def squash(values: Floats) -> Floats:
    return np.sign(values) * np.log1p(np.abs(values))


def fit_catalog(attempts: pa.Table, scores: pa.Table | None) -> Catalog:
    """Each part's column is fitted without that part's students, and column PARTS on all."""
    part, y = student_parts(attempts), attempts["correct"].to_numpy().astype(np.float32)
    levels = {level: memberships(attempts, level) for level in LEVELS}
    present = {level: weights for level, (weights, labels) in levels.items() if len(labels)}
    students, _ = memberships(attempts, "student_id")
    base = np.float32(np.log((y.sum() + 1) / (len(y) - y.sum() + 1)))

    # A Rasch model for each part, and one for all. Allowing for ability keeps an item from looking hard
    # because weak students get it.
    designs = present | {"student_id": students}
    ridges = LEVELS | {"student_id": STUDENT_RIDGE}
    included = part[:, None] != np.arange(PARTS + 1)
    logit = np.full(included.shape, base)
    sizes = {level: len(labels) for level, (_, labels) in levels.items()} | {"student_id": students.shape[1]}
    effects = {level: np.zeros((size, PARTS + 1), np.float32) for level, size in sizes.items()}
    evidence = dict(effects)
    for _ in range(ROUNDS):
        for level, design in designs.items():
            evidence[level] = _newton_step(design, effects[level], logit, y, included, ridges[level])

    arrays = {f"{level}.effect": np.pad(effects[level], ((0, 1), (0, 0))) for level in LEVELS}
    arrays["item_id.evidence"] = np.pad(evidence["item_id"], ((0, 1), (0, 0)))
    ability, step = students @ effects["student_id"], steps(attempts)
    for level in EMBEDDED_LEVELS:
        arrays[f"{level}.audience"] = _audience(levels[level][0], step, y, ability, included)
        arrays[f"{level}.embedding"] = _embedding_rows(levels[level][0], students)
    # A student's ability is zero in their own part's model.
    difficulty = logit[np.arange(len(y)), part] - base
    x = np.column_stack([np.ones_like(y), difficulty])
    arrays["calibration"] = fit_logistic(x, y, 10.0, base + difficulty) + np.array([base, 1], np.float32)

    scales = _scales(attempts, [name for name in attempts.column_names if _is_measure(name)])
    aux = sorted(name for name in scales if name.startswith("aux_"))
    rubric = {} if scores is None else _scales(scores, rubric_items(scores))
    if "response_time_s" in scales and "item_id" in present:
        time = np.nan_to_num(squash(numbers(attempts, "response_time_s")) - scales["response_time_s"][0])
        items = present["item_id"].T
        usual = items @ time / scales["response_time_s"][1] / (items.sum(axis=1) + 10)
        arrays["item_id.time"] = np.append(usual, 0).astype(np.float32)
    scopes = [name for name in ("item_id", "unit") if name in attempts.column_names]
    return Catalog(
        labels={level: labels for level, (_, labels) in levels.items()},
        arrays=arrays,
        scales=scales | rubric,
        scopes=["skill_id", *(name for name in scopes if (codes(attempts[name])[0] >= 0).any())],
        typical_gap_s=_typical_gap(attempts),
        aux=aux,
        rubric=list(rubric),
    )


def _newton_step(
    design: sparse.csr_array, effect: Floats, logit: Floats, y: Floats, included: np.ndarray, ridge: float
) -> Floats:
    """Improves `effect` and `logit` in place, for each column's included rows. Returns the curvature."""
    p = expit(logit)
    curvature = design.T @ (p * (1 - p) * included)
    step = np.clip((design.T @ ((y[:, None] - p) * included) - ridge * effect) / (curvature + ridge), -2, 2)
    effect += step
    logit += design @ step
    return curvature


def _audience(
    design: sparse.csr_array, step: Ints, y: Floats, ability: Floats, included: np.ndarray
) -> Floats:
    """[labels + 1, PARTS + 1, 3]: its students' ability, their log step, and whether they were last right.

    Being set an item says something of a student of whom little else is known yet.
    """
    log_step, last_right = np.log(step, dtype=np.float32), np.roll(y - y.mean(), 1) * (step > 1)
    count = design.T @ included.astype(np.float32) + AUDIENCE_RIDGE
    traits = ability, (log_step - log_step.mean())[:, None], 4 * last_right[:, None]
    means = np.stack([design.T @ (trait * included) / count for trait in traits], axis=-1)
    return np.pad(means, ((0, 1), (0, 0), (0, 0))).astype(np.float32)


def _embedding_rows(design: sparse.csr_array, students: sparse.csr_array) -> Ints:
    """The most widely met labels get an embedding each. The rest share row 0, which stays zero."""
    met_by = np.diff((design.T.tocsr() @ students).indptr)
    chosen = np.argsort(-met_by, kind="stable")[
        : min(EMBEDDED_LABELS, (met_by >= EMBEDDED_MIN_STUDENTS).sum())
    ]
    rows = np.zeros(len(met_by) + 1, np.int16)
    rows[chosen] = np.arange(1, len(chosen) + 1)
    return rows


def _is_measure(name: str) -> bool:
    return name in ("difficulty", "response_time_s") or name.startswith("aux_")


def _scales(table: pa.Table, names: list[str]) -> dict[str, tuple[float, float]]:
    values = {name: squash(numbers(table, name)) for name in names}
    return {
        name: (float(np.nanmean(each)), max(float(np.nanstd(each)), 1e-3))
        for name, each in values.items()
        if not np.isnan(each).all()
    }


def _typical_gap(attempts: pa.Table) -> float | None:
    gaps = np.delete(np.diff(numbers(attempts, "timestamp")), student_starts(attempts)[1:-1] - 1)
    gaps = gaps[gaps > 0]
    return float(np.median(gaps)) if len(gaps) else None
