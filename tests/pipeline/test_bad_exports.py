"""Bad exports over several nights: the refusal, accepting a real change, and the way back."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from raykt.publish.rival import RivalJudgeError, Rivals
from raykt.store import Location, champion
from tests.support.daily import changed, daily_frame, twice
from tests.support.environment import ROOT
from tests.support.terms import QUICK

pytestmark = pytest.mark.parametrize("store", ["folder"], indirect=True)
TERM = daily_frame(days=9).drop(columns=["talk", "talk_ends"])


@pytest.fixture
def night(nights, command, without_ray):
    def run(frame):
        nights.file.write(frame.drop(columns="day").to_csv(index=False).encode())
        return command(*nights.pipeline())

    return run


@pytest.fixture
def accept(command):
    return lambda result: command(*shlex.split(re.search(r"`raykt (promote .*?)`", result["reason"])[1]))


def until(day, frame=TERM):
    return frame[frame["day"] <= day]


def test_a_bad_night_is_published_and_says_why_and_the_mended_one_is_promoted(nights, night):
    first, _ = night(until(4))
    broken = until(5, changed(TERM, TERM["day"] == 5, correct=0))
    bad, said = night(broken)
    assert (bad["status"], bad["promoted"], champion(nights.term).run_id) == (
        "published",
        False,
        first["run_id"],
    )
    assert bad["checks"]["findings"][0]["days"] == ["2024-09-07"]
    page = (Location(bad["run"]) / "report.html").read().decode()
    for text in bad["reason"], said, page[: page.index("<img")]:
        assert "implausible on 2024-09-07" in text
    assert night(broken)[0]["status"] == "unchanged"
    assert night(until(6))[0]["promoted"]


def test_an_accepted_change_may_go_on_and_another_is_still_refused(night, accept):
    night(until(4))
    in_ms = changed(TERM, TERM["day"] >= 5, response_time_s=TERM["response_time_s"] * 1000)
    in_ms = changed(in_ms, TERM["day"] >= 5, aux_hints=0.0)
    refused, _ = night(until(5, in_ms))
    assert "`response_time_s` seems to have changed its unit" in refused["reason"]
    accept(refused)
    assert night(until(6, in_ms))[0]["promoted"]
    assert night(until(7, in_ms))[0]["promoted"]
    assert "implausible" in night(changed(in_ms, TERM["day"] == 8, correct=0))[0]["reason"]


def test_a_good_export_replaces_a_larger_bad_one_that_was_promoted_by_hand(night, accept):
    first, _ = night(until(4))
    accept(night(twice(until(5)))[0])
    assert "shrank" in night(until(2))[0]["reason"]
    restored, _ = night(until(4))
    assert (restored["status"], restored["promoted"]) == ("published", True)
    assert restored["checks"]["against"] == first["run_id"]
    assert night(until(4))[0]["status"] == "unchanged"


@pytest.mark.parametrize("verb", ["rollback", "promote"])
def test_going_back_by_hand_holds_against_the_same_export_after_later_nights(verb, nights, night, command):
    first, _ = night(until(4))
    night(until(5))
    command(verb, *[first["run_id"]] * (verb == "promote"), *nights.where)
    assert night(until(5))[0]["status"] == "unchanged"
    third, _ = night(until(6))
    assert (night(until(5))[0]["status"], champion(nights.term).run_id) == ("unchanged", third["run_id"])


def test_a_refusal_for_a_passing_cause_is_judged_again(night, monkeypatch):
    def fail(*_):
        raise RivalJudgeError("The server is down.")

    night(until(4))
    with monkeypatch.context() as outage:
        outage.setattr(Rivals, "_open", fail)
        assert "The server is down" in night(until(5))[0]["reason"]
    assert night(until(5))[0]["promoted"]


def test_a_champion_of_format_2_has_its_listed_answers_and_its_columns_checked(
    tmp_path, store, command, without_ray
):
    old = shutil.copytree(ROOT / "tests/store/format-2-full", Path(store.uri), dirs_exist_ok=True)
    frame = pd.read_csv(old / "input/plain/attempts/attempts.csv.gz")

    def findings(export):
        export.to_csv(tmp_path / "export.csv", index=False)
        where = ["--store", old, "--term=plain", "--attempts", tmp_path / "export.csv"]
        models = ["--backbone=dkt", "--variant=baseline", *(f"--set={each}" for each in QUICK)]
        result, _ = command("pipeline", *where, *models, "--json")
        return [(each["kind"], each["column"]) for each in result["checks"]["findings"]]

    assert findings(frame.assign(correct=1 - frame["correct"])) == [("changed", "correct")]
    assert findings(frame.drop(columns="item_id")) == [("missing", "item_id")]
    assert findings(frame) == []
