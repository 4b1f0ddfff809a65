"""A few very long histories leave intervals about as wide as a bootstrap of students does."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from raykt.config.evaluate import PromotionConfig
from raykt.evaluate import auc_interval, decide
from raykt.evaluate.jackknife import Cells, units
from raykt.evaluate.metrics import auc, measure, outcomes, ranks
from raykt.schema import student_index
from tests.evaluate.made_up import blurred, evaluated, lengths, rows_of, scored, sigmoid, term


def bootstrap(y, p, student, rng):
    students = student.max() + 1
    draws = (np.bincount(rng.integers(students, size=students), minlength=students) for _ in range(200))
    return np.quantile([roc_auc_score(y, p, sample_weight=each[student]) for each in draws], [0.025, 0.975])


@pytest.fixture(scope="module")
def with_an_easy_student():
    """The first student's 5,000 answers are all but certain, so the AUC is far higher with them."""
    rng = np.random.default_rng(0)
    attempts, logit, _ = term([5000, *lengths(60, mean=25)], rng)
    logit = np.where(student_index(attempts) == 0, 8.0 * outcomes(attempts) - 4, logit)
    return attempts, logit


def test_the_interval_is_near_the_bootstrap_s_and_the_model_is_promoted(with_an_easy_student):
    attempts, logit = with_an_easy_student
    y, p, student = outcomes(attempts), sigmoid(logit), student_index(attempts)
    value, *interval = auc_interval(y, p, student, 0)
    assert value == pytest.approx(roc_auc_score(y, p))
    assert interval == pytest.approx(bootstrap(y, p, student, np.random.default_rng(0)), abs=0.03)
    assert decide(attempts, p, None, PromotionConfig(), 0).promote


def test_one_student_neither_proves_a_model_nor_hides_its_harm(with_an_easy_student):
    attempts, logit = with_an_easy_student
    rng, is_long = np.random.default_rng(1), student_index(attempts) == 0
    useless_for_others = np.where(is_long, sigmoid(logit), rng.random(len(logit)))
    assert not decide(attempts, useless_for_others, None, PromotionConfig(), 0).promote
    timid_for_all = sigmoid(logit / 20)
    assert "overall" in decide(attempts, timid_for_all, sigmoid(logit), PromotionConfig(), 0).reason


@pytest.mark.parametrize("long_ones", [[2000], [150], [800, 400], [500, 500, 500]])
def test_intervals_and_paired_differences_cover_the_truth(long_ones):
    rng, samples, students = np.random.default_rng(0), 150, 40
    sizes = [np.r_[long_ones, lengths(students - len(long_ones), seed)] for seed in range(samples)]
    attempts, logit, _ = term(np.concatenate(sizes), rng)
    y, student = outcomes(attempts), student_index(attempts)
    models = [blurred(logit, attempts, rng, noise).astype(float) for noise in (0.7, 0.5)]

    def figures(cells):
        ours, theirs = (measure(cells, y, p, ranks(p)) for p in models)
        return ours | {f"{name} difference": theirs[name] - ours[name] for name in ours}

    truth = figures(Cells(0 * student, 1, units(student, 0)))
    for name, found in figures(Cells(student // students, samples, student % students)).items():
        (low, high), true = found.estimate.interval(), truth[name].estimate.value[0]
        assert ((low <= true) & (true <= high)).mean() >= 0.92, name
        assert np.median(high - low) < 0.25 or "ece" in name, name  # which also allows for its bias


def test_a_cohort_s_interval_does_not_depend_on_a_long_history_in_another(with_an_easy_student):
    attempts, logit = with_an_easy_student
    y, rank, student = outcomes(attempts), ranks(logit), student_index(attempts)
    apart = student >= 30
    together = auc(Cells(apart.astype(int), 2, student), y, rank).estimate.interval()
    alone = auc(Cells(0 * student[apart], 1, student[apart]), y[apart], rank[apart]).estimate.interval()
    assert np.array(together)[:, 1] == pytest.approx(np.ravel(alone))


def test_cohorts_and_their_summaries_keep_usable_intervals():
    evaluation = evaluated(scored([*lengths(600, mean=12), 40_000], models=["dkt/baseline", "dkt/rl"]))
    metrics = "auc", "auc_vs_baseline", "progress_auc_mean", "progress_auc_sd", "short_history_auc_gap"
    for metric in metrics:
        rows = [
            row
            for cohorting in ("overall", "progress")
            for row in rows_of(evaluation, model="dkt/rl", cohorting=cohorting, metric=metric)
        ]
        assert rows
        assert all(row["low"] <= row["value"] <= row["high"] < row["low"] + 0.25 for row in rows), metric
