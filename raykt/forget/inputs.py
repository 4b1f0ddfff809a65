"""What a term's inputs hold now, of the student and of everyone else. They are only read."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from raykt.config import Config
from raykt.config.ingest import IngestConfig
from raykt.errors import RayktError, TooLittleDataError
from raykt.extract import dialogue_keys
from raykt.forget.tables import own_attempt_ids, rows_of
from raykt.ingest import Inputs, read_attempts
from raykt.store import File, Location, Manifest, Term, input_files, manifests

KINDS = "attempts", "dialogues"


@dataclass
class InInputs:
    has_student: bool = False
    fault: str | None = None  # why some could not be read
    student_attempts: list[pa.Array] = field(default_factory=list)  # ids
    other_attempts: list[pa.Array] = field(default_factory=list)
    student_dialogues: list[np.ndarray] = field(default_factory=list)  # keys of the cache
    other_dialogues: list[np.ndarray] = field(default_factory=list)


def search_inputs(term: Term, student: str, config: Config) -> InInputs:
    """They are read as the term's last run read them, and as `config` says if it is for this term."""
    runs = [run for run in manifests(term) if not run.get("carried")]
    readings = [_as_in_run(term, runs[-1])] if runs else []
    names_files = config.term == term.name and (config.attempts or config.dialogues)
    has_settings = config.term in (None, term.name) and config.ingest != IngestConfig()
    if names_files or has_settings or not runs:
        files = (_files(term, kind, getattr(config, kind) if names_files else None) for kind in KINDS)
        readings += [each for each in [(Inputs(*files), config.ingest)] if each not in readings]

    found, faults = InInputs(), dict[tuple[str, ...], str | None]()
    for inputs, settings in readings:
        uris = tuple(file.uri for file in inputs.attempts + inputs.dialogues)
        try:
            with suppress(TooLittleDataError):
                _search(inputs, settings, student, found)
            faults[uris] = None
        except RayktError as error:
            faults.setdefault(uris, str(error))  # it is enough that one reading of the same files works
    found.fault = next(filter(None, faults.values()), None)
    return found


def _search(inputs: Inputs, settings: IngestConfig, student: str, found: InInputs) -> None:
    if not inputs.attempts:
        return
    attempts = read_attempts(inputs.attempts, settings).table
    rows = rows_of(attempts, student)
    found.has_student |= bool(rows.any())
    found.student_attempts.append(own_attempt_ids(attempts, rows))
    found.other_attempts.append(own_attempt_ids(attempts, ~rows))
    own_keys, other_keys = dialogue_keys(inputs.dialogues, attempts, settings, rows)
    found.student_dialogues.append(own_keys)
    found.other_dialogues.append(other_keys)


def _as_in_run(term: Term, run: Manifest) -> tuple[Inputs, IngestConfig]:
    def files(kind: str) -> list[File]:
        # A relative path in its config may have meant another working folder.
        listed = (file for each in run["inputs"][kind] for file in Location(each["uri"]).files())
        named = run["config"][kind]
        return _files(term, kind, named) or (list(listed) if named else [])

    return Inputs(*map(files, KINDS)), IngestConfig.model_validate(run["config"]["ingest"])


def _files(term: Term, kind: str, named: str | None) -> list[File]:
    return input_files(Location.of(named) if named else term.input / kind)
