"""Which run is the newer, when a machine's clock is wrong."""

import pytest

from raykt import pipeline
from raykt.store import champion, manifests, rollback

FAST, SLOW = "2099-01-01T00:00:00.000000+00:00", "2001-01-01T00:00:00.000000+00:00"
on_a_folder = pytest.mark.parametrize("store", ["folder"], indirect=True)


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(time):
        for module in "raykt.publish.lifecycle", "raykt.store.pointer":
            monkeypatch.setattr(f"{module}.now", lambda: time)

    return set_to


@pytest.fixture
def meanwhile(monkeypatch):
    """Does something once, between the next run's training and its evaluation."""

    def plan(action):
        evaluate = pipeline.evaluate

        def interrupted(*args):
            monkeypatch.setattr(pipeline, "evaluate", evaluate)
            action()
            return evaluate(*args)

        monkeypatch.setattr(pipeline, "evaluate", interrupted)

    return plan


def test_a_fast_clock_blocks_no_promotion_and_keep_runs_keeps_the_newest(nights, night, command, set_clock):
    set_clock(FAST)
    fast, _ = night(200)
    set_clock(SLOW)
    second, _ = night(210)
    assert second["promoted"]
    set_clock(FAST)
    command("rollback", *nights.where)
    set_clock(SLOW)
    third, _ = night(220, "--set=keep_runs=1")
    assert third["promoted"]
    refused, _ = night(90, "--set=keep_runs=1")
    assert not refused["promoted"]
    kept = [run["run_id"] for run in (fast, third, refused)]  # the one before, the champion, the newest
    assert [manifest["run_id"] for manifest in manifests(nights.term)] == kept
    assert {folder.name for folder in nights.term.runs.children() if folder.files()} == set(kept)


@on_a_folder
@pytest.mark.parametrize(("older_clock", "newer_clock"), [(FAST, SLOW), (SLOW, FAST)])
def test_of_two_runs_at_once_the_one_that_began_later_stays(
    older_clock, newer_clock, nights, command, without_ray, set_clock, meanwhile
):
    def newer_run():
        set_clock(newer_clock)
        nights.export(210)
        command(*nights.pipeline()[:-1])

    set_clock(older_clock)
    nights.export(200)
    meanwhile(newer_run)
    command(*nights.pipeline()[:-1])
    older, newer = manifests(nights.term)  # so the newer run's sweep spared the older
    assert (older["data"]["students"], newer["data"]["students"]) == (200, 210)
    assert champion(nights.term).run_id == newer["run_id"]
    assert "A newer run" in older["promotion"]["reason"]


@on_a_folder
def test_a_rollback_from_a_slow_clock_holds_against_the_run_in_progress(nights, night, set_clock, meanwhile):
    def slow_rollback():
        set_clock(SLOW)
        rollback(nights.term, "Odd scores.")

    first, _ = night(200)
    night(210)
    meanwhile(slow_rollback)
    third, _ = night(220)
    assert third["reason"] == "`raykt rollback` moved the champion after this run began."
    assert champion(nights.term).run_id == first["run_id"]
