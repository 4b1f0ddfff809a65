"""What in the pointer's history keeps a run from being promoted, however good it is. No clock is read."""

from typing import TYPE_CHECKING

from raykt.store import Manifest, Move, Pointer, has_fingerprint

if TYPE_CHECKING:
    from raykt.publish.lifecycle import PipelineRun

MAY_PASS = "may_pass"  # in a refusal's details: its cause is not in the inputs, so a rerun is judged again


def overtaken_reason(run: "PipelineRun", pointer: Pointer, published: list[Manifest]) -> str | None:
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


def undone_reason(fingerprint: str, pointer: Pointer, published: list[Manifest]) -> str | None:
    """A run with this fingerprint was the champion, and a person has since gone back to an older one."""
    own = [move for move in pointer.moves if has_fingerprint(move.run_id, fingerprint)]
    if not own:
        return None
    later = [move for move in pointer.moves if move.number > own[-1].number]
    for move in later:
        left_this_run = move.action == "rollback" and move is later[0]
        if left_this_run or (move.action == "promote" and _is_older(move, own[-1], pointer, published)):
            return f"It repeats run {own[-1].run_id}, and `raykt {move.action}` has since chosen another."
    return None


def _is_older(chosen: Move, left: Move, pointer: Pointer, published: list[Manifest]) -> bool:
    """Whether one move's run began before another's. To promote a newer run is to go on, not back."""
    order = {each["run_id"]: place for place, each in enumerate(published)}
    if chosen.run_id in order and left.run_id in order:
        return order[chosen.run_id] < order[left.run_id]
    return any(move.run_id == chosen.run_id and move.number < left.number for move in pointer.moves)
