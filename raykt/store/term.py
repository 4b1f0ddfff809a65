"""Where a term's things lie in the store, and the store's format version."""

import re
from dataclasses import dataclass

from pydantic import BaseModel, StrictInt

from raykt.console import say
from raykt.errors import InputError, StoreError
from raykt.store.location import Location, to_json

FORMAT = 3


class _StatedFormat(BaseModel):
    format: StrictInt


@dataclass(frozen=True)
class Term:
    store: Location
    name: str

    def __post_init__(self) -> None:
        if not self.is_name(self.name):
            raise InputError(
                f"{self.name!r} cannot name a term. Use up to 80 letters, digits, spaces, dots, dashes and "
                "underscores, with a letter or digit at each end, such as 2024F."
            )

    @staticmethod
    def is_name(text: str) -> bool:
        return bool(re.fullmatch(r"\w([\w .-]{0,78}\w)?", text))

    @classmethod
    def of(cls, store: str, name: str | None) -> "Term":
        """The term that a user named, in a store that this version can read."""
        if name is None:
            raise InputError("Name the term, as in --term 2024F.")
        term = cls(Location.of(store), name)
        if _format_file_is_damaged(term.store):
            if not (term.store / "terms").exists():
                raise StoreError(
                    f"{term.store}/format.json is damaged, or is not raykt's. "
                    "Delete it if this is raykt's store, or else choose another --store."
                )
            # Each manifest has its own format, so nothing newer is misread.
            say(f"{term.store}/format.json is damaged. The next run that has work to do writes it again.")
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
    def current(self) -> Location:
        return self.folder / "current"

    @property
    def runs(self) -> Location:
        return self.folder / "runs"

    @property
    def nights(self) -> Location:
        return self.folder / "nights"

    @property
    def pointer(self) -> Location:
        return self.folder / "champion"

    @property
    def work(self) -> Location:
        return self.folder / "work"


def mark_format(store: Location) -> None:
    """Record the format. `Term.of` has refused a store whose file is another program's."""
    file, content = store / "format.json", to_json({"format": FORMAT})
    if not file.create(content) and _format_file_is_damaged(store):
        file.write(content)


def check_present(store: Location) -> None:
    """A folder that is removed or unmounted comes back, empty, at the next write."""
    if not (store / "format.json").exists():
        raise StoreError(f"The store {store} went away during the run. Restore it, and run again.")


def check_format(content: bytes, where: Location) -> None:
    """Refuses JSON of a newer format. Raises a ValueError if it states none."""
    stated = _StatedFormat.model_validate_json(content).format
    if stated > FORMAT:
        raise InputError(
            f"{where} has store format {stated}, and this raykt reads up to {FORMAT}. "
            "Upgrade raykt, or choose another --store."
        )


def _format_file_is_damaged(store: Location) -> bool:
    try:
        check_format((store / "format.json").read(), store)
    except FileNotFoundError:
        return False
    except ValueError:
        return True
    return False
