"""The metrics, for all cohorts at once. Each works out its value without each student from sums."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from raykt.evaluate.jackknife import Cells, Resampled, Scale, jackknife, units
from raykt.schema import Flags, Floats, Ints

METRICS = "auc", "acc", "log_loss", "brier", "ece"
CALIBRATION_BINS = 10
EPSILON = 1e-7  # one confident mistake must not make log loss infinite


def ratio(cells: Cells, above: Floats, below: Floats, scale: Scale = "share") -> Resampled:
    """The ratio of two sums, given by cell."""

    def figure(counted: Flags) -> tuple[Floats, Floats, Floats]:
        top, bottom = above * counted, below * counted
        return cells.total(top) / cells.total(bottom), cells.others(top) / cells.others(bottom), bottom

    return jackknife(cells, figure, scale)


def mean(cells: Cells, by_row: Floats | Flags, scale: Scale = "share") -> Resampled:
    return ratio(cells, cells.sum(by_row), cells.rows, scale)


def outcomes(attempts: pa.Table) -> Flags:
    return attempts["correct"].to_numpy() == 1


def ranks(p: Floats) -> Ints:
    """The order of the predictions, with equal ones sharing a rank."""
    return np.unique(p, return_inverse=True)[1]


def auc(cells: Cells, correct: Flags, rank: Ints) -> Resampled:
    def figure(counted: Flags) -> tuple[Floats, Floats, Floats]:
        rows = slice(None) if counted.all() else np.flatnonzero(counted[cells.of_row])

        def pairs_won(group: Ints) -> Floats:
            won = _pairs_won(group[rows], correct[rows], rank[rows])
            return np.bincount(cells.of_row[rows], won, len(counted)).astype(np.float64, copy=False)

        right = cells.sum(correct) * counted
        wrong = cells.rows * counted - right
        in_cohort = pairs_won(cells.index)  # counts a pair within one cell twice
        in_cell = pairs_won(cells.of_row) / 2
        won, all_right, all_wrong = cells.total(in_cohort) / 2, cells.total(right), cells.total(wrong)
        left_out = (won[cells.cohort] - in_cohort + in_cell) / (cells.others(right) * cells.others(wrong))
        weight = right / all_right[cells.cohort] + wrong / all_wrong[cells.cohort]
        return won / (all_right * all_wrong), left_out, weight

    return jackknife(cells, figure, "share")


def _pairs_won(group: Ints, correct: Flags, rank: Ints) -> Floats:
    """Each row's rightly ordered pairs with the other class in its group. A tie counts half."""
    key = group.astype(np.int64) * (rank.max(initial=0) + 1) + rank
    order = np.argsort(key)
    first = np.diff(key[order], prepend=-1) != 0
    tie = np.cumsum(first) - 1  # rows of one group with one prediction
    label, tie_group = correct[order], group[order[first]]
    right, wrong = np.bincount(tie, label), np.bincount(tie, ~label)
    wrong_by_group = np.bincount(tie_group, wrong)
    wrong_below = np.cumsum(wrong) - wrong / 2 - (np.cumsum(wrong_by_group) - wrong_by_group)[tie_group]
    right_above = np.cumsum(np.bincount(tie_group, right))[tie_group] - np.cumsum(right) + right / 2
    won = np.empty(len(key))
    won[order] = np.where(label, wrong_below[tie], right_above[tie])
    return won


def log_loss(cells: Cells, correct: Flags, p: Floats) -> Resampled:
    given = np.where(correct, p, 1 - p.astype(np.float64))
    return mean(cells, -np.log(np.clip(given, EPSILON, 1 - EPSILON)), "positive")


def calibration_bin(p: Floats) -> Ints:
    return np.minimum((p * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)


def calibration_error(cells: Cells, correct: Flags, p: Floats) -> Resampled:
    """The mean gap between predicted and observed rates, over bins of equal width."""
    slots = cells.of_row * CALIBRATION_BINS + calibration_bin(p)
    sums = np.bincount(slots, correct - p, len(cells.rows) * CALIBRATION_BINS)
    gaps = sums.astype(np.float64, copy=False).reshape(-1, CALIBRATION_BINS).T  # [bins, cells]

    def figure(counted: Flags) -> tuple[Floats, Floats, Floats]:
        rows = cells.rows * counted
        value = np.abs([cells.total(gap) for gap in gaps * counted]).sum(0) / cells.total(rows)
        left_out = np.abs([cells.others(gap) for gap in gaps * counted]).sum(0) / cells.others(rows)
        return value, left_out, rows

    bins = [ratio(cells, gap, cells.rows, "any") for gap in gaps]
    return _allow_for_noise(jackknife(cells, figure, "clipped"), bins)


def _allow_for_noise(calibration: Resampled, bins: Sequence[Resampled]) -> Resampled:
    """Noise gives even a perfect model a gap in every bin, so the interval reaches that much further down."""
    noise = np.sum([each.estimate.se for each in bins], 0) * np.sqrt(2 / np.pi)
    scenarios = [
        _allow_for_noise(scenario, [each.scenarios[number] for each in bins])
        for number, scenario in enumerate(calibration.scenarios)
    ]
    return replace(calibration, estimate=replace(calibration.estimate, bias=noise)).with_scenarios(scenarios)


def measure(cells: Cells, correct: Flags, p: Floats, rank: Ints) -> dict[str, Resampled]:
    return {
        "auc": auc(cells, correct, rank),
        "acc": mean(cells, (p >= 0.5) == correct),
        "log_loss": log_loss(cells, correct, p),
        "brier": mean(cells, (p - correct) ** 2),
        "ece": calibration_error(cells, correct, p),
    }


def auc_interval(
    correct: Ints | Flags, p: Floats, student: Ints, seed: int
) -> tuple[float | None, float | None, float | None]:
    """AUC and its 95% interval, with None for what is undefined."""
    if not len(p) or not np.isfinite(p).all():
        return None, None, None
    cells = Cells(np.zeros(len(p), np.int64), 1, units(student, seed))
    value, low, high = auc(cells, np.asarray(correct, bool), ranks(p)).estimate.first()
    return number(value), number(low), number(high)


def number(value: float) -> float | None:
    """As JSON can hold it."""
    return float(value) if np.isfinite(value) else None
