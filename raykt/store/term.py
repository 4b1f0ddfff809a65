"""Where a term's things lie in the store, and the store's format version."""

import re
from dataclasses import dataclass

from raykt.errors import InputError, StoreError
from raykt.store.location import Location, to_json

FORMAT = 3


@dataclass(frozen=True)
class Term:
    store: Location
    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w([\w .-]{0,78}\w)?", self.name):
            raise InputError(
                f"{self.name!r} cannot name a term. Use up to 80 letters, digits, spaces, dots, dashes and "
                "underscores, with a letter or digit at each end, such as 2024F."
            )

    @classmethod
    def of(cls, store: str, name: str | None) -> "Term":
        """The term that a user named, in a store that this version can read."""
        if name is None:
            raise InputError("Name the term, as in --term 2024F.")
        term = cls(Location.of(store), name)
        try:
            check_format((term.store / "format.json").read_json(), term.store)
        except FileNotFoundError:
            pass
        except ValueError:
            raise StoreError(f"{term.store}/format.json is not raykt's. Choose another --store.") from None
        return term

    @property
    def input(self) -> Location:
        return self.store / "input" / self.name

    @property
    def folder(self) -> Location:
        return self.store / "terms" / self.name

    @property
    def features(self) -> Location:
        return self.folder / "features"

    @property
    def runs(self) -> Location:
        return self.folder / "runs"

    @property
    def work(self) -> Location:
        return self.folder / "work"


def mark_format(store: Location) -> None:
    """Record the format. As a run's first write, it also finds a store that cannot be written."""
    (store / "format.json").create(to_json({"format": FORMAT}))


def check_present(store: Location) -> None:
    """A folder that is removed or unmounted comes back, empty, at the next write."""
    if not (store / "format.json").exists():
        raise StoreError(f"The store {store} went away during the run. Restore it, and run again.")


def check_format(content: dict, where: Location) -> None:
    if content["format"] > FORMAT:
        raise InputError(
            f"{where} has store format {content['format']}, and this raykt reads up to {FORMAT}. "
            "Upgrade raykt, or choose another --store."
        )
