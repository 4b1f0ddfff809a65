"""A term's champion pointer: a log of numbered moves, whose last entry names the champion.

A move is a write that succeeds only if its number is still free. So two writers cannot both move the
pointer from one state, on a folder or on S3, and a reader never sees half of a move.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import TypeAdapter

from raykt.store.location import Location, to_json
from raykt.store.manifest import RUN_ID
from raykt.store.term import Term

Action = Literal["nightly", "promote", "rollback"]
_MOVE_NAME = re.compile(r"([0-9]{8}|[1-9][0-9]{8,})\.json")


@dataclass(frozen=True)
class Move:
    number: int
    at: str  # for people to read: only `number` orders moves
    action: Action
    run_id: str
    model: str
    reason: str
    back: int  # the move that a rollback returns to, or 0


@dataclass(frozen=True)
class Pointer:
    """What `champion/` held when it was read."""

    moves: list[Move]  # those that can be read, oldest first
    last_number: int  # the highest in any name, a move's or not, so that the next is free; 0 for none
    lost_move: Location | None  # a last move that cannot be read, which leaves the champion unknown
    ignored: list[Location]  # all else that is no move

    @property
    def champion(self) -> Move | None:
        return self.moves[-1] if self.moves and not self.lost_move else None


_MOVE = TypeAdapter(Move)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def read_pointer(term: Term) -> Pointer:
    entries = term.pointer.children()
    numbered = {int(name[1]): entry for entry in entries if (name := _MOVE_NAME.fullmatch(entry.name))}
    # A folder may have a move's name too.
    file_uris = {file.uri for file in term.pointer.files()}
    numbers = sorted(number for number, entry in numbered.items() if entry.uri in file_uris)
    files = [numbered[number] for number in numbers]
    with ThreadPoolExecutor(16) as pool:
        contents = dict(zip(numbers, pool.map(_read_move, files), strict=True))

    # A move under another number than its own is someone's copy.
    moves = [move for number, move in contents.items() if move and move.number == number]
    last_readable = moves[-1].number if moves else 0
    # raykt writes only the next number, so junk that follows no other number was never a move.
    lost = [
        numbered[number]
        for number, move in contents.items()
        if move is None and number > last_readable and (number == 1 or number - 1 in numbered)
    ]
    lost_move = lost[-1] if lost else None
    accounted_for = {lost_move, *(numbered[move.number] for move in moves)}
    ignored = [entry for entry in entries if entry not in accounted_for]
    return Pointer(moves, max(numbered, default=0), lost_move, ignored)


def moves(term: Term) -> list[Move]:
    return read_pointer(term).moves


def move_pointer(
    term: Term, seen: Pointer, action: Action, run_id: str, model: str, reason: str, back: int | None = None
) -> Move | None:
    """Add a move, unless the pointer has moved since it was `seen`."""
    if back is None:
        back = seen.moves[-1].number if seen.moves else 0
    new = Move(seen.last_number + 1, now(), action, run_id, model, reason, back)
    return new if (term.pointer / f"{new.number:08d}.json").create(to_json(asdict(new))) else None


def _read_move(file: Location) -> Move | None:
    try:
        move = _MOVE.validate_json(file.read(), strict=True)
    except (FileNotFoundError, ValueError):
        return None
    return move if RUN_ID.fullmatch(move.run_id) and 0 <= move.back < move.number else None
