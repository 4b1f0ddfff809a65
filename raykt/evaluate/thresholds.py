"""Operating thresholds: an attempt is flagged as likely wrong when p is below its cohort's threshold."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.evaluate.cohorts import Cohorting, count_students
from raykt.evaluate.jackknife import MIN_STUDENTS, Cells, Estimate
from raykt.evaluate.metrics import outcomes, ratio
from raykt.evaluate.result import Evaluation
from raykt.schema import Flags, Floats, Scored, student_index, student_starts

MIN_ANSWERS = 10  # right ones, and wrong ones, that a cohort needs for a threshold of its own


def add_thresholds(
    result: Evaluation, cohorting: Cohorting, cells: Cells, test: Scored, validation: Scored
) -> None:
    """Choose on `validation`, and measure on the other students. The overall cohorting must come first."""
    name, count = cohorting.name, len(cohorting.labels)
    wrong, counted = ~outcomes(test.attempts), _not_among(test.attempts, validation.attempts)
    least = max(result.min_group_students * cohorting.is_group, MIN_STUDENTS)
    students = count_students(cohorting.index[counted], student_index(test.attempts)[counted], count)
    scarce = students < least, f"fewer than {least} students apart from those who chose the threshold"
    blank = np.full(count, np.nan)
    by_model = _choose(cohorting, validation) if len(validation.attempts) else {}
    for model, p in test.p.items():
        chosen = own = by_model.get(model, blank)
        if name != "overall":
            chosen = np.where(np.isnan(own), result.estimates[model, "overall", "threshold"].value, own)
        unset = np.isnan(chosen), "too few validation students and answers to choose a threshold"
        shared = np.isnan(own), "the overall threshold: too few validation answers in this cohort"
        result.add((model, name, "threshold"), Estimate(chosen, blank, np.ones(count)), unset, remark=shared)
        flagged = counted & (p < chosen[cells.index])
        found = cells.sum(flagged & wrong)
        for metric, among in ("precision", flagged), ("recall", counted & wrong):
            result.add((model, name, metric), ratio(cells, found, cells.sum(among)).estimate, unset, scarce)


def _choose(cohorting: Cohorting, validation: Scored) -> dict[str, Floats]:
    """Each model's threshold for each cohort, or NaN."""
    count, index, correct = (
        len(cohorting.labels),
        cohorting.place(validation.attempts),
        outcomes(validation.attempts),
    )
    placed = index >= 0
    students = count_students(index[placed], student_index(validation.attempts)[placed], count)
    order = np.argsort(index, kind="stable")
    bounds = np.searchsorted(index[order], np.arange(count + 1))
    thresholds = {model: np.full(count, np.nan) for model in validation.p}
    for cohort in np.flatnonzero(students >= MIN_STUDENTS):
        rows = order[bounds[cohort] : bounds[cohort + 1]]
        if np.bincount(correct[rows], minlength=2).min() >= MIN_ANSWERS:
            for model, p in validation.p.items():
                thresholds[model][cohort] = _best_cut(correct[rows], p[rows].astype(np.float64))
    return thresholds


def _best_cut(correct: Flags, p: Floats) -> float:
    """The best recall less false-alarm rate (Youden's J). With a weak model, the best F1 flags everyone."""
    order = np.argsort(p)
    right, wrong, ordered = np.cumsum(correct[order]), np.cumsum(~correct[order]), p[order]
    cuts = np.flatnonzero(np.diff(ordered))
    if not len(cuts):
        return np.nan
    best = cuts[np.argmax(wrong[cuts] / wrong[-1] - right[cuts] / right[-1])]
    return (ordered[best] + ordered[best + 1]) / 2


def _not_among(attempts: pa.Table, others: pa.Table) -> Flags:
    """The rows of students who are not in `others`."""
    if not len(others):
        return np.ones(len(attempts), bool)
    ours, theirs = (
        t["student_id"].take(student_starts(t)[:-1]).cast(pa.string()) for t in (attempts, others)
    )
    return ~pc.is_in(ours, theirs.combine_chunks()).to_numpy()[student_index(attempts)]
