"""What the features find in made-up terms whose structure is known, and what they leave alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from raykt.models import PARTS, featurize, fit_catalog, student_parts
from raykt.models.history import Past
from raykt.models.trail import NEARNESS, RECENT, Trail, habit_features, nearby_features
from tests.support.terms import make_frame, practice_of, train_frame

ROW = st.tuples(st.integers(0, 1), st.integers(-1, 1), st.integers(-1, 30), st.sampled_from([0, 1, 1, None]))


@given(st.lists(ROW, min_size=1, max_size=60))
def test_the_trail_matches_a_plain_loop(rows):
    rows = sorted(rows, key=lambda row: row[0])
    earlier = [
        [row for row in rows[:at] if row[0] == rows[at][0] and row[3] is not None] for at in range(len(rows))
    ]
    student, skill, item, correct = np.array(rows, float).T
    student, skill, item = np.array([student, skill, item], int)
    step, answers = np.array([len(each) for each in earlier]), np.nan_to_num(correct).astype(np.float32)
    past = Past(student, ~np.isnan(correct), step, answers, np.full_like(answers, 0.25), None, None)
    trail = Trail.of(past, skill, skill, item, item >= 0)
    nearby, habits = nearby_features(trail), habit_features(trail)

    def in_skill(before, own):
        return [row for row in before if row[1] == own]

    def state(before, own):
        return 1 + last[-1][3] if (last := in_skill(before, own)) else 0

    for at, before in enumerate(earlier):
        own = in_skill(before, skill[at])
        assert (trail.tries[at], trail.state[at]) == (len(own), state(before, skill[at]))
        assert trail.last_item[at] == (own[-1][2] + 1 if own else 0)
        alike = [
            row[3] - 0.25 for n, row in enumerate(before) if state(before[:n], row[1]) == trail.state[at]
        ]
        assert habits[at, -1] == pytest.approx(4 * sum(alike) / (len(alike) + 10), abs=1e-4)
        recent = [row for row in before[-RECENT:] if min(row[2], item[at]) >= 0]
        weights = np.exp([-abs(row[2] - item[at]) / NEARNESS[0] for row in recent])
        lately = weights @ [row[3] - 0.25 for row in recent] / (weights.sum() + 2)
        assert nearby[at, :2] == pytest.approx([lately, np.log1p(weights.sum())], abs=1e-4)


def difficulty_error(names):
    """2,000 items, answered three times each, in families of 40 that are equally hard."""
    rng = np.random.default_rng(0)
    ease, item = np.repeat(rng.normal(0, 0.7, 50), 40), rng.permutation(6000) % 2000
    frame = pd.DataFrame({"student_id": np.arange(6000) // 10, "skill_id": "k", "item_id": names[item]})
    frame["correct"] = rng.random(6000) < expit(ease[item])
    catalog = fit_catalog(practice_of(frame).attempts, None)
    found = pd.Series(catalog.arrays["item_id.effect"][:-1, PARTS], catalog.labels["item_id"].to_pylist())
    return np.std(found[names].to_numpy() - ease)


def test_rare_items_borrow_from_neighbouring_ids_and_arbitrary_ids_cost_nothing(monkeypatch):
    names = np.array([f"q{number}" for number in range(2000)])  # q9 is beside q10, not q90
    ordered, arbitrary = (
        difficulty_error(names),
        difficulty_error(np.random.default_rng(1).permutation(names)),
    )
    monkeypatch.setattr(
        "raykt.models.rasch._with_neighbours", lambda pull, known, ridge: pull / (known + ridge)
    )
    alone = difficulty_error(names)
    assert ordered < 0.7 * alone
    assert arbitrary < 1.02 * alone


def test_an_item_that_builds_on_an_earlier_one_is_found():
    """Every second five items test what the five before them did. Their names and skills do not say so."""
    rng = np.random.default_rng(0)
    student, place = np.divmod(np.arange(300 * 40), 40)
    knows = rng.random((300, 4, 5))[student, place // 10, place % 5] < 0.5
    frame = pd.DataFrame({"student_id": student, "skill_id": "k", "item_id": rng.permutation(40)[place]})
    frame["correct"] = knows ^ (rng.random(len(knows)) < 0.1)
    frame["split"] = np.where(student % 3, "train", "test")
    test = train_frame(frame, ["dkt/baseline"]).test
    second = np.arange(len(test.attempts)) % 10 >= 5
    correct, p = test.attempts["correct"].to_numpy(), test.p["dkt/baseline"]
    assert roc_auc_score(correct[second], p[second]) > 0.78  # the best possible is .82
    assert roc_auc_score(correct[~second], p[~second]) == pytest.approx(0.5, abs=0.04)


def test_a_training_students_later_answers_do_not_reach_their_own_features():
    frame = make_frame(students=400)
    last = frame["student_id"] != frame["student_id"].shift(-1)
    attempts = practice_of(frame).attempts
    own = student_parts(attempts) == 0

    def features(frame):
        practice = practice_of(frame)
        return featurize(practice, fit_catalog(practice.attempts, None), True, student_parts(attempts)).before

    moved = np.abs(features(frame.assign(correct=frame["correct"].mask(last & own, 0))) - features(frame))
    # Single numbers fitted on all parts, such as the base rate, move a little.
    assert moved[own, -6:].mean() < 0.1 * moved[~own, -6:].mean()


def test_a_large_terms_contexts_come_from_a_sample_of_whole_students(monkeypatch):
    attempts = practice_of(make_frame(students=400)).attempts
    whole = fit_catalog(attempts, None).arrays
    monkeypatch.setattr("raykt.models.fitting.CONTEXT_ROWS", 500)
    sampled = fit_catalog(attempts, None).arrays
    assert set() < set(sampled["curve.keys"]) < set(whole["curve.keys"])
    np.testing.assert_array_equal(sampled["item_id.effect"], whole["item_id.effect"])
