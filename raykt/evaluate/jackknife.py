"""Uncertainty by resampling students: leave each out in turn, and see how far the figure moves.

A student's attempts are correlated, so they leave together. Two models lose the same students, which
pairs their difference. Everything here is an array with one entry for each cohort.

The jackknife takes a figure's error to be the sum of many small ones. That fails where one long history
dominates a cohort: the figure is then near one value with that student and near another without. There the
interval spans those of a few *scenarios*, in which the dominant students are left out or counted again, and
only the others are resampled.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from raykt.schema import Flags, Floats, Ints

MAX_UNITS = 4096  # more students than this leave in random blocks, which bounds time and memory
MIN_STUDENTS = 5  # fewer give no interval
ALPHA = 0.05
DOMINANT_SHARE = 0.25  # of the rows of a cohort, less those of any longer history
DOMINANT_MULTIPLE = 10  # of the cohort's median history
MOST_DRAWS = 3  # 98% of resamples draw a given student no more often than this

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

    @cached_property
    def dominant(self) -> list[Flags]:
        """The cell that dominates each cohort, if any; then the one that dominates the rest; and so on."""
        longest_first = np.lexsort((-self.rows, self.cohort))
        count = np.bincount(self.cohort, minlength=self.cohorts)
        cohorts = np.flatnonzero(count > MIN_STUDENTS)
        first = np.cumsum(count) - count
        rows_left, found = self.total(self.rows), list[Flags]()
        while len(cohorts):
            longest = longest_first[first[cohorts] + len(found)]
            median = longest_first[first[cohorts] + count[cohorts] // 2]
            dominates = self.rows[longest] > DOMINANT_SHARE * rows_left[cohorts]
            dominates &= self.rows[longest] >= DOMINANT_MULTIPLE * self.rows[median]
            dominates &= count[cohorts] - len(found) > MIN_STUDENTS
            cohorts, longest = cohorts[dominates], longest[dominates]
            if len(cohorts):
                found.append(np.isin(np.arange(len(self.rows)), longest))
                rows_left[cohorts] -= self.rows[longest]
        return found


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
    scenarios: tuple["Estimate", ...] = ()  # in a cohort with no dominant student, each equals this estimate

    @np.errstate(all="ignore")
    def interval(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        if self.scenarios:
            lows, highs = zip(*(each.interval(alpha) for each in self.scenarios), strict=True)
            return np.min([self.value, *lows], 0), np.max([self.value, *highs], 0)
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
        variance = value * (1 - value)
        k = t**2 * np.where(variance > 1e-12, self.se**2 / variance, 1 / (self.df + 1) + 0 * self.se)
        centre, half = (value + k / 2) / (1 + k), np.sqrt(k * np.maximum(variance, 0) + k**2 / 4) / (1 + k)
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
        value, se = np.where(hidden, np.nan, [self.value, self.se])
        return replace(
            self, value=value, se=se, scenarios=tuple(one.without(hidden) for one in self.scenarios)
        )


@dataclass(frozen=True)
class Resampled:
    """An estimate with each cell's share of its error, from which differences get theirs."""

    estimate: Estimate
    cells: Cells
    error: Floats
    scenarios: tuple["Resampled", ...] = ()

    def with_scenarios(self, scenarios: list["Resampled"]) -> "Resampled":
        estimate = replace(self.estimate, scenarios=tuple(each.estimate for each in scenarios))
        return replace(self, estimate=estimate, scenarios=tuple(scenarios))

    def __sub__(self, other: "Resampled") -> "Resampled":
        ours, theirs, error = self.estimate, other.estimate, self.error - other.error
        se, df = np.sqrt(self.cells.total(error**2)), np.minimum(ours.df, theirs.df)
        bias = np.maximum(ours.bias, theirs.bias)
        difference = Resampled(Estimate(ours.value - theirs.value, se, df, bias=bias), self.cells, error)
        return difference.with_scenarios(
            [a - b for a, b in zip(self.scenarios, other.scenarios, strict=True)]
        )

    def errors(self) -> Floats:
        """[units, cohorts]; its Gram matrix is the covariance of the cohorts, which may share students."""
        dense = np.zeros((self.cells.unit.max() + 1, self.cells.cohorts))
        dense[self.cells.unit, self.cells.cohort] = self.error
        return dense

    def contrast(self, weights: Floats) -> Estimate:
        """Weighted sums of the cohorts' values, one for each row of `weights`."""
        used = weights != 0
        value = np.where(used, weights * self.estimate.value, 0).sum(1)
        variances = np.where(used, (weights * self.estimate.se) ** 2, 0)
        se = np.linalg.norm(np.nan_to_num(self.errors()) @ weights.T, axis=0) + 0 * variances.sum(1)
        with np.errstate(all="ignore"):  # Welch's degrees of freedom, but no more than there are units
            df = variances.sum(1) ** 2 / (variances**2 / self.estimate.df).sum(1)
        df = np.fmax(np.fmin(df, self.cells.unit.max()), 1)
        return Estimate(value, se, df, scenarios=tuple(each.contrast(weights) for each in self.scenarios))


# From the cells to count: each cohort's value, its value without each cell, and each cell's weight in it.
LeaveOneOut = Callable[[Flags], tuple[Floats, Floats, Floats]]


@np.errstate(all="ignore")
def jackknife(cells: Cells, figure: LeaveOneOut, scale: Scale) -> Resampled:
    value, left_out, weight = figure(np.ones(len(cells.rows), bool))
    error = _errors(cells, value, left_out, weight)
    if not cells.dominant:
        return _resampled(cells, value, error, weight, scale)

    # Without the dominant students. The other cohorts need no second reckoning.
    ordinary = ~np.any(cells.dominant, 0)
    is_dominated = cells.total(~ordinary) > 0
    in_dominated = is_dominated[cells.cohort]
    their_value, their_left_out, their_weight = figure(ordinary & in_dominated)
    their_error = np.where(in_dominated, _errors(cells, their_value, their_left_out, their_weight), error)
    their_weight = np.where(in_dominated, their_weight, weight)
    scenarios = [
        _resampled(cells, np.where(is_dominated, their_value, value), their_error, their_weight, scale)
    ]
    error = np.where(np.isnan(their_error), np.nan, error)  # no interval, if any scenario has none

    # With each of them left out, and drawn MOST_DRAWS times. The latter is exact for a mean.
    for dominant in cells.dominant:
        pull = cells.total(np.where(dominant, value[cells.cohort] - left_out, 0))
        share = np.nan_to_num(cells.total(weight * dominant) / cells.total(weight))
        for extra_draws in -1, MOST_DRAWS - 1:
            shift = pull * extra_draws * (1 - share) / (1 + extra_draws * share)
            moved = np.clip(value + shift, 0, 1) if scale in ("share", "clipped") else value + shift
            scenarios.append(_resampled(cells, moved, error * ordinary, weight * ordinary, scale))
    return _resampled(cells, value, error, weight, scale).with_scenarios(scenarios)


def _errors(cells: Cells, value: Floats, left_out: Floats, weight: Floats) -> Floats:
    count = cells.total(weight > 0)
    error = (left_out - value[cells.cohort]) * np.sqrt((count - 1) / count)[cells.cohort]
    error[~np.isfinite(error) | (count < MIN_STUDENTS)[cells.cohort]] = np.nan
    return error


def _resampled(cells: Cells, value: Floats, error: Floats, weight: Floats, scale: Scale) -> Resampled:
    # Where a few long histories carry a cohort, it has fewer students in effect than in name (Kish).
    df = np.fmax(cells.total(weight) ** 2 / cells.total(weight**2) - 1, 1)
    return Resampled(Estimate(value, np.sqrt(cells.total(error**2)), df, scale), cells, error)


def t_quantile(df: Floats, tail: float) -> Floats:
    """The point that Student's t exceeds with probability `tail`."""
    from scipy.special import stdtrit  # slow to import, and `validate` needs only this package's cohorts

    return -stdtrit(np.maximum(df, 1), tail)
