import json

import numpy as np
import pytest

from raykt.config.evaluate import EvaluateConfig, PromotionConfig
from raykt.evaluate import decide
from raykt.schema import steps, student_index
from tests.evaluate.made_up import blurred, lengths, school_names, sigmoid, term

DEFAULT = PromotionConfig()
NO_MARGIN = PromotionConfig(margin_auc=0, margin_log_loss=0)


@pytest.fixture(scope="module")
def held_out():
    rng = np.random.default_rng(0)
    attempts, logit, _ = term(lengths(4000), rng, group_school=school_names(3891, 100, 9))
    return attempts, sigmoid(logit), blurred(logit, attempts, rng, 0.5)


def test_a_first_model_must_beat_chance(held_out):
    attempts, good, _ = held_out
    decision = decide(attempts, good, None, DEFAULT, 0)
    assert decision.promote and decision.details["auc_low"] > 0.5
    assert "too little" in decide(attempts[:8], good[:8], None, DEFAULT, 0).reason
    assert not decide(attempts[:0], good[:0], good[:0], DEFAULT, 0).promote


@pytest.mark.parametrize(
    "spoil", [lambda p: 1 - p, lambda p: 0 * p + 0.5, lambda p: np.append(np.nan, p[1:])]
)
def test_a_useless_model_is_refused_even_if_the_champion_is_as_bad(held_out, spoil):
    attempts, good, _ = held_out
    for champion in None, spoil(good):
        decision = decide(attempts, spoil(good), champion, DEFAULT, 0)
        assert not decision.promote
        json.dumps(decision.details, allow_nan=False)


def test_noise_is_seldom_taken_for_skill():
    rng = np.random.default_rng(0)
    terms = (term(lengths(60, seed), rng)[0] for seed in range(400))
    assert np.mean([decide(each, rng.random(len(each)), None, DEFAULT, 0).promote for each in terms]) <= 0.04


def test_a_better_or_identical_model_is_promoted_and_a_worse_one_is_not(held_out):
    attempts, good, poor = held_out
    assert decide(attempts, good, poor, DEFAULT, 0).promote
    assert decide(attempts, good, good, NO_MARGIN, 0).promote
    refusal = decide(attempts, poor, good, DEFAULT, 0)
    assert not refusal.promote and "worse than the champion overall" in refusal.reason
    assert decide(attempts, poor, good, PromotionConfig(margin_auc=0.1, margin_log_loss=0.1), 0).promote


def test_the_same_ranking_with_worse_probabilities_is_refused(held_out):
    attempts, good, _ = held_out
    assert "log loss is higher" in decide(attempts, good**3, good, DEFAULT, 0).reason


@pytest.mark.parametrize("cohort", ["volume 1", "step 1", "group_school school 1"])
def test_a_gain_overall_does_not_excuse_a_loss_in_one_cohort(held_out, cohort):
    attempts, good, poor = held_out
    student = student_index(attempts)
    rows = {
        "volume 1": np.bincount(student)[student] == 1,
        "step 1": (steps(attempts) == 1) & (student % 3 == 0),
        "group_school school 1": np.array(attempts["group_school"].to_pylist()) == "school 1",
    }[cohort]
    decision = decide(attempts, np.where(rows, 0.5 + (0.5 - good) / 5, good), poor, DEFAULT, 0)
    assert not decision.promote and decision.details["auc_change"] > 0
    assert cohort in [f"{case['cohorting']} {case['cohort']}" for case in decision.details["worse"]]


def test_a_withheld_group_is_never_named(held_out):
    attempts, good, poor = held_out
    p = np.where(student_index(attempts) >= 3891, 1 - good, good)
    assert "school 1" in str(decide(attempts, p, poor, DEFAULT, 0))
    assert "school" not in str(decide(attempts, p, poor, DEFAULT, 0, EvaluateConfig(min_group_students=101)))


@pytest.mark.parametrize(("students", "classes", "nights"), [(100, 8, 200), (2000, 200, 40)])
def test_an_equally_good_model_is_rarely_refused_however_many_cohorts(students, classes, nights):
    rng, refused = np.random.default_rng(0), 0
    for night in range(nights):
        attempts, logit, _ = term(
            lengths(students, night), rng, group_class=[str(i % classes) for i in range(students)]
        )
        p, champion = (blurred(logit, attempts, rng, 0.4) for _ in range(2))
        refused += not decide(attempts, p, champion, NO_MARGIN, 0).promote
    assert refused / nights <= 0.075  # the rule promises 5% with no margin at all
