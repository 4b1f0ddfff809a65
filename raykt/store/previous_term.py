"""The term that another follows."""

from dataclasses import dataclass

from raykt.errors import InputError
from raykt.store.champions import champion, manifest_of
from raykt.store.location import Location
from raykt.store.manifest import Manifest
from raykt.store.term import Term


@dataclass(frozen=True)
class PreviousTerm:
    """Its champion."""

    term: Term
    manifest: Manifest
    model: str

    @property
    def folder(self) -> Location:
        return self.term.runs / self.manifest["run_id"]

    @property
    def named(self) -> dict[str, str]:
        return {"term": self.term.name, "run_id": self.manifest["run_id"]}


def previous_term(term: Term, after: str | None) -> PreviousTerm | None:
    if after is None:
        return None
    if after == term.name:
        raise InputError(f"Term {after} cannot follow itself. Give --after the name of the term before it.")
    earlier = Term(term.store, after)
    move = champion(earlier)
    if move is None:
        raise InputError(
            f"--after {after}: that term has no champion in {term.store}. Check the name and --store."
        )
    manifest = manifest_of(earlier, move.run_id)
    if manifest["format"] == 2:
        raise InputError(
            f"--after {after}: its champion is of an earlier release, which kept no histories to carry over. "
            f"Run `raykt pipeline --term {after}` once more, and see that it is promoted."
        )
    return PreviousTerm(earlier, manifest, move.model)
