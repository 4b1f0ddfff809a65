"""Deleting old runs, and what failed runs left behind."""

from contextlib import suppress
from datetime import datetime, timedelta

from raykt.errors import DamagedError
from raykt.store.champions import champion_cure, champion_damage, rollback_target
from raykt.store.location import File
from raykt.store.manifest import MANIFEST, time_in_id
from raykt.store.pointer import Pointer, read_pointer
from raykt.store.runs import START_FILE, list_runs
from raykt.store.term import Term

ABANDONED_AFTER = timedelta(days=3)


def prune(term: Term, keep: int, *, spare_previous: bool = True, dry_run: bool = False) -> list[str]:
    """Delete all but the newest `keep` runs, the champion and the champion before it. Returns their ids.

    A run with a damaged manifest is never one of the `keep`, and goes once there are that many others.
    """
    runs, pointer = list_runs(term), read_pointer(term)
    if pointer.lost_move:  # any of these runs may be the champion
        raise DamagedError(f"Nothing was pruned. {champion_damage(term, pointer)} {champion_cure(term)}")
    if len(runs.manifests) < keep:
        return []
    spared = _spared_runs(term, pointer, spare_previous)
    pruned = []
    for run_id in [*runs.damaged, *(manifest["run_id"] for manifest in runs.manifests[:-keep])]:
        if (latest := read_pointer(term)) != pointer:  # someone may be promoting an old run
            pointer, spared = latest, _spared_runs(term, latest, spare_previous)
        if run_id in spared:
            continue
        pruned.append(run_id)
        if not dry_run:
            (term.runs / run_id / MANIFEST).delete()  # first, so that no reader sees a part
            (term.runs / run_id).delete()
    return pruned


def sweep(term: Term, store_time: datetime) -> None:
    """Delete the folders and saved trials of runs that began ABANDONED_AFTER ago and were never published.

    `store_time` is the time now by the store's own clock, such as that of a file just written.
    """
    cutoff = store_time - ABANDONED_AFTER
    if read_pointer(term).lost_move is None:  # or else a folder with no manifest may be the champion's
        for run_id in list_runs(term).unpublished:
            folder = term.runs / run_id
            if _began_before(term, run_id, folder.files()[:1], cutoff) and not (folder / MANIFEST).exists():
                (folder / START_FILE).delete()  # first: without it, a run that is still going cannot publish
                folder.delete()
    for work in term.work.children():
        if all(_began_before(term, claim.name, [claim], cutoff) for claim in (work / "claims").files()):
            work.delete()


def _spared_runs(term: Term, pointer: Pointer, spare_previous: bool) -> set[str]:
    previous = rollback_target(term, pointer) if spare_previous else None
    return {move.run_id for move in (pointer.champion, previous) if move}


def _began_before(term: Term, run_id: str, its_files: list[File], cutoff: datetime) -> bool:
    """A run that may still be going has a start file, and the store's time for that decides."""
    with suppress(FileNotFoundError):
        return (term.runs / run_id / START_FILE).written_at() < cutoff
    times = [time_in_id(run_id)]
    with suppress(FileNotFoundError):  # another run is sweeping too
        times += [file.written_at() for file in its_files]
    return any(time < cutoff for time in times if time)
