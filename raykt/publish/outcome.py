"""How a run ended."""

from dataclasses import dataclass
from typing import Literal

from raykt.store import Location, Manifest, Move, Term, champion, move


@dataclass(frozen=True)
class Outcome:
    status: Literal["published", "unchanged"]
    folder: Location
    manifest: Manifest
    promoted: bool  # by this command
    reason: str
    champion: Move | None


def outcome(
    term: Term, manifest: Manifest, status: Literal["published", "unchanged"], promoted: bool, reason: str
) -> Outcome:
    return Outcome(status, term.runs / manifest["run_id"], manifest, promoted, reason, champion(term))


def unchanged(term: Term, twin: Manifest) -> Outcome:
    """The same run is published already. If it died just before its promotion, that is finished now."""
    decision, holder = twin["promotion"], champion(term)
    promoted = (
        decision["promote"]
        and decision["after_move"] == (holder.number if holder else 0)
        and bool(
            move(term, decision["after_move"], "nightly", twin["run_id"], twin["chosen"], decision["reason"])
        )
    )
    return outcome(term, twin, "unchanged", promoted, decision["reason"])


def awaits_scores(term: Term, twin: Manifest) -> bool:
    """Whether the champion lacks dialogues that failed. A new run must not undo a rollback."""
    holder = champion(term)
    failed = twin["dialogues"] and twin["dialogues"]["failed"]
    return bool(failed and holder and holder.run_id == twin["run_id"])
