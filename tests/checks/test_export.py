"""One export against the champion's, with no model trained. Days 6 and 7 are new."""

import numpy as np
import pytest

from raykt.checks import check_export, check_live_score, check_night_score
from raykt.config import Config
from raykt.config.train import DEFAULT_FAMILIES
from raykt.evaluate import Forecast
from raykt.features import Featurizer, as_carried
from tests.support.daily import changed, daily_frame, twice
from tests.support.terms import histories_of

READ = Featurizer.inputs_read(DEFAULT_FAMILIES)
TERM = daily_frame()
NEW, LAST = TERM["day"] >= 6, TERM["day"] == 7
STUDENT = TERM["student_id"].str[1:].astype(int)


def findings(tonight, before=TERM[~NEW], without=()):
    dropped = [*without, *(["talk"] if "attempt_id" in without else [])]
    kept, now = (histories_of(frame.drop(columns=dropped)) for frame in (before, tonight))
    return check_export(kept, now, READ, None, Config())


def shuffled(name):
    return TERM[name].sample(frac=1, random_state=0).to_numpy()


DAMAGED = {
    "a day all wrong": (changed(TERM, LAST, correct=0), "`correct` is implausible on 2024-09-09:"),
    "two days all right": (changed(TERM, NEW, correct=1), "on 2024-09-08, 2024-09-09:"),
    "a day inverted": (changed(TERM, LAST, correct=1 - TERM["correct"]), "wrong rows on 2024-09-09"),
    "new answers shifted": (changed(TERM, NEW, correct=TERM["correct"].shift()), "wrong rows"),
    "an old day all wrong": (changed(TERM, TERM["day"] == 1, correct=0), "above all on 2024-09-03"),
    "an old day lost": (TERM[TERM["day"] != 1], "missing, above all on 2024-09-03"),
    "half of the students lost": (TERM[STUDENT < 30], "shrank"),
    "all twice": (twice(TERM), "repeated under new ids"),
    "a day twice, a second later": (twice(TERM, LAST, 1), "repeated under new ids"),
    "no items": (TERM.drop(columns="item_id"), "The column `item_id`"),
    "items renamed": (TERM.assign(item_id=TERM["item_id"] + "x"), "`item_id` has changed"),
    "new skills blank": (changed(TERM, NEW, skill_id=None), "`skill_id` is blank"),
    "new skills shuffled": (changed(TERM, NEW, skill_id=shuffled("skill_id")), "no longer agree"),
    "new times blank": (changed(TERM, NEW, timestamp=np.nan), "`timestamp` is blank"),
    "times in another zone": (TERM.assign(timestamp=TERM["timestamp"] + 3600), "`timestamp` has changed"),
    "milliseconds": (
        changed(TERM, LAST, response_time_s=TERM["response_time_s"] * 1000),
        "unit on 2024-09-09",
    ),
    "a leak": (
        changed(TERM, NEW, difficulty=TERM["difficulty"] - TERM["correct"]),
        "derived from the answer",
    ),
    "hints shuffled": (changed(TERM, NEW, aux_hints=shuffled("aux_hints")), "`aux_hints` with `correct`"),
    "students renamed": (TERM.assign(student_id="u" + TERM["student_id"]), "`student_id` have changed"),
    "split rotated": (TERM.assign(split=np.where(STUDENT % 3 == 1, "test", "train")), "`split` has changed"),
    "all dialogues moved": (TERM.assign(talk=shuffled("talk")), "now score differently"),
    "new dialogues moved": (changed(TERM, NEW, talk=shuffled("talk")), "on the wrong attempts"),
    "new dialogues unlike": (changed(TERM, NEW, talk=TERM["talk"] / 2), "roles may be swapped"),
    "dialogues stopped": (changed(TERM, NEW, talk=np.nan), "Only 0 of"),
}
NORMAL = {
    "two more days": TERM,
    "nothing new": TERM[~NEW],
    "three students erased": TERM[STUDENT > 2],
    "a few rows regraded": changed(TERM, TERM.index % 60 == 0, correct=1 - TERM["correct"]),
    "attempts numbered afresh": TERM.assign(attempt_id=[f"a{at + 3:06d}" for at in TERM.index]),
    "difficulty estimated again": TERM.assign(difficulty=TERM["difficulty"] * 1.05 + 0.02),
    "new items": changed(TERM, NEW, item_id=TERM["item_id"] + "x"),
    "a new column": TERM.assign(aux_tries=1.0),
}


@pytest.mark.parametrize("kind", DAMAGED)
def test_damage_is_named_and_no_student_is(kind):
    tonight, words = DAMAGED[kind]
    found = findings(tonight)
    assert words in found[0].message
    assert "s00" not in str(found)


@pytest.mark.parametrize("kind", NORMAL)
def test_a_normal_change_passes(kind):
    assert findings(NORMAL[kind]) == []


def test_dialogues_that_follow_the_student_and_not_the_answer_are_found_when_moved():
    rng = np.random.default_rng(0)
    term = TERM.assign(talk=rng.uniform(0.3, 0.7, 60)[STUDENT] + rng.uniform(-0.1, 0.1, len(TERM)))
    moved = changed(term, NEW, talk=rng.permutation(term["talk"].to_numpy()))
    assert findings(term, term[~NEW]) == []
    assert "on the wrong attempts" in findings(moved, term[~NEW])[0].message


def test_new_students_may_bring_a_past():
    assert findings(TERM, TERM[STUDENT < 30]) == []


def test_a_hard_day_is_doubted_less_on_new_items():
    hard = changed(TERM, LAST, correct=(TERM.index % 8 == 0) * 1.0).drop(columns=["talk", "aux_hints"])
    before = hard[~NEW]
    assert findings(hard, before)[0].kind == "level"
    assert findings(changed(hard, LAST, item_id="quiz", difficulty=0.0), before) == []


@pytest.mark.parametrize("without", [["timestamp"], ["attempt_id"], ["item_id"], ["timestamp", "attempt_id"]])
def test_a_term_with_fewer_columns_is_checked_too(without):
    assert findings(TERM, without=without) == []
    for damaged in changed(TERM, NEW, correct=0), TERM.assign(correct=1 - TERM["correct"]):
        assert findings(damaged, without=without)[0].column == "correct"


@pytest.mark.parametrize("students", [2, 5, 12])
@pytest.mark.parametrize("seed", range(3))
def test_a_tiny_term_passes_night_by_night(students, seed):
    term = daily_frame(4, students, seed)
    for day in range(1, 3):
        assert findings(term[term["day"] <= day + 1], term[term["day"] <= day]) == []


@pytest.mark.parametrize("differing", ["student_id", "item_id"])
def test_a_large_term_passes_where_only_students_differ_or_only_items(differing):
    term, rng = daily_frame(students=3000).drop(columns=["talk", "aux_hints"]), np.random.default_rng(0)
    term["item_id"] = rng.integers(4000, size=len(term))
    term["skill_id"], term["difficulty"] = "k", 0.0
    effect = rng.normal(size=4000)[term[differing].factorize()[0]]
    term["correct"] = (effect + rng.logistic(size=len(term)) > 0) * 1.0
    assert findings(term, term[term["day"] < 6]) == []


def test_a_new_term_may_be_unlike_the_last_but_not_all_wrong():
    last_term = as_carried(histories_of(daily_frame(seed=1)))
    new_term = TERM.drop(columns=["response_time_s", "talk"])
    assert check_export(last_term, histories_of(new_term), READ, None, Config()) == []
    (found,) = check_export(last_term, histories_of(changed(new_term, LAST, correct=0)), READ, None, Config())
    assert found.days == ["2024-09-09"]


def test_answers_that_run_against_the_champions_predictions_are_found():
    kept, tonight = histories_of(TERM[~NEW]), histories_of(TERM)
    rows = np.flatnonzero(NEW)
    p = 0.8 - 0.6 * TERM["correct"].to_numpy()[rows]
    forecast = Forecast(tonight.attempts, rows, p, np.zeros(len(rows), bool), p)
    (found,) = check_export(kept, tonight, READ, forecast, Config())
    assert "run against the champion's predictions" in found.message


def score(auc, half_width=0.01):
    return {
        "auc": auc,
        "auc_low": auc - half_width,
        "auc_high": auc + half_width,
        "attempts": 900,
        "students": 50,
    }


def test_a_score_far_from_the_record_is_found_in_either_direction_unless_it_is_unsure():
    record = [score(0.72), score(0.76)]
    for auc, side in (0.95, "above"), (0.55, "below"):
        assert side in check_live_score(score(auc), record, 0)[0].message
        assert side in check_night_score(score(auc), record[0], 0.1, True)[0].message
        assert check_live_score(score(auc, 0.2), record, 0) == []
        assert check_night_score(score(auc, 0.2), record[0], 0.1, True) == []
    assert check_live_score(score(0.55), record, share_on_new_items=1) == []
