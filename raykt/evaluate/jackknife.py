"""Uncertainty by resampling students: leave each out in turn, and see how far the figure moves.

A student's attempts are correlated, so they leave together. Two models lose the same students, which
pairs their difference. Everything here is an array with one entry for each cohort.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from raykt.schema import Flags, Floats, Ints

MAX_UNITS = 4096  # more students than this leave in random blocks, which bounds time and memory
MIN_STUDENTS = 5  # fewer give no interval
ALPHA = 0.05

# How an interval keeps within bounds: as a proportion, on the log scale, cut off at 0 and 1, or not at all.
Scale = Literal["share", "positive", "clipped", "any"]


class Cells:
    """The rows that one unit (a student, or a block of students) has in one cohort form a cell."""

    def __init__(self, index: Ints, cohorts: int, unit: Ints) -> None:
        keys, self.of_row = np.unique(index.astype(np.int64) * MAX_UNITS + unit, return_inverse=True)
        self.cohort, self.unit = np.divmod(keys, MAX_UNITS)
        self.index, self.cohorts = index, cohorts
        self.rows = np.bincount(self.of_row).astype(np.float64)

    def sum(self, by_row: Floats | Flags | Ints) -> Floats:
        return np.bincount(self.of_row, by_row, len(self.cohort)).astype(np.float64, copy=False)

    def total(self, by_cell: Floats | Flags) -> Floats:
        return np.bincount(self.cohort, by_cell, self.cohorts).astype(np.float64, copy=False)

    def others(self, by_cell: Floats) -> Floats:
        """For each cell, the total of the other cells of its cohort."""
        return self.total(by_cell)[self.cohort] - by_cell


def units(student: Ints, seed: int) -> Ints:
    """Each row's unit of resampling."""
    distinct, index = np.unique(student, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(distinct)) % MAX_UNITS)[index]


@dataclass(frozen=True)
class Estimate:
    """NaN marks a value or a standard error that is undefined."""

    value: Floats
    se: Floats
    df: Floats  # degrees of freedom: about the number of students who carry the figure
    scale: Scale = "any"
    bias: Floats | float = 0.0  # the most that noise adds to the value, on average

    @np.errstate(all="ignore")
    def interval(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        t, value = t_quantile(self.df, alpha / 2), self.value
        if self.scale == "any":
            return value - t * self.se - self.bias, value + t * self.se + self.bias
        if self.scale == "clipped":
            return np.maximum(value - t * self.se - self.bias, 0), np.minimum(value + t * self.se, 1)
        if self.scale == "positive":
            stretch = np.exp(t * self.se / value)
            return value / stretch, value * stretch
        # Wilson's interval at the effective sample size. A perfect score does not move when a student
        # leaves, yet it is not certain: there each student counts as one observation.
        spread = value * (1 - value)
        k = t**2 * np.where(spread > 1e-12, self.se**2 / spread, 1 / (self.df + 1) + 0 * self.se)
        centre, half = (value + k / 2) / (1 + k), np.sqrt(k * np.maximum(spread, 0) + k**2 / 4) / (1 + k)
        return np.clip(centre - half, 0, value), np.clip(centre + half, value, 1)

    def first(self) -> tuple[float, float, float]:
        """The first cohort's value and interval."""
        low, high = self.interval()
        return self.value[0], low[0], high[0]

    def signs(self, comparisons: int | None = None) -> Ints:
        """+1 or -1 where the figure is clear of 0, allowing for that many looks (default: its cohorts)."""
        low, high = self.interval(ALPHA / max(comparisons or int(np.isfinite(self.se).sum()), 1))
        return (low > 0).astype(int) - (high < 0)

    def without(self, hidden: Flags) -> "Estimate":
        return replace(self, value=np.where(hidden, np.nan, self.value), se=np.where(hidden, np.nan, self.se))


@dataclass(frozen=True)
class Resampled:
    """An estimate with each cell's share of its error, from which differences get theirs."""

    estimate: Estimate
    cells: Cells
    error: Floats

    def __sub__(self, other: "Resampled") -> "Resampled":
        ours, theirs, error = self.estimate, other.estimate, self.error - other.error
        se, df = np.sqrt(self.cells.total(error**2)), np.minimum(ours.df, theirs.df)
        bias = np.maximum(ours.bias, theirs.bias)
        return Resampled(Estimate(ours.value - theirs.value, se, df, bias=bias), self.cells, error)

    def errors(self) -> Floats:
        """[units, cohorts]; its Gram matrix is the covariance of the cohorts, which may share students."""
        dense = np.zeros((self.cells.unit.max() + 1, self.cells.cohorts))
        dense[self.cells.unit, self.cells.cohort] = self.error
        return dense

    def contrast(self, weights: Floats) -> Estimate:
        """Weighted sums of the cohorts' values, one for each row of `weights`."""
        used = weights != 0
        value = np.where(used, weights * self.estimate.value, 0).sum(1)
        parts = np.where(used, (weights * self.estimate.se) ** 2, 0)
        se = np.linalg.norm(np.nan_to_num(self.errors()) @ weights.T, axis=0) + 0 * parts.sum(1)
        with np.errstate(all="ignore"):  # Welch's degrees of freedom, but no more than there are units
            df = parts.sum(1) ** 2 / (parts**2 / self.estimate.df).sum(1)
        return Estimate(value, se, np.fmax(np.fmin(df, self.cells.unit.max()), 1))


@np.errstate(all="ignore")
def jackknife(cells: Cells, value: Floats, left_out: Floats, weight: Floats, scale: Scale) -> Resampled:
    """`left_out` is the cohort's value without each cell, and `weight` how much each cell counts in it."""
    count = cells.total(weight > 0)
    error = (left_out - value[cells.cohort]) * np.sqrt((count - 1) / count)[cells.cohort]
    error[~np.isfinite(error) | (count < MIN_STUDENTS)[cells.cohort]] = np.nan
    # Where a few long histories carry a cohort, it has fewer students in effect than in name (Kish).
    df = np.fmax(cells.total(weight) ** 2 / cells.total(weight**2) - 1, 1)
    return Resampled(Estimate(value, np.sqrt(cells.total(error**2)), df, scale), cells, error)


def t_quantile(df: Floats, tail: float) -> Floats:
    """The point that Student's t exceeds with probability `tail`."""
    from scipy.special import stdtrit  # slow to import, and `validate` needs only this package's cohorts

    return -stdtrit(np.maximum(df, 1), tail)
