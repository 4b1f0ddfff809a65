"""Which of a file's columns is which of raykt's."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from raykt.errors import InputError
from raykt.store import File

Names = Mapping[str, str]  # for each of raykt's columns, the names that it goes by, best first


@lru_cache(1024)
def key(name: str) -> str:
    """What `User ID`, `userId` and `user_id` have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def find(header: Iterable[str], names: str) -> str | None:
    """The column that goes by the first of these names."""
    by_key = {key(column): column for column in reversed(list(header))}
    found = (name if name in header else by_key.get(key(name)) for name in names.split())
    return next(filter(None, found), None)


def match(header: Sequence[str], names: Names) -> dict[str, str]:
    return {target: column for target, usual in names.items() if (column := find(header, usual))}


def known_keys(names: Iterable[str], chosen: Mapping[str, str | None]) -> set[str]:
    return {key(name) for name in " ".join(names).split()} | {key(name) for name in chosen.values() if name}


def choose(found: dict[str, str], header: Sequence[str], chosen: Mapping[str, str | None]) -> dict[str, str]:
    """The user's mapping laid over what was `found`. A column that it places is not guessed again."""
    placed = {
        target: column
        for target, name in chosen.items()
        if name and (column := name if name in header else find(header, key(name)))
    }
    unread = {target for target, name in chosen.items() if not name}
    guessed = {
        target: column
        for target, column in found.items()
        if target not in unread and (column not in placed.values() or key(column) == key(target))
    }
    return guessed | placed


def require(
    file: File, columns: Mapping[str, object], needed: Iterable[str], setting: str, has: str = ""
) -> None:
    if missing := [name for name in needed if name not in columns]:
        raise InputError(
            f"{file} has no {' or '.join(f'`{name}`' for name in missing)} column{has}. Add it, or name the "
            f"column that holds it, as in --set {setting}.{missing[0]}=NAME."
        )


def require_once(file: File, header: Sequence[str], column: str) -> None:
    """A sheet numbers a name that repeats."""
    if f"{column}#2" in header:
        raise InputError(f"{file} has two columns named `{column}`. Remove or rename one.")
