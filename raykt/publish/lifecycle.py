"""What surrounds a run's stages: seeing whether there is work to do, and clearing up afterwards."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from raykt import cluster
from raykt.config import Config
from raykt.console import say
from raykt.errors import DamagedError, RayktError, StoreError, TooLittleDataError
from raykt.extract import Extraction
from raykt.ingest import Inputs, find_inputs
from raykt.publish.carry_over import carry_over
from raykt.publish.guards import MAY_PASS, undone_reason
from raykt.publish.identity import Identity, digest, identify
from raykt.publish.result import PipelineResult, pipeline_result
from raykt.store import (
    MANIFEST,
    Location,
    Manifest,
    Pointer,
    PreviousTerm,
    RunListing,
    Term,
    list_runs,
    make_run_id,
    mark_start,
    move_pointer,
    next_sequence,
    now,
    previous_term,
    prune,
    read_pointer,
    run_damage,
    sweep,
)


@dataclass(frozen=True)
class PipelineRun:
    """The run in progress."""

    term: Term
    config: Config
    inputs: Inputs
    previous: PreviousTerm | None
    identity: Identity
    id: str
    started_at: str  # for people to read: `sequence` orders runs
    sequence: int
    last_move_at_start: int
    retry_of: Manifest | None  # the same run, if it is only made again for its failed dialogues

    @property
    def folder(self) -> Location:
        return self.term.runs / self.id


def run_unless_unchanged(
    config: Config, stages: Callable[[PipelineRun], PipelineResult], inputs: Inputs | None = None
) -> PipelineResult:
    """Call `stages` for a new run, unless the same run is published already. `inputs` replace the config's.

    A term that follows another first gets that one's champion, which is all it needs until it has the data.
    """
    term = Term.of(config.store, config.term)
    previous = previous_term(term, config.after)
    carried = carry_over(term, previous) if previous else None
    try:
        return _run_term(term, previous, config, inputs or find_inputs(config), stages)
    except TooLittleDataError as error:
        if carried:
            say(f"{error} The carried model serves until there is more.")
            return carried
        if read_pointer(term).moves:
            raise
        raise TooLittleDataError(
            f"{error} A new term can start from the last one's model: add --after TERM."
        ) from None


def _run_term(
    term: Term,
    previous: PreviousTerm | None,
    config: Config,
    inputs: Inputs,
    stages: Callable[[PipelineRun], PipelineResult],
) -> PipelineResult:
    started_at = now()
    pointer, runs = read_pointer(term), list_runs(term)
    _say_damage(pointer, runs)
    identity = identify(config, inputs, runs.manifests[-1] if runs.manifests else None, previous)
    duplicate = _find_duplicate(term, runs, identity, pointer)
    retry_of = duplicate if duplicate and not _is_judged_again(duplicate, pointer, runs) else None
    if retry_of and not _has_dialogues_to_retry(retry_of, pointer):
        return finish_unchanged(term, retry_of)

    run_id = make_run_id(started_at, identity.fingerprint, secrets.token_hex(2))
    sequence = next_sequence(term, runs)
    run = PipelineRun(
        term, config, inputs, previous, identity, run_id, started_at, sequence, pointer.last_number, retry_of
    )
    try:
        mark_start(term, run.id, run.sequence)
        with cluster.session():
            return stages(run)
    except (FileNotFoundError, RayktError):
        # The same run, started twice, shares its work folder. The first to finish clears it away.
        with suppress(StoreError):
            finished = _find_duplicate(term, list_runs(term), identity, pointer)
            if finished and finished != duplicate and finished["run_id"] != run.id:
                return finish_unchanged(term, finished)
        raise
    finally:
        with suppress(StoreError):
            if not (run.folder / MANIFEST).exists():
                run.folder.delete()


def finish_unchanged(term: Term, duplicate: Manifest) -> PipelineResult:
    """The same run is published already. If it died just before its promotion, that is finished now."""
    decision, pointer = duplicate["promotion"], read_pointer(term)
    moved_since = any(move.number > decision["after_move"] for move in pointer.moves) or (
        pointer.lost_move is not None and pointer.last_number > decision["after_move"]
    )
    moved = None
    if decision["promote"] and not moved_since:
        run_id, model = duplicate["run_id"], duplicate["chosen"]
        moved = move_pointer(term, pointer, "nightly", run_id, model, decision["reason"])
    return pipeline_result(term, duplicate, "unchanged", moved is not None, decision["reason"])


def claim_work_folder(run: PipelineRun, extraction: Extraction | None) -> Location:
    """The folder for finished trials, which a later try finds again if it has the same scores."""
    scores = extraction and [extraction.judge.key, len(extraction.scores)]
    work = run.term.work / digest([run.identity.fingerprint, scores])[:24]
    (work / "claims" / run.id).write(b"")
    return work


def tidy(run: PipelineRun, work: Location) -> None:
    """The run is published, so a failure here is only reported. The next run tries again."""
    try:
        work.delete()
        sweep(run.term, store_time=(run.folder / MANIFEST).written_at())
        if run.config.keep_runs and (pruned := prune(run.term, run.config.keep_runs)):
            say(f"Pruned {', '.join(pruned)}")
    except (StoreError, DamagedError, FileNotFoundError) as error:
        say(f"Could not tidy the store. {error}")


def _find_duplicate(term: Term, runs: RunListing, identity: Identity, pointer: Pointer) -> Manifest | None:
    """The published run with this fingerprint: the champion, or else the latest.

    A damaged one does not count, and so is made again.
    """
    same = [manifest for manifest in runs.manifests if manifest["fingerprint"] == identity.fingerprint]
    if not same:
        return None
    found = same[-1]
    if not found["promotion"]["promote"]:
        found = next((manifest for manifest in same if _is_champion(manifest, pointer)), found)
    if damage := run_damage(term, found["run_id"]):
        say(f"Run {found['run_id']} had these inputs, and is damaged: {damage}")
        return None
    return found


def _is_judged_again(duplicate: Manifest, pointer: Pointer, runs: RunListing) -> bool:
    """Whether the same inputs could now end otherwise: against another champion, or with the cause gone."""
    decision = duplicate["promotion"]
    if _is_champion(duplicate, pointer) or undone_reason(duplicate["fingerprint"], pointer, runs.manifests):
        return False
    moves_since = [move for move in pointer.moves if move.number > decision["after_move"]]
    was_champion = any(move.run_id == duplicate["run_id"] for move in moves_since)
    if decision["promote"] and not was_champion and any(move.action != "nightly" for move in moves_since):
        return False  # it died before its promotion, and a person has chosen since
    return bool(moves_since or decision.get("details", {}).get(MAY_PASS))


def _has_dialogues_to_retry(manifest: Manifest, pointer: Pointer) -> bool:
    """The champion's are tried again, and a refused run's. Any other's could undo a rollback."""
    failed = manifest["dialogues"] and manifest["dialogues"]["failed"]
    return bool(failed and (_is_champion(manifest, pointer) or not manifest["promotion"]["promote"]))


def _is_champion(manifest: Manifest, pointer: Pointer) -> bool:
    return pointer.champion is not None and pointer.champion.run_id == manifest["run_id"]


def _say_damage(pointer: Pointer, runs: RunListing) -> None:
    for file in pointer.ignored:
        say(f"Ignoring {file}, which is no move of the champion.")
    for run_id, damage in runs.damaged.items():
        say(f"Run {run_id} is damaged: {damage}")
