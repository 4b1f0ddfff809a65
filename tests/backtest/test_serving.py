"""The served model, on the days after its data ended."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, roc_auc_score

from raykt.features import with_item_news
from raykt.predict import forecast, probabilities, unseen
from raykt.schema import REFERENCE, Scored
from raykt.train.choice import choose_model
from tests.support.quizzes import quiz_term, week_of
from tests.support.terms import QUICK, histories_of, make_frame, saved_models, train_frame

TERM = quiz_term(weeks=8)
PAST = TERM[week_of(TERM) < 5]


def served(frame, sets=QUICK):
    return saved_models(train_frame(frame, ["dkt/baseline"], sets))["dkt/baseline"]


@pytest.fixture(scope="module")
def model():
    return served(PAST, [*QUICK, "train.split.folds=2"])


def later(model, frame):
    predicted = forecast(model, histories_of(PAST), histories_of(frame))
    return pd.Series(predicted.p, predicted.attempts["attempt_id"].take(predicted.rows).to_pylist())


def test_new_items_are_doubted_alone_and_learned_together(model):
    correct, together = TERM.set_index("attempt_id")["correct"], later(model, TERM)
    histories = histories_of(TERM)
    alone = pd.Series(probabilities(model, histories), histories.attempts["attempt_id"].to_pylist())[
        together.index
    ]
    correct = correct[together.index]
    assert len(correct) == len(TERM) - len(PAST)
    assert log_loss(correct, alone) < log_loss(correct, np.full(len(correct), PAST["correct"].mean()))
    assert roc_auc_score(correct, together) > roc_auc_score(correct, alone) + 0.05


@settings(max_examples=5)
@given(share=st.floats(0.7, 0.95), given_times=st.sampled_from(["stamp", "duration", "end"]))
def test_no_later_answer_of_anyone_moves_a_prediction(model, share, given_times):
    moment, took = TERM["timestamp"].quantile(share), np.where(TERM.index % 50, 15, 40_000)
    if given_times == "stamp":
        frame, took = TERM, 0
    else:  # some attempts begin before the moment and end long after it
        last = TERM["item_id"].str.endswith("q5")
        took = np.where(last, 40_000, 15)
        frame = TERM.assign(
            **{"response_time_s": took}
            if given_times == "duration"
            else {"ended_at": TERM["timestamp"] + took}
        )
    ends_later = frame["timestamp"] + took >= moment
    flipped = frame.assign(correct=frame["correct"].mask(ends_later, 1 - frame["correct"]))
    before, after = later(model, frame), later(model, flipped)
    begun = before.index.intersection(frame.loc[frame["timestamp"] <= moment, "attempt_id"])
    np.testing.assert_allclose(after[begun], before[begun], atol=1e-6)
    assert np.abs(after - before).max() > 0.05


ANSWER = st.tuples(st.integers(0, 3), st.integers(0, 1), st.integers(0, 30), st.integers(1, 9), st.booleans())


@given(st.lists(ANSWER, min_size=1, max_size=25))
def test_an_items_news_matches_a_plain_loop(rows):
    frame = pd.DataFrame(rows, columns=["student_id", "item_id", "timestamp", "took", "correct"])
    frame["timestamp"] = 1.7e9 + 100 * frame["timestamp"]
    frame = frame.assign(
        skill_id="k", attempt_id=frame.index, ended_at=frame["timestamp"] + 100 * frame.pop("took")
    )
    table = histories_of(frame).attempts
    if "start_known" in table.column_names:
        table = table.drop_columns("start_known")
    table = table.append_column("start_known", [[True] * len(table)])
    found = with_item_news(table, np.ones(len(table), bool)).to_pandas()
    for row in found.itertuples():
        others = (found["student_id"] != row.student_id) & (found["item_id"] == row.item_id)
        earlier = found.loc[others & (found["ended_at"] < row.timestamp), "correct"]
        assert (row.news_answers, row.news_rights) == (len(earlier), earlier.sum())


def test_classmates_answers_do_not_tell_how_long_an_attempt_took():
    """A class begins together, and is stamped at the answer. The slow must hear no more than the quick."""
    frame = pd.DataFrame({"student_id": range(30), "item_id": "q", "skill_id": "k", "correct": 1})
    table = histories_of(frame.assign(timestamp=1.7e9 + 10 * frame.index)).attempts
    assert not with_item_news(table, np.ones(30, bool))["news_answers"].to_numpy().any()


def test_the_served_model_learns_from_the_students_that_a_large_term_holds_out():
    frame, sets = (
        make_frame(300).drop(columns=["split", "talk"]),
        [*QUICK, "train.split.cross_validate_below_attempts=0"],
    )
    split = train_frame(frame, ["dkt/baseline"], sets).split
    assert split.protocol == "holdout"
    students = frame["student_id"].unique()
    for item, members in ("theirs", split.scored_in == 0), ("validators'", split.validates):
        theirs = frame["student_id"].isin(students[members]) & (frame["item_id"] < "i3")
        frame.loc[theirs, ["item_id", "correct"]] = item, 0
    model = served(frame, sets)
    questions = pd.DataFrame({"student_id": list("abc"), "item_id": ["theirs", "validators'", "new"]})
    asked = histories_of(questions.assign(skill_id="k0~~m0", correct=np.nan))
    assert list(unseen(model, asked.attempts, "item_id")) == [False, False, True]
    *failed, new = probabilities(model, asked)
    assert max(failed) < new - 0.2


@pytest.mark.parametrize("seed", range(4))
def test_with_little_data_a_right_answer_still_raises_p_and_a_wrong_one_lowers_it(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"student_id": np.arange(60) // 15, "skill_id": rng.integers(4, size=60)})
    model = served(frame.assign(correct=rng.integers(2, size=60)), [])
    asked = pd.DataFrame({"student_id": list("aabcc"), "skill_id": 2, "correct": [0, None, None, 1, None]})
    _, after_wrong, with_none, _, after_right = probabilities(model, histories_of(asked))
    assert after_wrong + 0.02 < with_none < after_right - 0.02


@pytest.mark.parametrize(("gain", "chosen"), [(0.0, "sakt/baseline"), (1.0, "dkt/rl")])
def test_a_tie_goes_to_the_model_that_needs_no_judge(gain, chosen):
    attempts, rng = histories_of(make_frame(200, coin_flips=True)).attempts, np.random.default_rng(0)
    sign = 2.0 * attempts["correct"].to_numpy() - 1
    signal = rng.normal(size=len(sign))
    signal *= np.sign(signal @ sign)  # noise that happens to help a little
    p = {
        "dkt/baseline": 0.5 - 0.01 * sign,
        "sakt/baseline": 0.5 + 0 * sign,
        "dkt/rl": 0.5 + 0.001 * signal + 0.05 * gain * sign,
        REFERENCE: 0.5 + 0.4 * sign,
    }
    assert log_loss(sign > 0, p["dkt/rl"]) < log_loss(sign > 0, p["sakt/baseline"])
    assert choose_model(Scored(attempts, p)) == chosen
