"""Any file as named columns, read in batches."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from raykt.ingest.files.delimited import read_blocks
from raykt.ingest.files.frame import Frame
from raykt.ingest.files.header import find_header
from raykt.ingest.files.records import Records, json_records
from raykt.ingest.files.source import Reject, Source
from raykt.schema import Ints

Batches = Iterator[tuple[Ints, pa.Table]]  # each row's number in the file, and its cells

RECORDS_IN_BATCH = 4096


@dataclass(frozen=True)
class Sheet:
    source: Source
    header: list[str]  # a JSON file's grows, if reading meets keys that its first records lack
    batches: Callable[[list[str], Reject], Batches]  # takes the names of the columns to read
    delimiter: str = ""

    def filled_batches(self, wanted: list[str], reject: Reject) -> Batches:
        """The batches without their empty rows."""
        for rows, batch in self.batches(wanted, reject):
            if all(column.null_count for column in batch.columns):
                filled = np.any([column.is_valid().to_numpy() for column in batch.columns], axis=0)
                rows, batch = rows[filled], batch.filter(filled)
            yield rows, batch


def open_sheet(source: Source, is_known: Callable[[str], bool], parquet_rows: int) -> Sheet:
    if isinstance(source.file, Frame):
        return _frame(source, source.file.table, parquet_rows)
    if source.kind == "parquet":
        return _parquet(source, parquet_rows)
    if source.kind == "json":
        first = islice(json_records(source, lambda row, reason: None), 1000)
        keys = list(dict.fromkeys(key for _, record in first for key in record))
        return sheet_of(source, keys, lambda reject: json_records(source, reject))
    header = find_header(source, is_known)
    names = _numbered([cell.strip() for cell in header.cells])

    def batches(wanted: list[str], reject: Reject) -> Batches:
        return read_blocks(source, header, {name: names.index(name) for name in wanted}, reject)

    return Sheet(source, [name for name in names if name], batches, header.delimiter)


def sheet_of(source: Source, header: list[str], records: Callable[[Reject], Records]) -> Sheet:
    """The sheet whose rows are these records, with each value as text."""

    def batches(wanted: list[str], reject: Reject) -> Batches:
        stream = records(reject)
        while batch := list(islice(stream, RECORDS_IN_BATCH)):
            rows, values = zip(*batch, strict=True)
            header.extend(sorted(set().union(*values).difference(header)))
            yield (
                np.array(rows),
                pa.table({name: text_column([one.get(name) for one in values]) for name in wanted}),
            )

    return Sheet(source, header, batches)


def text_column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except (pa.ArrowException, UnicodeError):  # lists, booleans, or half of a surrogate pair
        texts = (
            one if isinstance(one, str | None) else json.dumps(one, ensure_ascii=False) for one in values
        )
        return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def _numbered(names: list[str]) -> list[str]:
    """`a`, `a#2`, … for a name that repeats."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(f"{name}#{seen[name]}" if name and seen[name] > 1 else name)
    return result


def _frame(source: Source, table: pa.Table, batch_rows: int) -> Sheet:
    def batches(wanted: list[str], reject: Reject) -> Batches:
        for first in range(0, len(table), batch_rows):
            batch = table.select(wanted).slice(first, batch_rows)
            yield np.arange(first + 1, first + 1 + len(batch)), batch

    return Sheet(source, table.column_names, batches)


def _parquet(source: Source, batch_rows: int) -> Sheet:
    import pyarrow.parquet as pq

    def batches(wanted: list[str], reject: Reject) -> Batches:
        with source.binary() as stream:
            row, reader = 1, pq.ParquetFile(stream, pre_buffer=False, buffer_size=2**20)
            for batch in reader.iter_batches(batch_rows, columns=wanted, use_threads=False):
                yield np.arange(row, row + len(batch)), pa.table(batch)
                row += len(batch)

    with source.binary() as stream:
        return Sheet(source, pq.ParquetFile(stream).schema_arrow.names, batches)
