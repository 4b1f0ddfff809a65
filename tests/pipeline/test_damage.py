"""Nights on a damaged store. The commands that a message names are run as it gives them."""

import re
import shlex

import pytest

from raykt.errors import StoreError
from raykt.predict import open_model
from raykt.publish import release
from raykt.store import Location, champion, manifests

pytestmark = pytest.mark.parametrize("store", ["folder"], indirect=True)


def cut(file):
    file.write(file.read()[:40])


def weights(folder):
    return next(file for file in (folder / "models").files() if "baseline" in file.name)


def last_move(term):
    return term.pointer.children()[-1]


DAMAGE = {
    "manifest cut": lambda term, folder: cut(folder / "manifest.json"),
    "manifest gone": lambda term, folder: (folder / "manifest.json").delete(),
    "folder gone": lambda term, folder: folder.delete(),
    "weights cut": lambda term, folder: cut(weights(folder)),
    "move cut": lambda term, folder: cut(last_move(term)),
}


def served(nights):
    return open_model(nights.term, None, None).run_id


def test_strays_and_an_old_cut_manifest_stop_nothing_and_are_named(nights, night, command):
    old, _ = night(200)
    night(210)
    cut(Location(old["run"]) / "manifest.json")
    cut_format = nights.term.store / "format.json"
    cut_format.write(b'{"form')
    (nights.term.pointer / "00000002 (1).json").write(last_move(nights.term).read())
    (nights.term.pointer / "notes.txt").write(b"Ask before rolling back.")

    new, said = night(220)
    assert (new["promoted"], new["champion"]["run_id"], served(nights)) == (True, *[new["run_id"]] * 2)
    assert "format.json is damaged" in said
    assert "format" in cut_format.read_json()
    for text in said, command("runs", *nights.where)[1]:
        assert f"Run {old['run_id']} is damaged" in text
        assert "notes.txt" in text
    pruned, said = command("prune", *nights.where, "--keep=2", "--json")
    assert pruned["pruned"] == [old["run_id"]]
    assert f"Run {old['run_id']} is damaged" in said


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_good_night_replaces_a_damaged_champion_and_a_bad_one_names_the_cure(kind, nights, night, command):
    first, _ = night(200)
    DAMAGE[kind](nights.term, Location(first["run"]))
    second, _ = night(210)
    assert (second["promoted"], second["champion_damage"], served(nights)) == (True, None, second["run_id"])
    assert "is damaged" in second["reason"]

    third, _ = night(220)
    DAMAGE[kind](nights.term, Location(third["run"]))
    shrunk, _ = night(90, expect=1)
    assert (shrunk["status"], shrunk["promoted"]) == ("published", False)
    assert "shrank" in shrunk["reason"]
    again, said = night(90, expect=1)
    assert (again["status"], again["champion_damage"]) == ("unchanged", shrunk["champion_damage"])
    assert again["champion_damage"] in said
    assert again["champion_damage"] in command("runs", *nights.where)[1]

    cures = re.findall(r"`raykt (.*?)`", again["champion_damage"])
    for cure, expected in zip(cures, [second, shrunk], strict=True):
        command(*shlex.split(cure))
        assert served(nights) == expected["run_id"]
    assert night(90)[0]["champion_damage"] is None


@pytest.mark.parametrize("kind", ["manifest cut", "weights cut"])
def test_an_unchanged_night_trains_a_damaged_champion_again(kind, nights, night):
    first, _ = night(200)
    DAMAGE[kind](nights.term, Location(first["run"]))
    again, said = night(200)
    assert f"The champion, run {first['run_id']}, is damaged" in said
    assert (again["status"], again["promoted"], served(nights)) == ("published", True, again["run_id"])
    assert night(200)[0]["status"] == "unchanged"


def test_damage_to_a_run_that_was_rolled_back_does_not_undo_the_rollback(nights, night, command):
    first, _ = night(200)
    second, _ = night(210)
    command("rollback", *nights.where)
    cut(Location(second["run"]) / "manifest.json")
    again, _ = night(210)
    assert (again["promoted"], served(nights)) == (False, first["run_id"])
    assert f"It repeats run {second['run_id']}" in again["reason"]


def test_a_pointer_that_never_takes_a_move_ends_the_run(nights, night, command, monkeypatch):
    monkeypatch.setattr(release, "move_pointer", lambda *_: None)
    _, said = night(200, expect=1)
    assert champion(nights.term) is None
    command(*re.search(r"`raykt (promote .*?)`", said)[1].split(), *nights.where)
    assert served(nights) == manifests(nights.term)[0]["run_id"]


def test_a_run_whose_folder_was_swept_publishes_nothing(nights, night, monkeypatch):
    monkeypatch.setattr(release, "check_present", lambda store: nights.term.runs.delete())
    assert "was deleted during the run" in night(200, expect=1)[1]
    assert nights.term.runs.files() == []


def test_a_failure_to_tidy_leaves_the_run_promoted(nights, night, monkeypatch):
    def refuse(term, store_time):
        raise StoreError("No permission to delete.")

    monkeypatch.setattr("raykt.publish.lifecycle.sweep", refuse)
    result, said = night(200)
    assert served(nights) == result["run_id"]
    assert "Could not tidy the store. No permission" in said
