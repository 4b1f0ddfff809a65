"""Fitting a catalog on the unscored students."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from raykt.models.catalog import EMBEDDED_LEVELS, LEVELS, PARTS, Catalog, squash, student_parts
from raykt.models.columns import memberships, numbers
from raykt.models.contexts import fit_contexts
from raykt.models.logistic import fit_logistic
from raykt.models.rasch import Fit, fit_effects
from raykt.models.rows import trace
from raykt.schema import (
    Floats,
    Ints,
    codes,
    rubric_items,
    steps,
    student_hashes,
    student_starts,
)

AUDIENCE_RIDGE = 3.0
EMBEDDED_LABELS, EMBEDDED_MIN_STUDENTS = 4096, 30
CONTEXT_ROWS = 1_000_000  # a larger term's contexts are fitted on a sample of its students


def fit_catalog(attempts: pa.Table, scores: pa.Table | None) -> Catalog:
    """Each part's column is fitted without that part's students, and column PARTS on all."""
    part, y = student_parts(attempts), attempts["correct"].to_numpy().astype(np.float32)
    levels = {level: memberships(attempts, level) for level in (*LEVELS, "student_id")}
    levels["item_id"] = _in_natural_order(*levels["item_id"])
    designs = {level: design for level, (design, _) in levels.items()}
    students, items = designs["student_id"], designs["item_id"]
    base = np.float32(np.log((y.sum() + 1) / (len(y) - y.sum() + 1)))
    included = part[:, None] != np.arange(PARTS + 1)
    fit = Fit(y, included, np.full(included.shape, base))
    effects, evidence = fit_effects(fit, designs)

    arrays: dict[str, np.ndarray] = {
        f"{level}.effect": np.pad(effects[level], ((0, 1), (0, 0))) for level in LEVELS
    }
    arrays["item_id.evidence"] = np.pad(evidence, ((0, 1), (0, 0)))
    ability, step = students @ effects["student_id"], steps(attempts)
    for level in EMBEDDED_LEVELS:
        arrays[f"{level}.audience"] = _audience(designs[level], step, y, ability, included)
        arrays[f"{level}.embedding"] = _embedding_rows(designs[level], students)
    # A student's ability is zero in their own part's model.
    difficulty = fit.logit[np.arange(len(y)), part] - base
    x = np.column_stack([np.ones_like(y), difficulty])
    arrays["calibration"] = fit_logistic(x, y, 10.0, base + difficulty) + np.array([base, 1], np.float32)

    scales = _scales(attempts, [name for name in attempts.column_names if _is_measure(name)])
    aux = sorted(name for name in scales if name.startswith("aux_"))
    rubric = {} if scores is None else _scales(scores, rubric_items(scores))
    if "response_time_s" in scales and items.nnz:
        time = np.nan_to_num(squash(numbers(attempts, "response_time_s")) - scales["response_time_s"][0])
        usual = items.T @ time / scales["response_time_s"][1] / (items.sum(axis=0) + 10)
        arrays["item_id.time"] = np.append(usual, 0).astype(np.float32)
    scopes = [name for name in ("item_id", "unit") if name in attempts.column_names]
    catalog = Catalog(
        labels={level: levels[level][1] for level in LEVELS},
        arrays=arrays,
        scales=scales | rubric,
        scopes=["skill_id", *(name for name in scopes if (codes(attempts[name])[0] >= 0).any())],
        typical_gap_s=_typical_gap(attempts),
        aux=aux,
        rubric=list(rubric),
    )
    return replace(catalog, arrays=arrays | _contexts(attempts, catalog, part, fit))


def _contexts(attempts: pa.Table, catalog: Catalog, part: Ints, fit: Fit) -> dict[str, np.ndarray]:
    lengths = np.diff(student_starts(attempts))
    order = np.argsort(student_hashes(attempts) << np.uint64(32))  # the high bits pick who validates
    drawn = np.zeros(len(lengths), bool)
    drawn[order] = np.cumsum(lengths[order]) - lengths[order] < CONTEXT_ROWS
    rows = np.repeat(drawn, lengths)
    attempts = attempts.filter(rows)
    trail = trace(attempts, catalog, catalog.prior(attempts, part[rows]))
    return fit_contexts(trail, Fit(fit.correct[rows], fit.included[rows], fit.logit[rows]))


def _in_natural_order(design: sparse.csr_array, labels: pa.Array) -> tuple[sparse.csr_array, pa.Array]:
    """So that `q9` comes before `q10`."""
    padded = pc.replace_substring_regex(labels, r"\d+", "0" * 20 + r"\0")
    order = pc.sort_indices(pc.replace_substring_regex(padded, r"0*(\d{20,})", r"\1")).to_numpy()
    return design[:, order], labels.take(order)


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
