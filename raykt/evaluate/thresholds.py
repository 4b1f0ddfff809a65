"""Operating thresholds: an attempt is flagged as likely wrong when p is below its cohort's threshold."""

import numpy as np

from raykt.evaluate.jackknife import MIN_STUDENTS, Cells, Resampled
from raykt.evaluate.metrics import ratio
from raykt.schema import Flags, Floats, Ints

MIN_ANSWERS = 10  # right ones, and wrong ones, that a cohort needs for a threshold of its own


@np.errstate(all="ignore")
def choose(index: Ints, students: Ints, correct: Flags, p: Floats) -> Floats:
    """Each cohort's threshold with the best recall minus false-alarm rate (Youden's J), or NaN.

    F1 would be the other usual choice, but with a weak model it flags everyone.
    """
    thresholds = np.full(len(students), np.nan)
    order = np.lexsort((p, index))
    bounds = np.searchsorted(index[order], np.arange(len(students) + 1))
    for cohort in np.flatnonzero(students >= MIN_STUDENTS):
        rows = order[bounds[cohort] : bounds[cohort + 1]]
        right, wrong, ordered = np.cumsum(correct[rows]), np.cumsum(~correct[rows]), p[rows]
        cuts = np.flatnonzero(np.diff(ordered))
        if min(right[-1], wrong[-1]) >= MIN_ANSWERS and len(cuts):
            best = cuts[np.argmax(wrong[cuts] / wrong[-1] - right[cuts] / right[-1])]
            thresholds[cohort] = (ordered[best] + ordered[best + 1]) / 2
    return thresholds


def score(
    cells: Cells, thresholds: Floats, correct: Flags, p: Floats, counted: Flags
) -> dict[str, Resampled]:
    """How well the flags find wrong answers, on the `counted` rows."""
    flagged = counted & (p < thresholds[cells.index])
    found = cells.sum(flagged & ~correct)
    return {
        "precision": ratio(cells, found, cells.sum(flagged)),
        "recall": ratio(cells, found, cells.sum(counted & ~correct)),
    }
