"""Delimited text. Arrow parses each regular block; one with anything odd is read line by line."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from raykt.ingest.files.header import Header, split_line
from raykt.ingest.files.source import MB, TOO_LONG, Reject, Source, finish_line
from raykt.ingest.ledger import Reason
from raykt.schema import Ints

RAGGED = Reason(
    "not as many cells as the header has", "Close each quote, and quote any cell that holds the separator."
)

Block = tuple[Ints, pa.Table, int]  # the rows' line numbers, their cells, and the next line's number


def read_blocks(
    source: Source, header: Header, wanted: dict[str, int], reject: Reject
) -> Iterator[tuple[Ints, pa.Table]]:
    """Line numbers, and the cells at the `wanted` places as text. An empty cell is null."""
    with source.text() as text:
        for _ in range(header.row):
            text.readline()
        row = header.row + 1
        while block := text.read(MB):
            block += text.readline(source.line_limit)
            last = block.rfind("\n", 0, -1) + 1
            if len(block) - last > source.line_limit:
                reject(row + block.count("\n", 0, last), TOO_LONG)
                finish_line(text, block)
                block = block[:last] + "\n"
            if not block.endswith("\n"):
                block += "\n"
            block += _rest_of_quote(block, text)
            regular = _regular_block(block, row, header, wanted)
            rows, table, row = regular or _any_block(block, row, text, header, wanted, reject)
            yield rows, table


def _rest_of_quote(block: str, text: IO[str]) -> str:
    """The few more lines that close a cell which the block leaves open."""
    lines: list[str] = []
    quotes = block.count('"')
    while quotes % 2 and len(lines) < 100 and (line := text.readline(csv.field_size_limit())):
        lines.append(line)
        quotes += line.count('"')
    return "".join(lines)


def _regular_block(block: str, row: int, header: Header, wanted: dict[str, int]) -> Block | None:
    """None unless each row is as wide as the header, and quoted by the book."""
    if header.line in block or (f'{header.delimiter} "' in block and f"{header.delimiter} " in header.line):
        return None
    data = block.encode()
    if (table := _parse(data, header, wanted)) is None:
        return None
    lines, last_is_open = data.count(b"\n"), data.count(b'"', data.rfind(b"\n", 0, -1) + 1) % 2
    is_line_a_row = len(table) == lines and not last_is_open
    starts = np.arange(lines) if is_line_a_row else _row_starts(data, header.delimiter)
    return (row + starts, table, row + lines) if 0 < len(starts) == len(table) else None


def _parse(data: bytes, header: Header, wanted: dict[str, int]) -> pa.Table | None:
    names = [str(at) for at in range(len(header.cells))]
    try:
        return arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            arrow_csv.ParseOptions(delimiter=header.delimiter),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[at] for at in wanted.values()],
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        ).rename_columns(list(wanted))
    except pa.ArrowInvalid:
        return None


def _row_starts(data: bytes, delimiter: str) -> Ints:
    """The lines that begin outside quotes, or none if a quote is out of place."""
    chars = np.frombuffer(data, np.uint8)
    quotes, ends = np.flatnonzero(chars == ord('"')), np.flatnonzero(chars == ord("\n"))
    beside = np.append(chars[quotes[::2] - 1], chars.take(quotes[1::2] + 1, mode="clip")).tobytes()
    # Between tabs, quotes may be mere characters.
    if delimiter == "\t" or len(quotes) % 2 or beside.translate(None, f'{delimiter}"\n'.encode()):
        return np.empty(0, np.int64)
    return np.append(0, np.flatnonzero(np.searchsorted(quotes, ends) % 2 == 0)[:-1] + 1)


def _any_block(
    block: str, row: int, text: IO[str], header: Header, wanted: dict[str, int], reject: Reject
) -> Block:
    lines, rows, kept = deque(io.StringIO(block)), [], []
    needed = max(wanted.values()) + 1
    while lines:
        cells, span = _record(lines, text, header)
        if "".join(cells).strip() and cells != header.cells:  # joined files repeat their header
            if len(cells) < needed or "".join(cells[len(header.cells) :]).strip():
                reject(row, RAGGED)
            else:
                rows.append(row)
                kept.append(cells)
        row += span
    columns = {
        name: pa.array([cells[at] or None for cells in kept], pa.string()) for name, at in wanted.items()
    }
    return np.array(rows, np.int64), pa.table(columns), row


def _record(lines: deque[str], text: IO[str], header: Header) -> tuple[list[str], int]:
    """The next row's cells, and how many lines it takes. A stray quote never swallows other rows."""
    taken, mark, width = [lines.popleft()], header.delimiter, len(header.cells)
    if '"' not in taken[0]:
        return split_line(taken[0], mark), 1

    def feed() -> Iterator[str]:
        yield taken[0]
        while line := lines.popleft() if lines else text.readline(csv.field_size_limit()):
            taken.append(line)
            yield line

    def bare_rows() -> bool:  # DataShop quotes nothing, and its cells may begin with a quote
        return mark == "\t" and all(line.count(mark) == width - 1 for line in taken)

    with suppress(csv.Error):
        cells = next(csv.reader(feed(), delimiter=mark, skipinitialspace=True, strict=True))
        if (len(taken) == 1 and len(cells) >= width) or (len(cells) >= width and not bare_rows()):
            return cells, len(taken)
    while len(taken) > 1:
        lines.appendleft(taken.pop())
    return (taken[0].rstrip("\n").split(mark) if bare_rows() else split_line(taken[0], mark)), 1
