"""What in the pointer's history keeps a run from being promoted, however good it is. No clock is read."""

from raykt.publish.lifecycle import PipelineRun
from raykt.store import Manifest, Pointer, has_fingerprint


def overtaken_reason(run: PipelineRun, pointer: Pointer, published: list[Manifest]) -> str | None:
    """Since this run began, a person has moved the champion, or a run that began later has."""
    # Runs that begin at the same moment take the same number, and the first to be promoted stays.
    newer = {each["run_id"] for each in published if each.get("sequence", 0) >= run.sequence}
    for move in pointer.moves:
        if move.number <= run.last_move_at_start:
            continue
        if move.action != "nightly":
            return f"`raykt {move.action}` moved the champion after this run began."
        if move.run_id in newer:
            return f"A newer run, {move.run_id}, was promoted first."
    return None


def undone_reason(run: PipelineRun, pointer: Pointer) -> str | None:
    """This run repeats one that has been damaged or pruned, and that a person had moved away from."""
    fingerprint, champion = run.identity.fingerprint, pointer.champion
    if champion is None or champion.action == "nightly" or has_fingerprint(champion.run_id, fingerprint):
        return None
    for move in pointer.moves:
        if has_fingerprint(move.run_id, fingerprint):
            return f"It repeats run {move.run_id}, and `raykt {champion.action}` has since chosen another."
    return None
