"""Coverage, by simulation. Each sample is a slice of one large population, which gives the truth."""

from functools import cache

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from raykt.evaluate import auc_interval
from raykt.evaluate.jackknife import Cells, t_quantile, units
from raykt.evaluate.metrics import auc, calibration_error, mean, measure, outcomes, ranks
from raykt.evaluate.spread import spread_across_bins
from raykt.schema import steps, student_index
from tests.evaluate.made_up import blurred, lengths, sigmoid, term


@cache
def population(students, long_tail=False):
    rng = np.random.default_rng(1)
    sizes = np.ceil(rng.lognormal(1, 1.3, students)).astype(int) if long_tail else lengths(students)
    attempts, logit, _ = term(sizes, rng)
    p, better = (blurred(logit, attempts, rng, noise).astype(float) for noise in (0.7, 0.5))
    return attempts, outcomes(attempts), student_index(attempts), p, better, sigmoid(logit)


@pytest.mark.parametrize(("students", "long_tail"), [(10, False), (60, False), (60, True)])
def test_intervals_cover_the_truth(students, long_tail):
    samples = 500
    _, y, student, p, better, perfect = population(students * samples, long_tail)

    def figures(cells):
        ours, theirs = (measure(cells, y, each, ranks(each)) for each in (p, better))
        differences = {f"{name} difference": theirs[name] - ours[name] for name in ours}
        return ours | differences | {"ece near zero": calibration_error(cells, y, perfect)}

    truth = figures(Cells(0 * student, 1, units(student, 0)))
    for name, found in figures(Cells(student // students, samples, student % students)).items():
        (low, high), true = found.estimate.interval(), truth[name].estimate.value[0]
        covered = ((low <= true) & (true <= high))[np.isfinite(low)].mean()
        assert 0.92 <= covered <= (1 if "ece" in name else 0.99), name


def test_the_chance_sd_is_what_equal_bins_show_and_the_summaries_cover_the_truth():
    attempts, y, student, p, *_ = population(30_000)
    bins, true = (steps(attempts) + student) % 10, roc_auc_score(y, p)  # equal bins, which share students
    found = []
    for rows in np.split(np.arange(len(y)), np.searchsorted(student, np.arange(200, 30_000, 200))):
        found.append(
            spread_across_bins(auc(Cells(bins[rows], 10, student[rows] % 200), y[rows], ranks(p[rows])), 0)
        )
    figures = {name: np.array([each.figures[name] for each in found]).T for name in found[0].figures}
    sd, (chance, least, most) = figures["sd"][0], figures["sd_chance"]
    assert np.median(chance) == pytest.approx(np.median(sd), rel=0.08)
    assert np.mean((least <= sd) & (sd <= most)) >= 0.9
    for name, value in {"mean": true, "min": true, "max": true, "median": true, "sd": 0, "gap": 0}.items():
        assert np.mean((figures[name][1] <= value) & (value <= figures[name][2])) >= 0.9, name
    assert np.mean([each.from_mean.signs().any() for each in found]) <= 0.1


def test_repeating_a_students_rows_adds_no_certainty():
    _, y, student, p, *_ = population(100)
    repeated = auc_interval(*(np.repeat(each, 20) for each in (y, p, student)), 0)
    assert repeated == pytest.approx(auc_interval(y, p, student, 0))


def test_blocks_of_students_give_the_same_width_as_a_bootstrap():
    _, y, student, p, *_ = population(5000)
    rng, order = np.random.default_rng(0), np.argsort(p)

    def draw():
        weight = np.bincount(rng.integers(5000, size=5000), minlength=5000)[student][order]
        right, wrong = weight * y[order], weight * ~y[order]
        return right @ np.cumsum(wrong) / (right.sum() * wrong.sum())

    _, low, high = auc_interval(y, p, student, 0)
    assert high - low == pytest.approx(2 * 1.96 * np.std([draw() for _ in range(600)]), rel=0.1)


def test_a_perfect_score_is_not_certain():
    cells = Cells(np.zeros(10, int), 1, np.arange(10))
    value, low, high = mean(cells, np.ones(10, bool)).estimate.first()
    assert value == high == 1 and 0.6 < low < 0.75


@pytest.mark.parametrize("tail", [0.025, 1e-3, 1e-6])
def test_t_quantiles_match_scipy(tail):
    df = np.array([1, 2, 3, 9, 50, 300])
    assert t_quantile(df, tail) == pytest.approx(stats.t.isf(tail, df), rel=0.005)
