"""Finding the header of delimited text."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from raykt.ingest.files.source import MB, Source

HEADER_WITHIN_LINES = 50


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
    candidates = [
        Header(row, line, mark, split_line(line, mark)) for row, line in numbered for mark in ",\t;|"
    ]

    def merit(header: Header) -> tuple[int, int, int]:
        return sum(map(is_known, set(header.cells))), -header.row, len(header.cells)

    return max(candidates, key=merit, default=Header(1, "", ",", []))


def split_line(line: str, delimiter: str) -> list[str]:
    line = line.rstrip("\n").lstrip("\ufeff")
    if '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
