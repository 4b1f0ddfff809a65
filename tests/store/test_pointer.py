"""The champion pointer among stray, cut and missing files."""

import json

import pytest

from raykt.errors import DamagedError, InputError
from raykt.store import champion, manifest_of, move_pointer, promote, prune, read_pointer, rollback

on_a_folder = pytest.mark.parametrize("store", ["folder"], indirect=True)
COPY = object()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.txt", b"Ask first."),
        ("00000002 (1).json", COPY),
        ("000000003.json", COPY),
        ("old/00000001.json", COPY),
        ("00000003.json/inside", b""),
        ("00000003.json", COPY),
        ("00000050.json", b"junk"),
        ("99999999.json", b"[]"),
    ],
)
def test_a_stray_neither_moves_nor_freezes_the_pointer(term, add_run, name, content):
    first, second = add_run(), add_run()
    (term.pointer / name).write((term.pointer / "00000001.json").read() if content is COPY else content)
    assert champion(term).run_id == second
    assert [stray.name for stray in read_pointer(term).ignored] == [name.partition("/")[0]]
    third = add_run()
    assert champion(term).run_id == third
    assert rollback(term, "").run_id == champion(term).run_id == second
    assert promote(term, first, None, "").run_id == champion(term).run_id == first


@on_a_folder
@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:30],
        lambda text: b"",
        lambda text: b"\xff\0" * 9,
        lambda text: b"{}",
        lambda text: json.dumps(json.loads(text) | {"back": 3}).encode(),
        lambda text: json.dumps(json.loads(text) | {"run_id": "../x"}).encode(),
    ],
)
def test_a_lost_last_move_never_brings_back_the_run_that_it_left(term, add_run, damage):
    first, _ = add_run(), add_run()
    rollback(term, "The second is bad.")
    last = term.pointer / "00000003.json"
    last.write(damage(last.read()))
    with pytest.raises(DamagedError, match=r"00000003\.json is cut.*raykt rollback"):
        champion(term)
    with pytest.raises(DamagedError, match="Nothing was pruned"):
        prune(term, 1)
    promote(term, first, None, "")
    assert (champion(term).number, champion(term).run_id) == (4, first)


@pytest.mark.parametrize("damage", [lambda file: file.delete(), lambda file: file.write(b"{")])
def test_a_rollback_steps_over_a_gap(term, add_run, damage):
    first, _, third = add_run(), add_run(), add_run()
    damage(term.pointer / "00000002.json")
    assert champion(term).run_id == third
    assert (rollback(term, "").number, champion(term).run_id) == (4, first)
    with pytest.raises(InputError, match="no earlier champion"):
        rollback(term, "")


def test_only_one_move_is_made_from_one_state(term, add_run):
    first, second = add_run(), add_run()
    seen = read_pointer(term)
    assert move_pointer(term, seen, "promote", first, "dkt/rl", "")
    assert move_pointer(term, seen, "promote", second, "dkt/rl", "") is None
    assert champion(term).run_id == first


@pytest.mark.parametrize("file", ["manifest.json", "models/models.json", "models/weights"])
def test_promote_and_rollback_never_move_to_a_damaged_run(term, add_run, file):
    first, second, third = add_run(), add_run(), add_run()
    (term.runs / second / file).write(b"cut")
    with pytest.raises(DamagedError, match=f"Run {second} is damaged: .*{file}"):
        promote(term, second, None, "")
    assert champion(term).run_id == third
    assert rollback(term, "").run_id == first


def test_asking_for_a_champion_that_is_gone_names_the_cure(term, add_run):
    first, second = add_run(), add_run()
    (term.runs / second).delete()
    with pytest.raises(DamagedError, match=f"is missing.*go back to run {first} with `raykt rollback"):
        manifest_of(term, champion(term).run_id)
