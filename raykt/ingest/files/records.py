"""Streaming JSON objects, from JSON Lines or from a document that lists them.

Numbers stay text, so that an id keeps its digits. No parser's message is passed on: it may quote a dialogue.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from raykt.ingest.files.source import MB, TOO_LONG, Reject, Source
from raykt.ingest.ledger import Reason

MAX_DEPTH = 64
TOO_DEEP = Reason(f"JSON nested more than {MAX_DEPTH} deep", "Flatten it.")
NOT_JSON = Reason("not a valid JSON object", "Write each record as one JSON object on a line.")

Records = Iterator[tuple[int, dict[str, Any]]]

_decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")


def json_records(source: Source, reject: Reject) -> Records:
    """Each object with its row: its line in JSON Lines, or its place in a document."""
    return ((row, record) for row, record, _ in _sized_records(source, reject))


def json_batches(source: Source, reject: Reject) -> Iterator[list[tuple[int, dict[str, Any]]]]:
    """The same, a few megabytes at a time."""
    batch, held = [], 0
    for row, record, size in _sized_records(source, reject):
        batch.append((row, record))
        if (held := held + size) > 4 * MB:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _sized_records(source: Source, reject: Reject) -> Iterator[tuple[int, dict[str, Any], int]]:
    with source.text() as text:
        head = text.read(2**16).lstrip()
    is_lines = re.search(r"^\{.*\},?\s*$", head, re.MULTILINE) or "\n" not in head.rstrip()
    if head.startswith("[") or (head.startswith("{") and not is_lines and re.match(r".*[,{\[]\s*\n", head)):
        yield from _document(source)
        return
    for row, line in source.lines(reject):
        value = parse_json(line.strip().strip(",\ufeff"))
        if isinstance(value, dict):
            yield row, value, len(line)
        else:
            reject(row, value if isinstance(value, Reason) else NOT_JSON)


def parse_json(text: str) -> Any:
    """The value, or the Reason that there is none."""
    try:
        value = _decoder.decode(text)
    except RecursionError:
        return TOO_DEEP
    except ValueError:
        return NOT_JSON
    return TOO_DEEP if text.count("{") + text.count("[") > MAX_DEPTH and _too_deep(value) else value


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        groups = (one.values() if isinstance(one, dict) else one for one in level)
        level = [inner for group in groups for inner in group if isinstance(inner, dict | list)]
        if not level:
            return False
    return True


def _document(source: Source) -> Iterator[tuple[int, dict[str, Any], int]]:
    """A fault here is final, as nothing marks where the next record begins."""
    with source.text() as text:
        buffer, at, row, depth = "", 0, 1, 0
        while True:
            gap = _BETWEEN_RECORDS.match(buffer, at)
            assert gap
            at, depth = gap.end(), depth + gap[0].count("[") - gap[0].count("]")
            if depth > MAX_DEPTH:
                source.refuse(row, TOO_DEEP)
            try:
                value, at = _decoder.raw_decode(buffer, at)
            except RecursionError:
                source.refuse(row, TOO_DEEP)
            except ValueError:
                if len(buffer) - at > source.line_limit:
                    source.refuse(row, Reason(f"{NOT_JSON.text}, or {TOO_LONG.text}", NOT_JSON.cure))
                if more := text.read(MB):
                    buffer, at = buffer[at:] + more, 0
                    continue
                if at < len(buffer) or depth:
                    source.refuse(row, NOT_JSON)
                return
            if not isinstance(value, dict) or _too_deep(value):
                source.refuse(row, TOO_DEEP if isinstance(value, dict) else NOT_JSON)
            yield row, value, at - gap.end()
            row += 1
