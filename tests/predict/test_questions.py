from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from raykt.mastery import mastery_table
from raykt.predict import probabilities
from tests.mastery.terms import run_models_of
from tests.support.terms import histories_of, make_frame, saved_models, train_frame

FRAME = make_frame().drop(columns="split")
UNKNOWN = dict.fromkeys(["correct", "response_time_s", "aux_hints", "talk"], np.nan)


@pytest.fixture(scope="module")
def models():
    return saved_models(train_frame(FRAME, ["dkt/rl", "sakt/features"]))


@pytest.fixture(params=["dkt/rl", "sakt/features"])
def model(request, models):
    return models[request.param]


def answers(model, frame):
    histories = histories_of(frame)
    return pd.Series(probabilities(model, histories), histories.attempts["attempt_id"].to_pylist())


def test_a_question_gets_what_the_same_attempt_would_and_changes_nothing_else(model):
    alone = answers(model, FRAME)
    # Each attempt is also asked three times as a question, a moment before it, which spans several windows.
    copies = [
        FRAME.assign(
            attempt_id=f"q{number}" + FRAME["attempt_id"], timestamp=FRAME["timestamp"] - 1e-3, **UNKNOWN
        )
        for number in range(3)
    ]
    together = answers(model, pd.concat([FRAME, *copies]))
    np.testing.assert_allclose(together[alone.index], alone, atol=1e-5)
    ends_as_it_begins = (
        FRAME["timestamp"].isin(FRAME["talk_ends"]).groupby(FRAME["student_id"]).transform("any")
    )
    ids = FRAME.loc[~ends_as_it_begins, "attempt_id"]
    for number in range(3):
        np.testing.assert_allclose(together[f"q{number}" + ids], alone[ids], atol=2e-3)


def test_p_in_the_mastery_table_is_the_answer_to_a_question_on_the_skill(model):
    models = run_models_of(histories_of(FRAME), model)
    table = next(mastery_table(models, histories_of(FRAME))).to_pandas()
    rows = FRAME.assign(skill_id=FRAME["skill_id"].str.split("~~")).explode("skill_id")
    practised = rows.groupby(["student_id", "skill_id"]).agg(attempts=("unit", "size"), unit=("unit", "last"))
    assert table.set_index(["student_id", "skill_id"])["attempts"].equals(practised["attempts"])
    questions = (
        practised.reset_index()
        .drop(columns="attempts")
        .assign(attempt_id=lambda f: "q" + f.index.astype(str))
    )
    asked = answers(model, pd.concat([FRAME, questions]))[questions["attempt_id"]]
    np.testing.assert_allclose(table["p"], asked, atol=1e-5)
    record = FRAME.groupby("student_id")["correct"].mean()
    assert table.groupby("student_id")["p"].mean().corr(record) > 0.7

    everything = next(mastery_table(replace(models, all_skills=True), histories_of(FRAME))).to_pandas()
    assert len(everything) == 120 * 5
    np.testing.assert_allclose(everything.loc[everything["attempts"] > 0, "p"], table["p"], atol=1e-5)


def test_new_students_items_and_skills_get_sensible_answers_from_the_required_columns_alone(model):
    frame = pd.DataFrame(
        {
            "student_id": ["strong"] * 7 + ["weak"] * 7 + ["fresh"],
            "attempt_id": [f"a{number:02d}" for number in range(15)],
            "skill_id": "never seen",
            "correct": [1] * 6 + [None] + [0] * 6 + [None, None],
        }
    )
    strong, weak, fresh = answers(model, frame)[["a06", "a13", "a14"]]
    assert weak + 0.1 < fresh < strong - 0.1
    assert 0.25 < fresh < 0.75


def test_a_question_with_no_timestamp_sees_the_whole_history_wherever_it_stands(model):
    first = FRAME.groupby("student_id").head(1)
    untimed = first.assign(attempt_id="q" + first["attempt_id"], timestamp=np.nan, **UNKNOWN)
    alone, last = answers(model, FRAME), answers(model, pd.concat([FRAME, untimed]))
    within = answers(model, pd.concat([FRAME, untimed]).sort_index(kind="stable"))
    np.testing.assert_allclose(within[alone.index], alone, atol=1e-5)
    np.testing.assert_allclose(within[last.index], last, atol=1e-5)
