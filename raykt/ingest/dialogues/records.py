"""Files that hold a whole dialogue in each record."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError
from raykt.ingest.columns import choose, match
from raykt.ingest.files import Reject, Sheet, json_batches, text_column
from raykt.ingest.times import times
from raykt.ingest.values import Column, Unclear, as_text
from raykt.schema import Flags, Floats, Ints

NAMES = {
    "attempt_id": "attempt_id interaction_id response_id order_id problem_log_id transaction_id",
    "messages": "messages turns conversation conversations dialogue dialog",
    "ended_at": "ended_at end_time",
}


@dataclass(frozen=True, repr=False)
class Record:
    """A dialogue as its file has it, still unchecked."""

    row: int
    attempt_id: Any
    messages: Any
    ended_at: float  # NaN for none
    bad_time: bool


def whole_records(
    sheet: Sheet, columns: dict[str, str], config: IngestConfig, reject: Reject
) -> Iterator[Record]:
    for rows, ids, messages, moments in _batches(sheet, columns, config, reject):
        seconds, unreadable = ends(sheet, moments, rows, config)
        yield from map(Record, rows.tolist(), ids, messages, seconds.tolist(), unreadable.tolist())


def ends(sheet: Sheet, moments: Column, rows: Ints, config: IngestConfig) -> tuple[Floats, Flags]:
    try:
        return times(moments, config)
    except Unclear as error:
        raise InputError(f"{sheet.source.file}, row {rows[error.at]}: {error}.") from None


def _batches(
    sheet: Sheet, columns: dict[str, str], config: IngestConfig, reject: Reject
) -> Iterator[tuple[Ints, list[Any], list[Any], Column]]:
    if sheet.source.kind != "json":
        for rows, batch in sheet.filled_batches(list(dict.fromkeys(columns.values())), reject):
            moments = (
                batch[columns["ended_at"]]
                if "ended_at" in columns
                else pa.chunked_array([pa.nulls(len(rows))])
            )
            yield (
                rows,
                as_text(batch[columns["attempt_id"]]).to_pylist(),
                batch[columns["messages"]].to_pylist(),
                moments,
            )
        return

    # Each record brings its own keys: `ended_at` may first appear deep in a file.
    fields_of = lru_cache(64)(lambda keys: choose(match(keys, NAMES), keys, config.dialogue_columns))
    for records in json_batches(sheet.source, reject):
        cells = [[one.get(fields_of(tuple(one)).get(name, "")) for name in NAMES] for _, one in records]
        ids, messages, moments = map(list, zip(*cells, strict=True))
        yield np.array([row for row, _ in records]), ids, messages, pa.chunked_array([text_column(moments)])
