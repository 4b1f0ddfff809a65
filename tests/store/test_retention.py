"""`prune` and `sweep`, which delete data."""

from datetime import timedelta

import pytest

from raykt.store import list_runs, mark_start, next_sequence, promote, prune, rollback, sweep

DAY = timedelta(days=1)


def store_time(term):
    (term.store / "clock").write(b"")
    return (term.store / "clock").written_at()


def names(folder):
    """SeaweedFS goes on listing a folder for a while after its last file has gone."""
    return {child.name for child in folder.children() if child.files()}


def test_prune_keeps_the_newest_the_champion_and_the_one_before(term, add_run, listed):
    runs = [add_run(promoted=promoted) for promoted in (True, True, False, True, False, False, False)]
    before = term.folder.files()
    assert prune(term, 7) == prune(term, 8) == []
    assert prune(term, 2, dry_run=True) == [runs[0], runs[2], runs[4]]
    assert term.folder.files() == before
    assert prune(term, 2) == [runs[0], runs[2], runs[4]]
    assert names(term.runs) == {runs[1], runs[3], runs[5], runs[6]}
    assert prune(term, 1, spare_previous=False) == [runs[1], runs[5]]
    assert listed() == [runs[3], runs[6]]


@pytest.mark.parametrize("has_sequence", [True, False])
def test_order_and_pruning_ignore_the_clock(term, add_run, listed, has_sequence):
    nights = [(2099, True), (2027, True), (2098, False), (2001, True), (2000, False)]
    runs = [add_run(year, promoted, has_sequence) for year, promoted in nights]
    runs.append(add_run(1999, promoted=False))
    assert listed() == runs
    promote(term, runs[0], None, "")
    assert prune(term, 2, spare_previous=False) == runs[1:4]


def test_a_damaged_run_is_pruned_but_never_counted_and_never_as_champion(term, add_run):
    first, second, champion, newest = add_run(), add_run(), add_run(), add_run(promoted=False)
    for run_id in second, champion, newest:
        (term.runs / run_id / "manifest.json").write(b"{")
    assert prune(term, 2) == []
    assert prune(term, 1) == [second, newest]
    assert names(term.runs) == {first, champion}
    assert rollback(term, "").run_id == first


def test_sweep_takes_only_what_was_abandoned_by_the_stores_own_clock(term, add_run):
    sound, cut, champion = add_run(2001), add_run(2001, promoted=False), add_run(2001)
    (term.runs / cut / "manifest.json").write(b"")
    (term.runs / champion / "manifest.json").delete()
    slow, fast, old = "20010101T000000Z-a-0", "20990101T000000Z-b-0", "20010101T000000Z-c-0"
    fast_and_dead = "20990101T000000Z-d-0"
    for run_id in slow, fast, old, fast_and_dead:
        (term.runs / run_id / "mastery.parquet").write(b"x")
        (term.work / run_id / "claims" / run_id).write(b"")
    for sequence, run_id in enumerate([slow, fast], 4):
        mark_start(term, run_id, sequence)
    (term.runs / "my notes/a.txt").write(b"x")
    (term.work / "unclaimed/trial").write(b"x")
    assert next_sequence(term, list_runs(term)) == 6
    kept = {sound, cut, champion, "my notes"}

    sweep(term, store_time(term) + 2 * DAY)
    assert names(term.runs) == kept | {slow, fast, fast_and_dead}
    assert names(term.work) == {slow, fast, fast_and_dead}
    sweep(term, store_time(term) + 4 * DAY)
    assert (names(term.runs), names(term.work)) == (kept, set())


def test_sweep_takes_no_run_while_the_champion_is_unknown(term, add_run):
    run_id = add_run()
    (term.runs / run_id / "manifest.json").delete()
    (term.pointer / "00000001.json").write(b"")
    sweep(term, store_time(term) + 4 * DAY)
    assert names(term.runs) == {run_id}
