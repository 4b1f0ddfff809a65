"""Finding a student in one term's folder, and erasing them from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from raykt.errors import DamagedError
from raykt.forget.inputs import InInputs
from raykt.forget.mentions import TEXT_SUFFIXES, may_be_plain, without_mentions
from raykt.forget.run_files import STUDENTS, erase_from_history, erase_hash, lists_hash
from raykt.forget.tables import keep_rows, names_student, own_attempt_ids, read_ids, rows_of
from raykt.schema import Flags
from raykt.store import (
    HISTORY_ATTEMPTS,
    START_FILE,
    File,
    Location,
    Term,
    finish_history_change,
    finish_model_change,
    list_runs,
    read_pointer,
)


@dataclass
class Traces:
    """Where the student is in a term's folder."""

    term: Term
    inputs: InInputs
    tables: list[File] = field(default_factory=list)  # with the id in `student_id`
    hash_lists: list[File] = field(default_factory=list)
    by_attempt: list[File] = field(default_factory=list)  # every table that has attempts and no students
    student_attempts: list[pa.Array] = field(default_factory=list)
    is_mentioned: bool = False  # in a manifest or a move, by an id that can be nothing else
    damage: dict[str, str] = field(default_factory=dict)  # by file, for those that could not be searched

    @property
    def has_student(self) -> bool:
        return bool(self.tables or self.hash_lists or self.is_mentioned or self.inputs.has_student)

    @contextmanager
    def noting_damage(self, file: Location) -> Iterator[None]:
        try:
            yield
        except DamagedError as error:
            self.damage[file.uri] = str(error)
        except FileNotFoundError:  # pruned meanwhile
            pass


def find_traces(term: Term, student: str, inputs: InInputs) -> Traces:
    """It also finishes any change to a run that an earlier erasure was killed in."""
    traces = Traces(term, inputs, student_attempts=list(inputs.student_attempts))
    for run_folder in term.runs.children():
        with traces.noting_damage(run_folder / HISTORY_ATTEMPTS):
            finish_history_change(run_folder)
        finish_model_change(run_folder / "models")
    for file in term.folder.files():
        with traces.noting_damage(file):
            if file.name == STUDENTS and lists_hash(file, student):
                traces.hash_lists.append(file)
            elif file.name.endswith(".json") and _is_text(term, file) and not may_be_plain(student):
                traces.is_mentioned |= without_mentions(file, student, term.input) is not None
            elif file.name.endswith(".parquet"):
                ids = read_ids(file)
                if ids.column_names == ["attempt_id"]:
                    traces.by_attempt.append(file)
                elif names_student(ids, student):
                    traces.tables.append(file)
                    if "attempt_id" in ids.column_names:
                        traces.student_attempts.append(own_attempt_ids(ids, rows_of(ids, student)))
    return traces


def delete_unfinished(term: Term) -> list[str]:
    """Saved trials and unpublished runs, which cannot be searched. Returns the folders that went."""
    # Where the last move is lost, a folder with no manifest may be the champion's. It is edited as a run.
    run_ids = [] if read_pointer(term).lost_move else list_runs(term).unpublished
    folders = [folder for folder in [*(term.runs / each for each in run_ids), term.work] if folder.files()]
    for folder in folders:
        (folder / START_FILE).delete()  # first: without it, a run that is still going cannot publish
        folder.delete()
    return [folder.uri for folder in folders]


def erase_rows(traces: Traces, student: str) -> list[str]:
    """Returns the files that changed. Those that say whose an attempt is go last, so a rerun still knows."""
    changed = []
    for file in traces.by_attempt:
        with traces.noting_damage(file):
            if len(erased := _attempts_to_erase(file, traces, student)):
                keep_rows(file, partial(_has_other_attempt, erased))
                changed.append(file.uri)
    for file in traces.tables:
        with traces.noting_damage(file):
            if file.uri.endswith(f"/{HISTORY_ATTEMPTS}"):
                erase_from_history(Location(file.uri.removesuffix(f"/{HISTORY_ATTEMPTS}")), student)
            elif file.exists():
                keep_rows(file, lambda table: ~rows_of(table, student))
            changed.append(file.uri)
    for file in traces.hash_lists:
        with traces.noting_damage(file):
            erase_hash(Location(file.uri.removesuffix(f"/{STUDENTS}")), student)
            changed.append(file.uri)
    return changed


def erase_mentions(term: Term, student: str) -> list[str]:
    """Returns the files that changed."""
    changed = []
    for file in term.folder.files():
        if _is_text(term, file) and (content := without_mentions(file, student, term.input)) is not None:
            file.write(content)
            changed.append(file.uri)
    return changed


def _is_text(term: Term, file: File) -> bool:
    """A model's JSON describes items and skills, and never a student."""
    return file.name.endswith(TEXT_SUFFIXES) and "/models/" not in file.uri.removeprefix(term.folder.uri)


def _attempts_to_erase(file: File, traces: Traces, student: str) -> pa.Array:
    """The student's. If their rows have left the inputs, also any that is not known to be someone else's."""
    held = pc.unique(read_ids(file)["attempt_id"].cast(pa.string()))
    unclaimed = held.slice(0, 0)
    if not traces.inputs.has_student and (traces.has_student or traces.inputs.other_attempts):
        unclaimed = held
        for others in _others_attempts(traces, student):
            unclaimed = unclaimed.filter(pc.invert(pc.is_in(unclaimed, others)))
            if not len(unclaimed):
                break
    erased = pa.concat_arrays([unclaimed, *traces.student_attempts])
    return held.filter(pc.is_in(held, erased))


def _others_attempts(traces: Traces, student: str) -> Iterator[pa.Array]:
    yield from traces.inputs.other_attempts
    for file in traces.term.runs.files():
        if file.name.endswith(".parquet") and file.uri not in traces.damage:
            ids = read_ids(file)
            if {"student_id", "attempt_id"} <= set(ids.column_names):
                yield own_attempt_ids(ids, ~rows_of(ids, student))


def _has_other_attempt(erased: pa.Array, table: pa.Table) -> Flags:
    return ~pc.is_in(table["attempt_id"].cast(pa.string()), erased).to_numpy()
