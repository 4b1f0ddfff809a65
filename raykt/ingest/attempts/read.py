"""Files of attempts to the attempts table: read each, merge, order."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError, TooLittleDataError
from raykt.ingest.attempts.cells import NO_SKILL
from raykt.ingest.attempts.merge import merge, settle_splits
from raykt.ingest.attempts.one_file import Reading, read_file
from raykt.ingest.attempts.order import practice_order
from raykt.ingest.attempts.rows import AttemptRows
from raykt.ingest.attempts.stray_times import set_aside_stray_times
from raykt.ingest.attempts.table import build_table
from raykt.ingest.files import Source
from raykt.ingest.ledger import Ledger, few_of
from raykt.ingest.values import as_text
from raykt.schema import SKILL_SEPARATOR, TEXT, Ints, codes, is_synthetic
from raykt.store import File

LARGE_ROWS = 100_000


@dataclass(frozen=True)
class Attempts:
    table: pa.Table
    set_aside: pa.Table  # file, row, reason
    summary: dict[str, Any]
    problems: str  # the reasons for setting rows aside, each with its first places and its cure
    given: pa.Table | None = None  # with questions: the rows as the user gave them
    given_row: Ints | None = None  # and each one's row in `table`, or -1
    place: Callable[[int], str] | None = None  # and its file and row, in words


def read_attempts(files: Sequence[File], config: IngestConfig, *, questions: bool = False) -> Attempts:
    """With `questions`, a row with no `correct` is kept, as a question to answer."""
    ledger = Ledger()
    rows, about, given, voided = _read_files(files, config, ledger, questions)
    is_large = len(rows) > LARGE_ROWS

    def release() -> None:
        if is_large:  # numpy cannot use what Arrow has freed
            pa.default_memory_pool().release_unused()

    release()
    set_aside_stray_times(rows, ledger)
    target = merge(rows, voided, ledger)
    release()
    sound = int((target >= 0).sum())
    ledger.enforce(sound, config, "rows of attempts", few_of(sound + ledger.faults()))
    if not sound:
        kind_of_error = InputError if ledger.faults() else TooLittleDataError
        raise kind_of_error(
            f"There are no graded attempts in {_named(files)}. Set aside:\n{ledger.explain()}"
        )
    settle_splits(rows)
    _settle_starts_of_questions(rows)
    order = practice_order(rows)
    given_row, given_place = None, None
    if questions:
        place = np.full(len(rows) + 1, -1)
        place[order] = np.arange(len(order))
        given_row, given_place = place[target], rows.place
    table = build_table(rows, order, ledger)
    del rows, target, order
    release()
    if any("timestamp" in file["columns"] for file in about):
        _note_unknown_starts(table, ledger)
    counts = {} if questions else _counts(table, ledger)  # which describe a term
    summary = counts | ledger.counts() | {"files": about, "notes": ledger.notes}
    return Attempts(table, ledger.table(), summary, ledger.explain(), given, given_row, given_place)


def _read_files(
    files: Sequence[File], config: IngestConfig, ledger: Ledger, questions: bool
) -> tuple[AttemptRows, list[dict[str, Any]], pa.Table | None, set[str]]:
    sizes = Counter(file.size for file in files)
    readings: list[Reading] = []
    by_digest: dict[bytes, Reading] = {}
    for file in sorted(files, key=_natural):
        source = Source.of(file, config)
        digest = _digest(source) if sizes[file.size] > 1 and not questions else file.uri.encode()
        if first := by_digest.get(digest):
            ledger.merged["repeated row"] += len(first.table)
            ledger.note(f"{file} is a copy of {first.about['name']}, and counts once.")
        elif source.kind != "empty" and (reading := read_file(source, config, ledger, questions)):
            readings.append(by_digest.setdefault(digest, reading))
        else:
            ledger.note(f"{file} has no rows.")
    if not readings:
        ledger.enforce(0, config, "rows of attempts", 0)
        raise TooLittleDataError(f"There are no attempts in {_named(files)}: it is empty. Export it again.")
    about = [reading.about for reading in readings]
    mapped = {target for one in about for target in one["columns"]}
    for target, name in config.columns.items():
        if name and target not in mapped and not questions:
            raise InputError(f"ingest.columns.{target}: there is no column `{name}` in {_named(files)}.")
    given = _stacked([reading.given for reading in readings]) if questions else None
    voided = set().union(*(reading.voided for reading in readings))
    tables = [reading.table for reading in readings]
    readings.clear()
    by_digest.clear()
    reading = first = None
    return AttemptRows.of(tables, [one["name"] for one in about]), about, given, voided


def _settle_starts_of_questions(rows: AttemptRows) -> None:
    """A file of questions alone has no ends to be judged by, so it is read as the attempts are."""
    questions = rows.questions()
    attempts = rows.kept & ~questions
    if questions.any() and rows.start_known[attempts].any():
        has_attempts = np.bincount(rows.file[attempts], minlength=len(rows.files)) > 0
        rows.start_known |= questions & rows.has("timestamp") & ~has_attempts[rows.file]


def _natural(file: File) -> tuple[list[Any], str]:
    """`part-9` comes before `part-10`."""
    return [
        int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d+)", file.uri))
    ], file.uri


def _digest(source: Source) -> bytes:
    with source.binary() as stream:
        return hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]


def _named(files: Sequence[File]) -> str:
    return f"{files[0]}" + (f" and the {len(files) - 1:,} other files" if len(files) > 1 else "")


def _stacked(tables: list[pa.Table]) -> pa.Table:
    """One table of several, with text for any column whose type differs between them."""
    kinds = Counter(
        name for name, _ in {(field.name, field.type) for table in tables for field in table.schema}
    )
    alike = [
        pa.table(
            {name: as_text(table[name]) if kinds[name] > 1 else table[name] for name in table.column_names}
        )
        for table in tables
    ]
    return pa.concat_tables(alike, promote_options="default")


def _counts(table: pa.Table, ledger: Ledger) -> dict[str, int]:
    skill, sets = codes(table["skill_id"])
    if unskilled := int((skill == pc.index(sets, NO_SKILL).as_py()).sum()):
        ledger.note(f"{unskilled:,} attempts name no skill. They are kept, under the skill `{NO_SKILL}`.")
    skills = sorted(pc.unique(pc.split_pattern(sets, SKILL_SEPARATOR).flatten()).to_pylist())
    _note_spellings(table, skills, ledger)
    if is_synthetic(table):
        ledger.note("The attempts are marked as synthetic.")
    if "timestamp" not in table.column_names:
        ledger.note("There are no timestamps, so attempts are in the order of `order`, or else of the rows.")
    elif untimed := table["timestamp"].null_count:
        ledger.note(f"{untimed:,} attempts have no timestamp. Each follows the student's row before it.")
    return {
        "attempts": len(table),
        "students": len(table["student_id"].chunk(0).dictionary),
        "correct": pc.sum(table["correct"], min_count=0).as_py(),
        "skills": len(skills),
        "items": len(table["item_id"].chunk(0).dictionary) if "item_id" in table.column_names else 0,
        "rows": len(table) + ledger.merged.total() + ledger.total(),
    }


def _note_unknown_starts(table: pa.Table, ledger: Ledger) -> None:
    if "timestamp" not in table.column_names:
        return
    unknown = pc.and_(table["timestamp"].is_valid(), table["correct"].is_valid())
    if "start_known" in table.column_names:
        unknown = pc.and_not(unknown, table["start_known"])
    if count := pc.sum(unknown).as_py():
        ledger.note(
            f"The times of {count:,} attempts are not known to be their starts, so a short gap before such "
            "an attempt is hidden from its prediction. If `timestamp` is when the student first saw the "
            "item, set ingest.timestamp_is_start=true."
        )


def _note_spellings(table: pa.Table, skills: list[str], ledger: Ledger) -> None:
    """Labels are taken as written, so say where that may not be what was meant."""
    first: dict[str, str] = {}
    for skill in skills:
        if (
            other := first.setdefault(unicodedata.normalize("NFKC", skill).casefold().rstrip("."), skill)
        ) != skill:
            ledger.note(f"Skills spelled almost alike, such as `{other}` and `{skill}`, count as different.")
            break
    for name in table.column_names:
        if table[name].type == TEXT and pc.any(pc.match_substring(codes(table[name])[1], "\ufffd")).as_py():
            ledger.note(f"Some characters in `{name}` could not be decoded. Set ingest.encoding.")
