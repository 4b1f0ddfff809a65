"""A run's mastery, from the files, the command and Python."""

import numpy as np
import pandas as pd
import pytest

import raykt
from raykt.cli import app
from raykt.store import Location
from raykt.train import HERE
from tests.pipeline.conftest import Nights

DAY = pd.Timedelta(days=1)
KEY = ["student_id", "skill_id"]


def changed_class(frame):
    is_first = frame.groupby("student_id").cumcount(ascending=False) > 0
    return frame.assign(
        group_class=np.where(is_first, "before", None), group_year=np.where(is_first, "7", "8")
    )


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    nights = Nights(Location.of(tmp_path_factory.mktemp("mastery")))
    nights.export(150, changed_class)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("raykt.cluster.connect", lambda store: None)
        patch.setattr("raykt.train.place", lambda *_: None)
        patch.setattr("raykt.train.on_ray", lambda placement: HERE)
        app(list(map(str, nights.pipeline())), standalone_mode=False)
    nights.table = pd.read_parquet(f"{nights.term.current}/mastery.parquet")
    nights.model = raykt.load(nights.term.name, nights.term.store.uri)
    nights.rows = nights.frame.assign(skill_id=nights.frame["skill_id"].str.split("~~")).explode("skill_id")
    return nights


def test_the_table_says_who_when_and_which_run(term):
    table, rows = term.table.set_index(KEY), term.rows
    last = pd.to_datetime(rows.groupby(KEY)["timestamp"].max(), unit="s", utc=True)
    assert (table["last_practised_at"] == last).all() and (table["as_of"] == last.max()).all()
    assert table["attempts"].equals(rows.groupby(KEY).size())
    assert set(table["run_id"]) == {term.model.run_id}
    groups = ["group_school", "group_class", "group_year"]
    expected = rows.groupby("student_id")[groups].last().loc[term.table["student_id"]]
    assert (table[groups].fillna("").to_numpy() == expected.fillna("").to_numpy()).all()
    assert table["mastery"].corr(rows.groupby(KEY)["correct"].mean()) > 0.85
    for name, count in ("items", 12), ("skills", 5):
        assert (
            list(pd.read_parquet(f"{term.term.current}/{name}.parquet")["run_id"])
            == [term.model.run_id] * count
        )
    assert b"For content teams" in (term.term.runs / term.model.run_id / "report.html").read()


def test_python_gives_the_same_table_and_counts_a_repeated_attempt_once(term):
    pd.testing.assert_frame_equal(term.model.mastery(), term.table)
    pd.testing.assert_frame_equal(term.model.mastery(at=term.table["as_of"][0]), term.table)
    pd.testing.assert_frame_equal(term.model.mastery(term.frame), term.table, atol=1e-5)


def test_an_earlier_time_leaves_out_what_came_after_and_a_later_one_only_lowers(term):
    at = pd.Timestamp(term.frame["timestamp"].median(), unit="s")  # with no zone, so UTC
    then = term.model.mastery(at=at).set_index(KEY)
    assert then["attempts"].equals(term.rows[term.rows["timestamp"] <= at.timestamp()].groupby(KEY).size())
    assert set(then["as_of"]) == {at.tz_localize("UTC")}
    nothing = term.model.mastery(at="2001-01-01")
    assert nothing.empty and list(nothing) == list(term.table)
    change = term.model.mastery(at=at + 180 * DAY)["mastery"] - term.table["mastery"]
    assert change.max() <= 0 and change.min() < -0.01
    for bad in "soon", 5, pd.NaT:
        with pytest.raises(raykt.InputError, match="is no time"):
            term.model.mastery(at=bad)


@pytest.mark.parametrize("timed", [True, False])
def test_further_attempts_move_it_the_right_way(term, timed):
    at, students = term.table["as_of"][0] + 30 * DAY, [*term.table["student_id"].unique()[:40], "newcomer"]
    further = pd.DataFrame(
        {"student_id": students, "attempt_id": students, "item_id": "i0", "skill_id": "k0"}
    )
    further = further.assign(timestamp=at if timed else None)
    before = term.model.mastery(at=at).set_index(KEY)["mastery"]
    right, wrong = (term.model.mastery(further.assign(correct=each), at).set_index(KEY) for each in (1, 0))
    assert (right["mastery"] - before).min() > -1e-6 and (wrong["mastery"] - before).max() < 1e-6
    answered = [(student, "k0") for student in students]
    assert (right["mastery"] - wrong["mastery"])[answered].min() > 0.02
    assert right["attempts"].sum() == term.table["attempts"].sum() + len(students)


def test_further_attempts_are_read_as_predict_reads_them(term):
    student, at = term.table["student_id"][0], term.table["as_of"][0] + DAY
    row = pd.DataFrame({"student_id": [student], "item_id": "i0", "timestamp": at})
    table = term.model.mastery(row.assign(correct=1))  # the run knows the item's skills
    assert table[table["last_practised_at"] == at][KEY].values.tolist() == [[student, "k0"], [student, "m0"]]
    assert set(table["as_of"]) == {at} and table["group_school"].notna().all()
    pd.testing.assert_frame_equal(term.model.mastery(row.assign(correct=None)), term.table, atol=1e-5)
    with pytest.raises(raykt.InputError, match="`timestamp`"):
        term.model.mastery(row.assign(correct=1).drop(columns="timestamp"))


def test_the_command_lists_a_groups_surest_needs(term, command):
    group = term.table[(term.table["group_school"] == "g1") & term.table["skill_id"].isin(["k0", "m1"])]
    low = group[group["mastery"] < 0.4]
    args = "mastery", *term.where, "--group=school=g1", "--skill=k0", "--skill=m1", "--below=0.4", "--limit=7"
    facts, _ = command(*args, "--json")
    assert [[row[name] for name in KEY] for row in facts["needs"]] == low.nsmallest(7, "high")[
        KEY
    ].values.tolist()
    assert (facts["students"], facts["needs_in_all"]) == (group["student_id"].nunique(), len(low))
    assert {each["skill_id"]: each["students_needing_help"] for each in facts["skills"]} == dict(
        low["skill_id"].value_counts()
    )
    assert f"{low['student_id'].nunique()} of {facts['students']} students are below 0.4" in command(*args)[1]
    assert command("mastery", *term.where, "--below=0", "--json")[0]["needs"] == []


def test_the_command_draws_one_student_over_time(term, command, tmp_path):
    student = term.frame["student_id"].mode()[0]
    args = "mastery", *term.where, "--student", student
    facts, _ = command(*args, "--plot", tmp_path / "one.svg", "--json")
    steps = pd.DataFrame(facts["over_time"])
    assert len(steps) == (term.rows["student_id"] == student).sum()
    assert ((steps["mastery"] > steps["mastery_before"]) == (steps["correct"] == 1)).all()
    step = steps.iloc[len(steps) // 2]
    then = term.model.mastery(at=step["timestamp"]).set_index(KEY)
    assert step["mastery"] == pytest.approx(then.loc[(student, step["skill_id"]), "mastery"], abs=1e-5)
    picture = (tmp_path / "one.svg").read_text()
    assert all(f"{row['skill_id']}: now {row['mastery']:.2f}" in picture for row in facts["mastery"])
    assert sum(map(command(*args)[1].count, "▁▂▃▄▅▆▇█")) == len(steps)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--student=nobody", "has the student_id 'nobody'"),
        ("--group=school=g9", "has the group_school 'g9'"),
        ("--group=house=red", "no group_house column. Its groups: group_class"),
        ("--group=g1", "give the column and its value"),
        ("--plot=all.png", "Give --student"),
        ("--term=other", "has no champion"),
    ],
)
def test_the_command_refuses_what_it_cannot_answer(term, command, option, message):
    assert message in command("mastery", *term.where, option, expect=2)[1]
