"""A term's champion pointer: a log of numbered moves, whose last entry names the champion.

A move is a write that succeeds only if its number is still free. So two writers cannot both move the
pointer from one state, on a folder or on S3, and a reader never sees half of a move.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Literal

from raykt.errors import InputError, RayktError
from raykt.store.location import Location, to_json
from raykt.store.runs import find_manifest, manifest_of
from raykt.store.term import Term

Action = Literal["nightly", "promote", "rollback"]


@dataclass(frozen=True)
class Move:
    number: int
    at: str
    action: Action
    run_id: str
    model: str
    reason: str
    back: int  # the move that a rollback returns to, or 0


def now() -> str:
    """Times in this form sort as text."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def champion(term: Term) -> Move | None:
    files = (term.folder / "champion").children()
    return Move(**files[-1].read_json()) if files else None


def moves(term: Term) -> list[Move]:
    with ThreadPoolExecutor(16) as pool:
        return [Move(**each) for each in pool.map(Location.read_json, (term.folder / "champion").children())]


def move(
    term: Term, after: int, action: Action, run_id: str, model: str, reason: str, back: int | None = None
) -> Move | None:
    """Move the pointer, unless it has moved since move number `after` (0 for none)."""
    new = Move(after + 1, now(), action, run_id, model, reason, after if back is None else back)
    return new if _file(term, new.number).create(to_json(asdict(new))) else None


def previous(term: Term, current: Move) -> Move | None:
    """Where a rollback goes: the last earlier champion that was not rolled back or pruned."""
    while current.back:
        current = Move(**_file(term, current.back).read_json())
        if find_manifest(term, current.run_id):
            return current
    return None


def promote(term: Term, run: str, model: str | None, reason: str) -> Move:
    current, manifest = champion(term), manifest_of(term, run)
    target = manifest["run_id"], model_of(manifest, model)
    if current and (current.run_id, current.model) == target:
        return current
    return _won(move(term, current.number if current else 0, "promote", *target, reason))


def rollback(term: Term, reason: str) -> Move:
    current = champion(term)
    target = previous(term, current) if current else None
    if current is None or target is None:
        raise InputError(
            f"Term {term.name} has no earlier champion. Name a run with `raykt promote` instead."
        )
    return _won(move(term, current.number, "rollback", target.run_id, target.model, reason, target.back))


def model_of(manifest: dict, name: str | None) -> str:
    """The model that a user named, or else the one that the run chose."""
    if name is not None and name not in manifest["models"]:
        raise InputError(
            f"Run {manifest['run_id']} has no model {name}. It has {', '.join(manifest['models'])}."
        )
    return name or manifest["chosen"]


def _won(new: Move | None) -> Move:
    if new is None:
        raise RayktError(
            "The champion has just changed, so nothing was moved. Look at `raykt runs`, then retry."
        )
    return new


def _file(term: Term, number: int) -> Location:
    return term.folder / "champion" / f"{number:08d}.json"
