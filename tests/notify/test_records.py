import json
import os
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from raykt.cli import app
from raykt.store import Location, Night, Term, add_night, now, read_nights

FORMAT_2 = Path(__file__).parents[1] / "store/format-2-full"
LIMIT = "--set=notify.max_export_age_days=3"


def test_every_night_is_recorded_and_posted(night, nights, command, webhook):
    first, _ = night(120)
    night(120, "--set=notify.timeout_s=20")
    refused, _ = night(60, "--require-promotion", expect=3)
    night(60, "--require-promotion", expect=3)  # as a scheduler's retry
    nights.file.delete()
    (nights.term.input / "attempts/pupil-4711.csv").write(b"student_id,my secret words\npupil-4711,1\n")
    failure, _ = command(*nights.pipeline(), expect=2)
    assert failure["status"] == "failed" and failure["exit_code"] == 2 and "pupil-4711" in failure["error"]
    command(*nights.pipeline(), "--set=sead=1", expect=2)

    listed, _ = command("runs", *nights.where, "--json")
    outcomes = ["promoted", "unchanged", "not promoted", "unchanged, not promoted", "failed", "failed"]
    assert [each["outcome"] for each in listed["nights"]] == outcomes
    assert [each["run_id"] for each in listed["runs"]] == [first["run_id"], refused["run_id"]]
    assert refused["reason"] in listed["nights"][3]["reason"]
    assert "unknown key `…`" in listed["nights"][5]["reason"]
    text = command("runs", *nights.where)[1]
    assert all(each["reason"] in text for each in listed["nights"])

    attention = [post["text"].startswith("Needs attention") for post in webhook.posts]
    assert attention == [False, False, True, True, True, True]
    told = json.dumps([listed["nights"], webhook.posts])
    assert "pupil" not in told and "secret" not in told
    assert not any(webhook.secret.encode() in file.read() for file in nights.term.store.files())


@pytest.mark.parametrize(
    ("error", "exit_code", "words"),
    [(KeyError("pupil-4711"), 1, "An unexpected KeyError in raykt/"), (SystemExit(143), 143, "by a signal")],
)
def test_a_crash_or_a_signal_is_told(nights, webhook, monkeypatch, capfd, error, exit_code, words):
    def fail(run):
        assert [each.status for each in read_nights(nights.term)] == ["unfinished"]  # all that SIGKILL leaves
        raise error

    monkeypatch.setattr("raykt.pipeline.run_stages", fail)
    nights.export(20)
    with pytest.raises(type(error)):
        app(list(map(str, nights.pipeline())), standalone_mode=False)
    assert json.loads(capfd.readouterr().out)["exit_code"] == exit_code
    (record,), (post,) = read_nights(nights.term), webhook.posts
    assert record.status == "failed" and words in record.reason and words in post["text"]
    assert "pupil" not in record.reason


@pytest.mark.parametrize("verb", [each.callback.__name__ for each in app.registered_commands])
def test_each_verb_prints_an_object_for_a_usage_error(verb, capfd):
    with pytest.raises(SystemExit, match="2"):
        app([verb, "--json", "--no-such-option"])
    printed = json.loads(capfd.readouterr().out)
    assert printed["exit_code"] == 2 and "--no-such-option" in printed["error"]


def test_an_export_that_has_stopped_fails_every_try(night, nights, command, webhook):
    result, _ = night(120, LIMIT)
    assert result["stale_days"] is None
    os.utime(nights.file.uri, (time.time() - 4 * 86400,) * 2)
    assert command(*nights.pipeline())[0]["stale_days"] is None
    for _ in range(2):
        stale, log = command(*nights.pipeline(), LIMIT, expect=4)
        assert stale["stale_days"] == pytest.approx(4, abs=0.01) and "for 4.0 days" in log
    assert "No new attempts" in webhook.posts[-1]["text"]

    # An exporter that writes the same rows each night has stopped too.
    file = Location(result["run"]) / "manifest.json"
    file.write_json(file.read_json() | {"started_at": (datetime.now(UTC) - timedelta(days=5)).isoformat()})
    assert night(120, LIMIT, expect=4)[0]["stale_days"] == pytest.approx(5, abs=0.01)
    night(125, LIMIT)


def test_a_new_term_on_a_carried_model_is_no_failure(night, nights, command, monkeypatch):
    from raykt.evaluate import Decision

    night(120)
    new_term = [*nights.pipeline(), "--term=2025S", "--after=2024F", "--require-promotion"]
    for _ in range(2):
        carried, _ = command(*new_term, "--set=notify.max_export_age_days=1e-9")
    lost = Decision(False, "It is worse than the champion.", {"auc": 0.6})
    monkeypatch.setattr("raykt.publish.challenge.decide", lambda *_: lost)
    later = nights.frame.assign(timestamp=nights.frame["timestamp"] + 1e7)
    (nights.term.store / "input/2025S/attempts/export.csv").write(later.to_csv(index=False).encode())
    result, _ = command(*new_term)
    assert (result["reason"], result["champion"]["run_id"]) == (lost.reason, carried["run_id"])
    night(125, "--require-promotion", expect=3)  # the same loss, to a term's own champion


def test_records_are_bounded_and_a_cut_one_is_passed_over(store, monkeypatch):
    monkeypatch.setattr("raykt.store.nights.KEPT_NIGHTS", 3)
    term = Term(store, "T")
    files = [add_night(term, Night(now(), reason=str(number))) for number in range(5)]
    files[3].write(b'{"started')
    assert len(term.nights.files()) == 3
    assert [each.reason for each in read_nights(term)] == ["2", "4"]


def test_compare_shows_what_changed_since_a_format_2_run(night, nights, command):
    first, second = night(120)[0], night(140, "--seed=1")[0]
    changes, _ = command("runs", *nights.where, "--compare", first["run_id"], second["run"], "--json")
    assert changes["config"] == {"seed": {"a": 0, "b": 1}} and changes["versions"] == {}
    assert changes["inputs"] == {"added": [], "removed": [], "changed": [nights.file.uri]}
    assert changes["data"]["students"] == {"a": 120, "b": 140}
    assert changes["live"]["auc"] == {"a": None, "b": second["live"]["auc"]}
    assert changes["metrics"]["chosen.auc"]["b"] == second["headline"]["dkt/baseline"]["auc"]

    (old,) = FORMAT_2.glob("terms/plain/runs/*")
    shutil.copytree(old, (nights.term.runs / old.name).uri)
    text = command("runs", *nights.where, "--compare", old.name, first["run_id"])[1]
    rows = [line.split() for line in text.splitlines()]
    assert ["store_format", "2", "3", "+1"] in rows and ["students", "150", "120", "-30"] in rows
    assert any(row[:1] == ["trained"] and "-dkt/rl" in " ".join(row) for row in rows)
    assert "has no run" in command("runs", *nights.where, "--compare", old.name, "other", expect=2)[1]
