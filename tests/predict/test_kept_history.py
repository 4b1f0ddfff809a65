"""Whatever part of a history is given, the answers are those for the whole of it."""

import numpy as np
import pandas as pd
import pytest

from raykt.features import as_carried
from raykt.predict import probabilities
from raykt.predict.extend import extend, given_probabilities
from tests.support.terms import histories_of, make_frame, saved_models, train_frame

FRAME = make_frame(60).drop(columns="split")
IS_NEW = FRAME.groupby("student_id").cumcount(ascending=False) < 2
FRAME.loc[IS_NEW, ["timestamp", "talk_ends"]] += 10**6
OLD, NEW = FRAME[~IS_NEW], FRAME[IS_NEW]
ASKED = ["student_id", "item_id", "skill_id", "unit", "difficulty"]
QUESTIONS = FRAME.groupby("student_id").head(1)[ASKED].assign(correct=np.nan)
QUESTIONS["attempt_id"] = "q" + QUESTIONS["student_id"]


@pytest.fixture(scope="module")
def model():
    return saved_models(train_frame(OLD, ["dkt/rl"]))["dkt/rl"]


def answers(model, kept, *frames, without=()):
    """The questions' answers, by student."""
    given = histories_of(pd.concat(frames).drop(columns=list(without), errors="ignore"))
    p = given_probabilities(model, extend(model, kept, given, news=False))
    return p[given.attempts["correct"].is_null().to_numpy()]


@pytest.mark.parametrize("overlap", [0, 3, 100])
def test_given_rows_extend_the_kept_history_and_a_repeated_one_counts_once(model, overlap):
    again = OLD.groupby("student_id").tail(overlap)
    whole = answers(model, None, FRAME, QUESTIONS)
    np.testing.assert_allclose(answers(model, histories_of(OLD), again, NEW, QUESTIONS), whole, atol=1e-6)


def test_a_question_needs_only_its_student_and_item(model):
    bare = QUESTIONS.assign(skill_id=None).drop(columns=["unit", "difficulty"])
    whole = answers(model, None, OLD, QUESTIONS)
    np.testing.assert_allclose(answers(model, histories_of(OLD), bare), whole, atol=1e-6)


@pytest.mark.parametrize("kept_lacks", [[], ["attempt_id"], ["attempt_id", "timestamp"]])
@pytest.mark.parametrize("given_lacks", [["attempt_id"], ["attempt_id", "timestamp"]])
@pytest.mark.parametrize("rows", [NEW, FRAME], ids=["new", "everything"])
def test_repeats_are_known_without_ids_or_times(model, kept_lacks, given_lacks, rows):
    kept = histories_of(OLD.drop(columns=["talk", *kept_lacks]))
    given = histories_of(rows.drop(columns=["talk", *given_lacks]))
    joined = extend(model, kept, given).histories.attempts.to_pandas()
    columns = ["student_id", "item_id", "correct"]
    assert joined[columns].to_numpy().tolist() == FRAME[columns].to_numpy().tolist()


def test_the_given_version_of_a_row_or_a_dialogue_wins(model):
    changed = OLD.assign(correct=1 - OLD["correct"], talk=1 - OLD["talk"])
    np.testing.assert_allclose(
        answers(model, histories_of(OLD), changed, QUESTIONS), answers(model, None, changed, QUESTIONS)
    )


@pytest.mark.parametrize("carried", [False, True])
def test_a_question_in_the_past_sees_only_what_came_before_it(model, carried):
    middle = OLD.groupby("student_id")["timestamp"].median() + 0.25
    past = QUESTIONS.assign(timestamp=QUESTIONS["student_id"].map(middle)).dropna(subset="timestamp")
    earlier = OLD[OLD["timestamp"] < OLD["student_id"].map(middle)]
    kept = as_carried(histories_of(OLD)) if carried else histories_of(OLD)
    later = past.assign(attempt_id="z" + past["attempt_id"], timestamp=np.nan)
    both = answers(model, kept, past, later)
    np.testing.assert_allclose(both[::2], answers(model, None, earlier, past), atol=1e-6)
    np.testing.assert_allclose(both[1::2], answers(model, None, OLD, later), atol=1e-6)


def test_a_question_with_a_kept_attempts_id_is_that_attempt(model):
    kept = histories_of(OLD)
    asked = OLD.groupby("student_id").head(1)
    given = histories_of(asked[["student_id", "attempt_id", "skill_id"]].assign(correct=np.nan))
    extended = extend(model, kept, given)
    assert not extended.is_later.any()
    assert (
        extended.histories.attempts["attempt_id"]
        .take(extended.given_rows)
        .equals(given.attempts["attempt_id"])
    )
    np.testing.assert_allclose(probabilities(model, extended.histories), probabilities(model, kept))
