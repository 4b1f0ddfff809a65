"""What a nightly job must survive, on a folder and on S3."""

import json
import os
import signal
from pathlib import Path

import psutil
import pytest

from raykt.predict import open_model
from raykt.store import champion, manifests, moves
from tests.support.cli import raykt
from tests.support.pausing import Paused

on_a_folder = pytest.mark.parametrize("store", ["folder"], indirect=True)


def run(nights, *variants):
    return json.loads(raykt(*nights.pipeline(*variants)).stdout)


def assert_whole(nights, run_id):
    """The champion is this run, and every published run has all its files."""
    assert open_model(nights.term, None, None).run_id == run_id
    for manifest in manifests(nights.term):
        names = {file.name for file in (nights.term.runs / manifest["run_id"]).files()}
        assert names >= {
            "predictions.parquet",
            "mastery.parquet",
            "metrics.csv",
            "report.html",
            "models.json",
        }


def test_after_a_kill_in_each_stage_the_same_command_carries_on(nights):
    nights.export(150)
    old = run(nights)["run_id"]
    nights.export(160)
    lines = [
        json.dumps({"attempt_id": id, "messages": [{"role": "student", "content": f"is it {id}?"}]})
        for id in nights.frame["attempt_id"][::100]
    ]
    (nights.term.input / "dialogues/talk.jsonl").write("\n".join(lines).encode())
    logs = []
    moments = [
        "Stage: ingest",
        "Scoring with",
        "Training: ",
        "Stage: evaluate",
        "mastery.parquet",
        "/champion/",
    ]
    for moment in moments:
        with Paused(moment, *nights.pipeline("baseline", "features", "rl")) as job:
            job.process.kill()
            assert not psutil.wait_procs(job.processes(), timeout=60)[1]
            logs.append(job.log)
        assert_whole(nights, old)
        assert len(manifests(nights.term)) == 1 + (moment == "/champion/")
    assert "Training: reusing" in logs[3]
    assert "reusing 6 of 6 trials" in logs[-1]  # three models, each on the fold and on everyone
    new = manifests(nights.term)[-1]
    assert (new["dialogues"]["reused"], new["dialogues"]["scored"]) == (len(lines), 0)

    last = run(nights, "baseline", "features", "rl")
    assert (last["status"], last["promoted"]) == ("unchanged", True)
    assert_whole(nights, new["run_id"])


def test_of_two_runs_at_once_the_older_never_displaces_the_newer(nights):
    nights.export(150)
    with Paused("/champion/", *nights.pipeline()) as older:
        nights.export(160)
        newer = run(nights)
        code, output = older.finish()
    assert (code, json.loads(output)["promoted"], newer["promoted"]) == (0, False, True)
    assert "A newer run" in json.loads(output)["reason"]
    assert_whole(nights, newer["run_id"])

    # The other way round, the newer run loses the race and is then judged against the winner.
    nights.export(170)
    with Paused("/champion/", *nights.pipeline()) as older:
        nights.export(180)
        with Paused("manifest.json", *nights.pipeline()) as newer:
            results = [json.loads(job.finish()[1]) for job in (older, newer)]
    assert [move.run_id for move in moves(nights.term)][1:] == [result["run_id"] for result in results]


@on_a_folder
def test_the_same_run_started_twice_ends_well_twice(nights):
    nights.export(150)
    with Paused("Training: ", *nights.pipeline()) as slow:
        quick = run(nights)
        code, output = slow.finish()
    assert (code, json.loads(output)["status"], json.loads(output)["run"]) == (0, "unchanged", quick["run"])
    assert_whole(nights, quick["run_id"])


def test_a_store_that_goes_away_fails_the_run_and_loses_nothing(nights, request):
    nights.export(150)
    store = nights.term.store
    with Paused("mastery.parquet", *nights.pipeline()) as job:
        if store.is_local:
            away = Path(store.uri).rename(f"{store}-away")
            Path(store.uri).touch()
        else:
            request.getfixturevalue("s3").stop()
        try:
            code, output = job.finish()
        finally:
            if store.is_local:
                Path(store.uri).unlink()
                away.rename(store.uri)
            else:
                request.getfixturevalue("s3").start()
    assert (code, json.loads(output)["status"]) == (1, "failed")
    assert "Error: Cannot use" in job.log
    assert (manifests(nights.term), champion(nights.term)) == ([], None)
    again = run(nights)
    assert manifests(nights.term)[0]["reused_trials"] == 2
    assert_whole(nights, again["run_id"])


@on_a_folder
def test_a_folder_that_vanishes_does_not_come_back_with_part_of_a_run(nights):
    nights.export(150)
    with Paused("report.html", *nights.pipeline()) as job:
        nights.term.store.delete()
        code, output = job.finish()
    assert (code, json.loads(output)["status"]) == (1, "failed")
    assert "went away" in job.log
    assert nights.term.store.files() == []


def test_an_input_replaced_while_it_is_read_fails_the_run(nights):
    nights.export(150)
    with Paused("Stage: ingest", *nights.pipeline()) as job:
        nights.export(160)
        code, output = job.finish()
    assert (code, json.loads(output)["status"]) == (1, "failed")
    assert "was replaced or removed" in job.log
    assert nights.term.folder.files() == nights.term.nights.files()


@on_a_folder
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_training_leaves_no_process_and_publishes_nothing(nights, stop):
    nights.export(150)
    with Paused("Training: ", *nights.pipeline("baseline", "features", "rl")) as job:
        started = psutil.Process(job.process.pid).children(recursive=True)
        assert len(started) > 3
        # Ctrl-C reaches the terminal's whole foreground group; a scheduler signals the command alone.
        (os.killpg if stop == signal.SIGINT else os.kill)(job.process.pid, stop)
        assert job.finish()[0] != 0
        alive = psutil.wait_procs(started, timeout=10)[1]
        assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert nights.term.runs.files() == []
