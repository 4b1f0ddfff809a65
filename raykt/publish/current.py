"""`STORE/terms/TERM/current/`: the champion's tables, at an address that never changes.

Each file is replaced whole. No record is kept of what was copied: the files themselves are compared with the
champion's. So any command that may move the pointer also mends what a killed one left.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from raykt.console import say
from raykt.errors import DamagedError, RayktError, StoreError
from raykt.store import Location, Move, Term, find_manifest, read_pointer

if TYPE_CHECKING:
    from pyarrow.parquet import FileMetaData

MASTERY = "mastery.parquet"
TABLES = "items.parquet", "skills.parquet", MASTERY


@contextmanager
def keeping_current(term: Term) -> Iterator[None]:
    """Around a command that may move the pointer. One that is refused or fails still mends the tables."""
    try:
        yield
    except StoreError:
        raise
    except Exception:
        with suppress(RayktError):  # the command's own error is the one to hear
            update_current(term)
        raise
    update_current(term)


def update_current(term: Term) -> None:
    """A copy may land after that of a later champion. So the last to write looks again, and puts it right."""
    followed = None
    while (champion := read_pointer(term).champion) and champion != followed:
        for name in TABLES:
            try:
                _update_table(term, champion, name)
            except (DamagedError, FileNotFoundError) as error:
                say(f"Could not bring {term.current / name} up to date. {error}")
                _remove_unless_of_run(term.current / name, champion.run_id)
            except StoreError as error:
                raise StoreError(
                    f"Run {champion.run_id} is the champion, but {term.current} is not up to date. {error} "
                    f"Then `raykt promote {champion.run_id} --model {champion.model}` finishes the copy."
                ) from None
        followed = champion


def _update_table(term: Term, champion: Move, name: str) -> None:
    source, target = term.runs / champion.run_id / name, term.current / name
    manifest = find_manifest(term, champion.run_id)
    if manifest is None:
        raise DamagedError(f"Run {champion.run_id} has no manifest.")
    if manifest["format"] == 2 and name != MASTERY:  # it wrote no other table
        target.delete()
        return
    wanted, present = _footer(source), _footer(target)
    if wanted is None:
        raise DamagedError(f"{source} is missing, cut or altered.")
    # Format 2 kept no histories, so only its chosen model's `p` can be had.
    if name != MASTERY or champion.model == manifest["chosen"] or manifest["format"] == 2:
        if present is None or not present.equals(wanted):
            target.copy_from(source)
    elif present is None or not _is_of_model(present, champion) or present.num_rows != wanted.num_rows:
        _write_mastery_of_other_model(term, champion, target)


def _is_of_model(footer: "FileMetaData", champion: Move) -> bool:
    return (_label(footer, "run_id"), _label(footer, "model")) == (champion.run_id, champion.model)


def _write_mastery_of_other_model(term: Term, champion: Move, target: Location) -> None:
    """The run's own table has the `p` of the model that the run chose."""
    # These import torch, which a plain copy need not wait for.
    from raykt.mastery.service import served_mastery
    from raykt.predict import open_model

    say(f"Working out `p` with {champion.model}")
    target.write_blocks(served_mastery(term, open_model(term, champion.run_id, champion.model)))


def _remove_unless_of_run(file: Location, run_id: str) -> None:
    """No table is better than another run's."""
    footer = _footer(file)
    if footer is None or _label(footer, "run_id") != run_id:
        file.delete()


def _footer(file: Location) -> "FileMetaData | None":
    """It has the size and range of every column, and so tells two tables apart. None if it cannot be read."""
    import pyarrow.parquet as pq

    try:
        with file.open() as stream:
            try:
                return pq.read_metadata(stream)
            except (ValueError, OSError):  # no Parquet, or replaced on S3 while it was read
                return None
    except FileNotFoundError:
        return None


def _label(footer: "FileMetaData", key: str) -> str:
    return (footer.metadata or {}).get(key.encode(), b"").decode()
