import json

import numpy as np
import pytest

from raykt.config.ingest import IngestConfig
from raykt.features import Histories
from raykt.ingest import read_attempts
from raykt.mastery import describe_content, fit_difficulty
from raykt.report import render
from raykt.store import Location
from tests.evaluate.made_up import SIX, evaluated, lengths, scored
from tests.mastery.terms import GAIN, SKILL_EASE, make_term
from tests.report.runs import manifest, words
from tests.support.terms import histories_of


def content_of(frame):
    histories = histories_of(frame)
    return describe_content(histories.attempts, fit_difficulty(histories))


def flags(content):
    items = content.items.to_pandas()
    return items[items["key_looks_wrong"]].set_index("item_id")["flag_reason"].to_dict()


def with_wrong_keys(frame):
    frame = frame.copy()
    frame.loc[frame["item_id"] == "plain-3", "correct"] = 0  # a typed answer that nobody gives
    frame.loc[frame["item_id"] == "plain-8", "correct"] = 1 - frame["correct"]  # true and false are swapped
    return frame


def test_counts_difficulty_and_learning_are_those_of_the_term():
    frame = make_term()
    content = content_of(frame)
    tables = {"item_id": content.items.to_pandas(), "skill_id": content.skills.to_pandas()}
    for key, table in tables.items():
        direct = frame.groupby(key).agg(
            attempts=("correct", "size"), students=("student_id", "nunique"), correct_rate=("correct", "mean")
        )
        np.testing.assert_allclose(table.set_index(key).loc[direct.index, list(direct)], direct)
        assert (table["discrimination"] > 0).all()

    items, skills = (table.set_index(key) for key, table in tables.items())
    assert (skills["items"] == 12).all() and (items["skill_id"] == items.index.str.split("-").str[0]).all()
    for skill, gain in GAIN.items():
        assert skills.loc[skill, "learning_rate"] == pytest.approx(gain, abs=0.15)
        if not gain:
            assert (
                skills.loc[skill, "difficulty_low"]
                < -SKILL_EASE[skill]
                < skills.loc[skill, "difficulty_high"]
            )
    plain = items[items["skill_id"] == "plain"]
    truth = -frame.groupby("item_id")["item_ease"].first()[plain.index]
    assert truth.between(plain["difficulty_low"], plain["difficulty_high"]).mean() > 0.8
    assert flags(content) == {}


def test_an_item_that_only_weak_students_get_is_not_taken_for_hard():
    frame = make_term(students=600)
    weak = frame.groupby("student_id")["chance"].transform("mean").rank(pct=True) < 0.3
    frame.loc[weak & frame["item_id"].isin(["plain-5", "plain-6"]), "item_id"] = "remedial"
    items = content_of(frame).items.to_pandas().set_index("item_id")
    rate = items.loc["remedial", "correct_rate"]
    assert abs(items.loc["remedial", "difficulty"]) < 0.6 * np.log((1 - rate) / rate)


def test_easy_items_that_come_last_are_not_taken_for_learning():
    frame = make_term().query("skill_id == 'plain'").copy()
    place = frame.groupby("student_id").cumcount()
    frame["item_id"] = "q" + place.astype(str)
    frame["correct"] = (np.random.default_rng(0).random(len(frame)) < 0.3 + 0.03 * place) * 1
    (skill,) = content_of(frame).skills.to_pylist()
    assert skill["learning_rate_low"] < 0 < skill["learning_rate_high"]


def test_wrong_keys_are_flagged_and_a_hard_skill_is_not():
    frame = with_wrong_keys(make_term())
    frame.loc[(frame["skill_id"] == "hard") & (frame.index % 5 > 0), "correct"] = 0
    assert flags(content_of(frame)) == {
        "plain-3": "hardly anyone is right",
        "plain-8": "stronger students do worse",
    }


def test_few_answers_give_wide_doubt_and_no_flag():
    few, many = (content_of(with_wrong_keys(make_term(students=each))) for each in (12, 300))
    assert flags(few) == {} and few.items["discrimination"].null_count == len(few.items)
    widths = [each.items.to_pandas().eval("difficulty_high - difficulty_low") for each in (few, many)]
    assert widths[0].min() > widths[1].max()


@pytest.mark.parametrize(("name", "flagged"), [("forget_se", {"3"}), ("statics", set()), ("cloze", set())])
def test_flags_on_the_public_sets(public_data, name, flagged):
    attempts = read_attempts(Location.of(public_data / name).files(), IngestConfig()).table
    assert set(flags(describe_content(attempts, fit_difficulty(Histories(attempts))))) == flagged


def test_the_report_names_the_items_and_draws_the_curves():
    frame = with_wrong_keys(make_term()).replace({"plain-3": "<b>3</b>", "hard": "$x^$ " + "w" * 300})
    frame.loc[frame["student_id"] < "s0003", "skill_id"] = "met by three"
    summary = json.loads(json.dumps(content_of(frame).summary, allow_nan=False))
    curve = next(each["curve"] for each in summary["busiest_skills"] if each["skill_id"] == "learned")
    first = frame[frame["skill_id"] == "learned"].groupby("student_id")["correct"].first()
    assert (curve["students"][0], curve["right"][0]) == (len(first), first.sum())

    whole = scored(lengths(60), SIX[:1])
    evaluation = evaluated(whole)
    files = render(evaluation, manifest(whole, evaluation, content=summary), [])
    assert "Check the answer key of 2 of the 48 items" in words(files) and "<b>3</b>" in words(files)
    assert "met by three" not in words(files)
    assert len([name for name in files if name.startswith("figures/learning-")]) == 4
