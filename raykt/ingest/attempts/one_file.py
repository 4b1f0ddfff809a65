"""One file of attempts to typed rows, in the file's order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from raykt.config.ingest import IngestConfig
from raykt.ingest.attempts import cells
from raykt.ingest.attempts.typed import Typing
from raykt.ingest.columns import key, known_keys
from raykt.ingest.files import TOO_DEEP, TOO_LONG, Source, open_sheet
from raykt.ingest.formats import MARKS, NAMES, SKIP, START_GIVEN, Derived, Layout, plan, recognise
from raykt.ingest.ledger import Ledger, Reason
from raykt.ingest.values import Column, as_text
from raykt.schema import Ints

_ENCODE_EVERY_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Reading:
    table: pa.Table  # raykt's columns, `row`, `start_known`, and `kept`: false for a row that is set aside
    about: dict[str, Any]
    given: pa.Table | None
    voided: set[str]


def read_file(source: Source, config: IngestConfig, ledger: Ledger, questions: bool) -> Reading | None:
    """None for a file with no rows."""
    known = known_keys([*NAMES.values(), *MARKS], config.columns)
    sheet = open_sheet(source, lambda name: key(name) in known, parquet_rows=2**18)
    if not sheet.header and source.kind == "json":
        next(sheet.batches([], source.refuse), None)
        return None
    header: list[str] = []
    while header != sheet.header:  # twice, if later JSON records bring new keys
        header = list(sheet.header)
        name, layout = recognise(sheet, config)
        columns = plan(layout, config, questions)
        raw, rows, given, rejected = _gather(layout, columns, questions)
    for row, reason in rejected:
        ledger.set_aside(source.file.uri, [row], reason)
    if not len(rows):
        return None
    for note in layout.notes:
        ledger.note(note)
    mapped = {
        target: " + ".join(one.sources)
        for target, one in columns.items()
        if target not in (SKIP, START_GIVEN)
    }
    table = Typing(layout, mapped, rows, config, ledger).table(raw, questions)
    used = {column for one in columns.values() for column in one.sources}
    unread = [*layout.unread, *(column for column in layout.sheet.header if column not in used)]
    about = {"name": source.file.uri, "format": name, "columns": mapped, "unread_columns": unread}
    return Reading(table, about, given, layout.voided)


def _gather(
    layout: Layout, columns: dict[str, Derived], keep_given: bool
) -> tuple[dict[str, Column], Ints, pa.Table | None, list[tuple[int, Reason]]]:
    """The cells of raykt's columns; their rows; the user's own columns; and the rows that were unreadable."""
    sheet, rejected = layout.sheet, []

    def reject(row: int, reason: Reason) -> None:
        if reason in (TOO_LONG, TOO_DEEP):
            sheet.source.refuse(row, reason)
        rejected.append((row, reason))

    needed = list(dict.fromkeys(name for one in columns.values() for name in one.sources))
    done: dict[str, list[pa.Array]] = {target: [] for target in columns}
    waiting: list[pa.Table] = []
    all_rows: list[Ints] = [np.empty(0, np.int32)]
    given, waiting_bytes = [], 0

    def encode() -> None:  # labels repeat, so a long file's are never all held as text
        table = pa.concat_tables(waiting)
        waiting.clear()
        for target, one in columns.items():
            column = table[one.sources[0]]
            if one.compute:
                column = one.compute(*(as_text(table[name]) for name in one.sources))
            if cells.is_label(target) or target == SKIP:
                # As one chunk, or each chunk's copy of the dictionary would be hashed again later.
                column = pa.chunked_array([as_text(column).combine_chunks().dictionary_encode()])
            elif pa.types.is_dictionary(column.type) or pa.types.is_nested(column.type):
                column = as_text(column)
            done[target] += column.chunks

    for rows, batch in sheet.filled_batches(list(sheet.header) if keep_given else needed, reject):
        all_rows.append(rows.astype(np.int32))
        given += [batch] * keep_given
        waiting.append(batch)
        if (waiting_bytes := waiting_bytes + batch.nbytes) > _ENCODE_EVERY_BYTES:
            encode()
            waiting_bytes = 0
    if waiting:
        encode()
    raw = {target: pa.chunked_array(chunks) for target, chunks in done.items() if chunks}
    shown = (
        pa.concat_tables(given).select([name for name in given[0].column_names if name != SKIP])
        if given
        else None
    )
    return raw, np.concatenate(all_rows), shown, rejected
