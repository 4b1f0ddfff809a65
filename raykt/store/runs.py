"""A term's runs, in the store's own order, which no clock decides.

A run that begins takes the next sequence number, and writes it in its folder. Its manifest repeats it.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from pydantic import BaseModel

from raykt.errors import DamagedError
from raykt.store.manifest import MANIFEST, RUN_ID, Manifest, find_manifest
from raykt.store.model_files import check_models
from raykt.store.pointer import read_pointer
from raykt.store.term import Term

START_FILE = "started.json"


@dataclass(frozen=True)
class RunListing:
    manifests: list[Manifest]  # of the published runs, oldest first
    damaged: dict[str, str]  # by run id, what is wrong with the manifest of a run that was published
    unpublished: list[str]  # the ids of runs that are still going, or never finished


class _Start(BaseModel):
    sequence: int


def list_runs(term: Term) -> RunListing:
    # Read first: a run that the pointer names had its manifest by then.
    promoted = {move.run_id for move in read_pointer(term).moves}
    run_ids = [folder.name for folder in term.runs.children() if RUN_ID.fullmatch(folder.name)]
    with ThreadPoolExecutor(16) as pool:
        readings = {run_id: pool.submit(find_manifest, term, run_id) for run_id in run_ids}
    found, damaged, unpublished = [], {}, []
    for run_id, reading in readings.items():
        try:
            manifest = reading.result()
        except DamagedError as error:
            damaged[run_id] = str(error)
            continue
        if manifest:
            found.append(manifest)
        elif run_id in promoted and (term.runs / run_id).files():  # a pruned run may leave an empty folder
            damaged[run_id] = _missing_manifest(term, run_id)
        else:
            unpublished.append(run_id)
    return RunListing(sorted(found, key=run_order), damaged, unpublished)


def manifests(term: Term) -> list[Manifest]:
    """Those that can be read, oldest first."""
    return list_runs(term).manifests


def run_order(manifest: Manifest) -> tuple[int, int, bool, str]:
    """A key that sorts runs, oldest first.

    Format 2 runs have no sequence number, and so come first. They are ordered by the last move of the
    pointer that each saw, and one that made the next move follows those that did not. Only what is
    still tied is left to the clock.
    """
    promotion = manifest["promotion"]
    return manifest.get("sequence", 0), promotion["after_move"], promotion["promote"], manifest["started_at"]


def next_sequence(term: Term, runs: RunListing) -> int:
    """One more than that of any run that has begun."""
    taken = [manifest.get("sequence", 0) for manifest in runs.manifests]
    taken += [sequence_at_start(term, run_id) for run_id in [*runs.damaged, *runs.unpublished]]
    return max(taken, default=0) + 1


def mark_start(term: Term, run_id: str, sequence: int) -> None:
    (term.runs / run_id / START_FILE).write_json({"sequence": sequence})


def sequence_at_start(term: Term, run_id: str) -> int:
    """The number that a run took as it began, or 0 if it left none."""
    try:
        return _Start.model_validate_json((term.runs / run_id / START_FILE).read()).sequence
    except (FileNotFoundError, ValueError):
        return 0


def run_damage(term: Term, run_id: str) -> str | None:
    """Why a published run's models cannot be used, or None if they can."""
    try:
        if find_manifest(term, run_id) is None:
            return _missing_manifest(term, run_id)
        check_models(term.runs / run_id / "models")
    except DamagedError as error:
        return str(error)
    return None


def _missing_manifest(term: Term, run_id: str) -> str:
    return f"{term.runs / run_id / MANIFEST} is missing."
