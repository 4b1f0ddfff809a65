"""Which files a run reads."""

from dataclasses import dataclass

from raykt.config import Config
from raykt.errors import InputError, TooLittleDataError
from raykt.store import File, Location, Term, input_files


@dataclass(frozen=True)
class Inputs:
    attempts: list[File]
    dialogues: list[File]


def find_inputs(config: Config) -> Inputs:
    """The named files, or else the term's. Only the term's dialogues may be absent."""
    folder = Term(Location.of(config.store), config.term).input if config.term is not None else None
    if config.attempts is not None:
        attempts = _named(config.attempts, "attempts")
    elif folder is None:
        raise InputError("There is nothing to read. Name a term with --term, or a file with --attempts.")
    elif not (attempts := input_files(folder / "attempts")):
        raise TooLittleDataError(
            f"Term {config.term} has no attempts: there is no data file under {folder / 'attempts'}/. "
            "Check --term and --store, or name the files with --attempts."
        )
    if config.dialogues is not None:
        return Inputs(attempts, _named(config.dialogues, "dialogues"))
    return Inputs(attempts, input_files(folder / "dialogues") if folder else [])


def _named(uri: str, kind: str) -> list[File]:
    if not uri.strip():  # an unset shell variable would otherwise mean the whole working folder
        raise InputError(f"--{kind} is blank. Give a file, a folder or an s3:// prefix.")
    location = Location.of(uri)
    if files := input_files(location):
        return files
    if not location.exists():
        raise InputError(f"{location} does not exist. Check the path after --{kind}.")
    kind_of_error = TooLittleDataError if kind == "attempts" else InputError
    raise kind_of_error(f"{location} holds no data file. Check the path after --{kind}.")
