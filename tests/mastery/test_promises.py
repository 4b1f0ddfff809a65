"""What holds by construction: for any history, and any parameters that a fit could give."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raykt.mastery.dialogues import DialogueReading
from raykt.mastery.formula import PARAMETERS
from tests.mastery.terms import DAY_S, ITEMS, SKILL_EASE, START, estimates, make_term, model_of
from tests.support.terms import histories_of

ROUNDING = 1e-6
END = START + 900 * DAY_S
SKILLS = [*SKILL_EASE, "easy~~hard", "learned~~plain"]
parameters = st.fixed_dictionaries(
    {
        name: st.sampled_from([least, most]) | st.floats(least, most)
        for name, (_, least, most) in PARAMETERS.items()
    }
)
seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def fitted():
    return model_of(histories_of(make_term(students=60)))


def variant(fitted, values, seed):
    rng = np.random.default_rng(seed)
    reading = DialogueReading(["mastery"], np.array([[0.4], [0.6]]), np.array([0.2]), rng.normal(0, 2, 1))
    return replace(
        fitted, parameters=values, by_skill={}, item_power=rng.choice([0, 0.5, 1]), dialogues=reading
    )


def any_attempts(rng, student, prefix):
    """At any time or none, on known and new items, with and without a dialogue."""
    count = len(student)
    skill = rng.choice(SKILLS, count)
    timestamp = START + rng.uniform(0, 500 * DAY_S, count)
    return pd.DataFrame(
        {
            "student_id": [f"s{each:03d}" for each in student],
            "attempt_id": [f"{prefix}{each}" for each in range(count)],
            "skill_id": skill,
            "item_id": skill + "-" + rng.integers(ITEMS + 2, size=count).astype(str),
            "correct": (rng.random(count) < student % 5 / 4).astype(float),
            "timestamp": timestamp,
            "talk": np.where(rng.random(count) < 0.6, rng.choice([0, 0.5, 1], count), np.nan),
            "talk_ends": timestamp + 60,
        }
    )


def any_histories(rng):
    return any_attempts(rng, np.repeat(np.arange(40), rng.choice([1, 3, 10, 60], 40)), "a")


@given(parameters, seeds)
def test_a_right_answer_lowers_no_skill_and_a_wrong_one_raises_none(fitted, values, seed):
    model, rng = variant(fitted, values, seed), np.random.default_rng(seed)
    frame, further = any_histories(rng), any_attempts(rng, np.arange(40), "b")  # anywhere in the history
    before = estimates(model, histories_of(frame), END)["mastery"]
    for correct, sign in (1.0, 1), (0.0, -1):
        after = estimates(model, histories_of(pd.concat([frame, further.assign(correct=correct)])), END)
        change = sign * (after["mastery"] - before)
        assert change.min() > -ROUNDING and change.max() > 0.01


@given(parameters, seeds)
def test_the_same_holds_across_a_long_idle_time(fitted, values, seed):
    model, rng = variant(fitted, values, seed), np.random.default_rng(seed)
    frame, further = any_histories(rng), any_attempts(rng, np.arange(40), "b").assign(timestamp=END)
    before = estimates(model, histories_of(frame), frame["timestamp"].max())["mastery"]

    def change(correct):
        histories = histories_of(pd.concat([frame, further.assign(correct=correct)]))
        return estimates(model, histories, END)["mastery"] - before

    assert change(0.0).max() < ROUNDING
    answered = further.assign(skill_id=further["skill_id"].str.split("~~")).explode("skill_id")
    assert change(1.0)[pd.MultiIndex.from_frame(answered[["student_id", "skill_id"]])].min() > -ROUNDING


@given(parameters, seeds)
def test_idle_time_never_raises_it_and_the_interval_holds_it(fitted, values, seed):
    model, frame = variant(fitted, values, seed), any_histories(np.random.default_rng(seed))
    frame.loc[frame["student_id"] < "s005", "timestamp"] = np.nan
    histories, last = histories_of(frame), frame["timestamp"].max()
    tables = [estimates(model, histories, last + days * DAY_S) for days in (0, 0.1, 1, 30, 180, 9000)]
    assert np.diff([table["mastery"] for table in tables], axis=0).max() <= 0
    for table in tables:
        assert table.eval("0 <= low < mastery < high <= 1").all()


@given(parameters)
def test_none_of_four_in_an_easy_skill_is_well_below_nine_of_nine_in_a_hard_one(fitted, values):
    """Even for the strongest student beside the weakest."""
    records = {
        "strong": [("easy", 0)] * 4 + [("plain", 1)] * 80,
        "weak": [("hard", 1)] * 9 + [("plain", 0)] * 80,
    }
    rows = [(student, *answer) for student, answers in records.items() for answer in answers]
    histories = histories_of(pd.DataFrame(rows, columns=["student_id", "skill_id", "correct"]))
    model = replace(fitted, parameters=values, by_skill={})
    mastery = estimates(model, histories, model.data_ended_at)["mastery"]
    assert mastery["strong", "easy"] < 0.43 and mastery["weak", "hard"] > 0.72
