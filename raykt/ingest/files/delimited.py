"""Delimited text. Arrow parses each block of plain lines; a block with anything odd is read line by line."""

import csv
import io
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from raykt.ingest.files.source import MB, TOO_LONG, Reject, Source, finish_line
from raykt.ingest.ledger import Reason
from raykt.schema import Ints

HEADER_WITHIN_LINES = 50
RAGGED = Reason(
    "not as many cells as the header has", "Close each quote, and quote any cell that holds the separator."
)


@dataclass(frozen=True)
class Header:
    row: int
    line: str
    delimiter: str
    cells: list[str]


def find_header(source: Source, is_known: Callable[[str], bool]) -> Header:
    """The line and delimiter that give the most known column names, so titles above a table do no harm."""
    csv.field_size_limit(max(csv.field_size_limit(), source.line_limit))
    with source.text() as text:
        lines = text.read(MB).split("\n")
    if len(lines) == 1:
        next(source.lines(source.refuse), None)
    numbered = islice(((row, line) for row, line in enumerate(lines, 1) if line.strip()), HEADER_WITHIN_LINES)
    candidates = [Header(row, line, mark, _split(line, mark)) for row, line in numbered for mark in ",\t;|"]

    def merit(header: Header) -> tuple[int, int, int]:
        return sum(map(is_known, set(header.cells))), -header.row, len(header.cells)

    return max(candidates, key=merit, default=Header(1, "", ",", []))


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
            overlong = len(block) - last > source.line_limit
            if overlong:
                reject(row + block.count("\n", 0, last), TOO_LONG)
                finish_line(text, block)
                block = block[:last] + "\n"
            table = None if block.count('"', last) % 2 else _plain_block(block, header, wanted)
            if table is not None:
                yield np.arange(row, row + len(table)), table
                row += len(table)
                continue
            lines, rows, kept = deque(io.StringIO(block)), [], []
            needed = max(wanted.values(), default=0) + 1
            while lines:
                cells, span = _record(lines, text, header)
                if "".join(cells).strip() and cells != header.cells:  # joined files repeat their header
                    if len(cells) < needed or "".join(cells[len(header.cells) :]).strip():
                        reject(row, RAGGED)
                    else:
                        rows.append(row)
                        kept.append(cells)
                row += span
            columns = {name: [cells[at] or None for cells in kept] for name, at in wanted.items()}
            yield np.array(rows, np.int64), pa.table(columns, pa.schema(dict.fromkeys(wanted, pa.string())))


def _plain_block(block: str, header: Header, wanted: dict[str, int]) -> pa.Table | None:
    """The block as a table, if each of its lines is one whole row."""
    if header.line in block or f'{header.delimiter} "' in block:
        return None
    data, names = block.encode(), [str(at) for at in range(len(header.cells))]
    try:
        table = arrow_csv.read_csv(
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
        )
    except pa.ArrowInvalid:
        return None
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    return table.rename_columns(list(wanted)) if len(table) == lines else None


def _record(lines: deque[str], text: IO[str], header: Header) -> tuple[list[str], int]:
    """The next row's cells, and how many lines it takes. A stray quote never swallows other rows."""
    taken, mark, width = [lines.popleft()], header.delimiter, len(header.cells)
    if '"' not in taken[0]:
        return _split(taken[0], mark), 1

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
    return (taken[0].rstrip("\n").split(mark) if bare_rows() else _split(taken[0], mark)), 1


def _split(line: str, delimiter: str) -> list[str]:
    line = line.rstrip("\n").lstrip("\ufeff")
    if '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
