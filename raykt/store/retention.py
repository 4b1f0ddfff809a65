"""Deleting old runs, and what failed runs left behind."""

from datetime import UTC, datetime, timedelta

from raykt.store.pointer import champion, previous
from raykt.store.runs import ID_TIME, MANIFEST, manifests, run_ids, started
from raykt.store.term import Term

ABANDONED_AFTER = timedelta(days=3)


def prune(term: Term, keep: int, *, spare_previous: bool = True, dry_run: bool = False) -> list[str]:
    """Delete all but the newest `keep` runs, the champion and the champion before it. Returns their ids."""
    pruned = []
    for manifest in manifests(term)[:-keep]:
        current = champion(term)  # read afresh, as someone may be promoting an old run
        spared = [current, previous(term, current) if spare_previous else None] if current else []
        if any(move and move.run_id == manifest["run_id"] for move in spared):
            continue
        pruned.append(manifest["run_id"])
        if not dry_run:
            (term.runs / manifest["run_id"] / MANIFEST).delete()  # first, so that no reader sees a part
            (term.runs / manifest["run_id"]).delete()
    return pruned


def sweep(term: Term) -> None:
    """Delete unpublished run folders and saved trials that no run has claimed for ABANDONED_AFTER."""
    cutoff = datetime.now(UTC) - ABANDONED_AFTER
    published = {manifest["run_id"] for manifest in manifests(term)}
    for run_id in run_ids(term):
        if run_id not in published and started(run_id) < cutoff:
            (term.runs / run_id).delete()
    for work in term.work.children():
        claims = (work / "claims").children()
        if not claims or claims[-1].name < cutoff.strftime(ID_TIME):
            work.delete()
