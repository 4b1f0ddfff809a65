"""A term over several nights, through the command line."""

import json

import numpy as np
import pytest

from raykt.store import Location, Term, manifests
from tests.support.cli import raykt, raykt_json

on_a_folder = pytest.mark.parametrize("store", ["folder"], indirect=True)


@pytest.mark.parametrize("store", ["s3"], indirect=True)
def test_a_week_with_bad_exports_a_rollback_and_pruning(nights):
    def night(*options, expect=0):
        return json.loads(raykt(*nights.pipeline(), *options, expect=expect).stdout)

    def holder():
        return raykt_json("runs", *nights.where)["champion"]["run_id"]

    nights.export(200)
    first = night()
    assert (first["status"], first["promoted"]) == ("published", True)
    files = Location(first["run"]).files()

    nights.export(200)  # delivered again, the same
    same = raykt(*nights.pipeline()[:-1])
    assert "Nothing to do" in same.stdout
    assert "Ray" not in same.stderr

    nights.export(240)
    second = night()
    assert second["promoted"]
    assert "against it" in second["reason"]
    assert first["run_id"] in (Location(second["run"]) / "report.html").read().decode()

    nights.export(90)
    shrunk = night("--require-promotion", expect=3)
    assert "shrank" in shrunk["reason"]

    def garble_training_labels(frame):
        flips = np.random.default_rng(0).random(len(frame)) < 0.5
        return frame.assign(correct=frame["correct"].where(frame["split"] == "test", flips.astype(float)))

    nights.export(260, garble_training_labels)
    garbled = night()
    assert (garbled["status"], garbled["promoted"], holder()) == ("published", False, second["run_id"])

    raykt("rollback", *nights.where, "--reason", "Teachers saw odd scores.")
    assert holder() == first["run_id"]
    nights.export(240)
    assert (night()["status"], holder()) == ("unchanged", first["run_id"])
    assert "no earlier champion" in raykt("rollback", *nights.where, expect=2).stderr

    raykt("promote", shrunk["run_id"], *nights.where, "--reason", "Half the schools left.")
    listing = raykt("runs", *nights.where).stdout
    assert all(
        text in listing for text in ["Teachers saw odd", "Half the schools", "not promoted", "CHAMPION"]
    )
    assert raykt_json("prune", *nights.where, "--keep", 1)["pruned"] == [second["run_id"]]
    assert Location(first["run"]).files() == files
    assert Location(second["run"]).files() == nights.term.work.files() == []
    raykt("prune", *nights.where, "--keep", 1, "--no-keep-previous")
    assert [run["run_id"] for run in manifests(nights.term)] == [shrunk["run_id"], garbled["run_id"]]


@on_a_folder
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Term 2024F has no attempts"),
        (b"student_id,correct\ns1,1\ns2,0\n", "skill_id"),
        (b"", "empty"),
        (b"student_id,skill_id,correct\ns1,k,1\n", "one student"),
    ],
)
def test_bad_input_gets_a_clear_message_and_publishes_nothing(nights, content, message):
    if content is not None:
        nights.file.write(content)
    result = raykt(*nights.pipeline(), expect=2)
    assert message in result.stderr
    assert message in json.loads(result.stdout)["error"]
    assert nights.term.folder.files() == nights.term.nights.files() != []


def test_an_unreachable_store_gets_a_clear_message():
    nowhere = {"AWS_ENDPOINT_URL": "http://127.0.0.1:1"}
    result = raykt("pipeline", "--term", "T", "--store", "s3://bucket/x", env=nowhere, expect=1)
    assert "Cannot use s3://bucket/x" in result.stderr
    assert "AWS_ENDPOINT_URL" in result.stderr


@on_a_folder
def test_doctor_passes_a_sound_set_up_and_names_what_a_bad_one_lacks(nights):
    nights.export(20)
    checks = raykt_json("doctor", *nights.where)["checks"]
    assert [(check["check"], check["ok"]) for check in checks] == [
        (name, True) for name in ("store", "inputs", "cluster", "engine")
    ]
    greedy = ["--set", "train.workers=4096", "--set", "extract.engine=openai"]
    checks = raykt_json("doctor", "--store", nights.term.store, "--term", "other", *greedy, expect=1)[
        "checks"
    ]
    assert [check["ok"] for check in checks] == [True, False, False, False]
    assert "4096" in checks[2]["detail"]
    assert [file.name for file in nights.term.store.files()] == ["export.csv"]


def test_doctor_finds_a_store_that_ignores_conditional_writes(store, monkeypatch):
    from raykt.config import Config
    from raykt.doctor import examine

    config, put = Config(store=store.uri), Location._put
    assert next(examine(config)).ok
    monkeypatch.setattr(Location, "_put", lambda place, data, exclusive: put(place, data, False))
    assert "ignores conditional writes" in next(examine(config)).detail
    assert Term.of(store.uri, "T").store.files() == []
