"""The rules that make a result right, for all six models."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from raykt.config.train import SplitConfig
from raykt.features import to_saved
from raykt.predict import fold_probabilities, probabilities
from raykt.train import split_students
from tests.support.terms import MODELS, QUICK, histories_of, make_frame, saved_models, train_frame

FRAME = make_frame()


@pytest.fixture(scope="module")
def trained():
    return train_frame(FRAME)


@pytest.fixture(scope="module")
def models(trained):
    return saved_models(trained)


def by_attempt(model, frame, answer=probabilities):
    histories = histories_of(frame)
    return pd.Series(answer(model, histories), histories.attempts["attempt_id"].to_pylist())


def weights(trained, name, fold=0):
    return {key: value.tobytes() for key, value in trained.results[name][fold].weights.items()}


@settings(max_examples=6)
@given(t=st.integers(0, 19), seed=st.integers(0, 99), cut=st.booleans())
def test_nothing_from_an_attempts_outcome_onward_changes_predictions_through_it(models, t, seed, cut):
    rng, changed = np.random.default_rng(seed), FRAME.copy()
    step = FRAME.groupby("student_id").cumcount()
    from_t, later = step >= t, step > t
    changed.loc[from_t, "correct"] = 1 - FRAME["correct"]
    for column in "response_time_s", "aux_hints", "talk":
        changed.loc[from_t, column] = rng.random(from_t.sum())
    for column in "item_id", "skill_id", "unit", "difficulty":
        changed.loc[later, column] = rng.permutation(FRAME.loc[later, column])
    changed.loc[later, ["timestamp", "talk_ends"]] += 5000
    t_began = FRAME["timestamp"].where(step == t).groupby(FRAME["student_id"]).transform("max")
    changed.loc[FRAME["talk_ends"] > t_began, "talk"] = rng.random()  # earlier dialogues that ended too late
    if cut:  # the student's final length changes too
        changed = changed[~later]
    kept = FRAME.loc[~later, "attempt_id"]
    for (name, model), answer in product(models.items(), (probabilities, fold_probabilities)):
        before, after = by_attempt(model, FRAME, answer), by_attempt(model, changed, answer)
        np.testing.assert_allclose(after[kept], before[kept], atol=1e-5, err_msg=name)
        assert cut or np.abs(after - before).max() > 0.01


@pytest.mark.parametrize("name", MODELS)
def test_a_dialogue_counts_from_the_first_attempt_that_began_after_it(models, name):
    frame = FRAME[FRAME.groupby("student_id")["correct"].transform("size") > 5].head(5).assign(talk=np.nan)
    frame["talk_ends"] = frame["timestamp"].iloc[2] + 0.5
    low, high = (
        by_attempt(models[name], frame.assign(talk=[score] + [np.nan] * 4)) for score in (0.05, 0.95)
    )
    moved = list(np.abs(high - low) > 1e-6)
    assert moved == [False] * 3 + [not name.endswith("baseline")] * 2


def test_groups_are_no_input(trained):
    other = train_frame(FRAME.drop(columns="group_school"), ["dkt/rl"])
    np.testing.assert_array_equal(other.test.p["dkt/rl"], trained.test.p["dkt/rl"])


def test_coin_flips_score_near_chance_with_two_skills_an_item_and_a_copy_of_the_label():
    frame = make_frame(students=500, coin_flips=True).drop(columns="split")
    frame["aux_copy"] = frame["talk"] = frame["response_time_s"] = frame["correct"]
    frame["skill_id"] = frame["skill_id"].str.split("~~")
    rows = frame.explode("skill_id")  # a row for each skill
    histories = histories_of(rows.drop(columns=["talk", "talk_ends"]))
    assert histories.attempts["skill_id"] == histories_of(frame.drop(columns="talk")).attempts["skill_id"]
    test = train_frame(frame, sets=[*QUICK, "train.split.folds=2"]).test
    assert len(test.attempts) == len(frame)
    for name, p in test.p.items():
        assert roc_auc_score(test.attempts["correct"], p) == pytest.approx(0.5, abs=0.03), name


def test_real_signal_is_found(trained):
    correct = trained.test.attempts["correct"]
    scores = {name: roc_auc_score(correct, p) for name, p in trained.test.p.items()}
    assert min(scores[name] for name in MODELS) > scores["reference/item"] + 0.02


def test_flipping_the_scored_students_labels_changes_no_weight_and_no_choice(trained):
    scored = FRAME["split"] == "test"
    flipped = train_frame(FRAME.assign(correct=FRAME["correct"].where(~scored, 1 - FRAME["correct"])))
    for name in MODELS:
        assert weights(flipped, name) == weights(trained, name)
    np.testing.assert_equal(to_saved(flipped.featurizers[0]), to_saved(trained.featurizers[0]))
    assert (flipped.chosen, flipped.models) == (trained.chosen, trained.models)


def test_a_fold_and_its_search_never_see_the_students_that_it_scores():
    frame, sets = FRAME.drop(columns="split"), [*QUICK, "train.split.folds=2", "train.trials=4"]
    first = train_frame(frame, ["sakt/rl"], sets)
    in_fold = frame["student_id"].isin(frame["student_id"].unique()[first.split.scored_in == 1])
    flipped = frame.assign(correct=frame["correct"].where(~in_fold, 1 - frame["correct"]))
    second = train_frame(flipped, ["sakt/rl"], sets)
    assert weights(second, "sakt/rl", 1) == weights(first, "sakt/rl", 1)
    assert weights(second, "sakt/rl", 0) != weights(first, "sakt/rl", 0)


def test_every_attempt_of_a_scored_student_is_scored_once_as_the_saved_model_scores_it(trained, models):
    ids = trained.test.attempts["attempt_id"].to_pylist()
    assert ids == list(FRAME.loc[FRAME["split"] == "test", "attempt_id"])
    for name, model in models.items():
        np.testing.assert_allclose(
            by_attempt(model, FRAME, fold_probabilities)[ids], trained.test.p[name], atol=1e-5
        )
    assert set(trained.test.alpha) == {"dkt/rl", "sakt/rl"}
    assert all(((alpha >= 0) & (alpha <= 1)).all() for alpha in trained.test.alpha.values())


@pytest.mark.parametrize("name", ["dkt/baseline", "sakt/rl"])
def test_step_5000_is_scored_and_rests_on_the_whole_history(models, name):
    frame = make_frame(students=600).head(5000).assign(student_id="long", split="test")
    p = by_attempt(models[name], frame)
    assert len(p) == 5000
    assert ((p > 0) & (p < 1)).all()
    worse_start = by_attempt(models[name], frame.assign(correct=frame["correct"] * (frame.index > 2000)))
    assert abs(worse_start.iloc[-1] - p.iloc[-1]) > 1e-3


def test_a_student_stays_on_one_side_as_the_term_grows():
    def sides(students, below):
        attempts = histories_of(make_frame(students, longest=2).drop(columns="split")).attempts
        split = split_students(attempts, SplitConfig(cross_validate_below_attempts=below))
        return split.protocol, np.column_stack(list(split.sides(0).values()))[:100]

    (small, early), (large, late) = sides(100, 10_000), sides(900, 0)
    assert (small, large) == ("cross-validation", "holdout")
    np.testing.assert_array_equal(early, late)
    assert (early.sum(axis=1) == 1).all()
    assert early.any(axis=0).all()


def test_the_seed_decides_the_result(trained):
    same, other = (train_frame(FRAME, ["dkt/rl"], [*QUICK, f"seed={seed}"]) for seed in (0, 1))
    assert weights(same, "dkt/rl") == weights(trained, "dkt/rl") != weights(other, "dkt/rl")


@pytest.mark.parametrize("students", [2, 3, 6])
def test_a_handful_of_students_is_still_scored(students):
    frame = make_frame(students, longest=3).drop(columns="split")
    test = train_frame(frame, ["dkt/rl", "sakt/features"]).test
    assert all(len(p) == len(frame) and np.isfinite(p).all() for p in test.p.values())


def test_evidence_that_only_scored_students_have_is_ignored():
    frame = FRAME.drop(columns="aux_hints").assign(talk=FRAME["talk"].where(FRAME["split"] == "test"))
    test = train_frame(frame, ["dkt/rl", "dkt/features", "dkt/baseline"]).test
    assert (test.alpha["dkt/rl"] == 1).all()
    np.testing.assert_allclose(test.p["dkt/features"], test.p["dkt/baseline"], atol=1e-5)
