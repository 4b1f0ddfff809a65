"""A table with one row for each turn, whose turns may lie anywhere in the file.

A first pass learns where each dialogue ends, and later ones hold a dialogue's words only until then.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.config.ingest import IngestConfig
from raykt.ingest.dialogues.content import is_part
from raykt.ingest.dialogues.records import Record, ends
from raykt.ingest.files import Reject, Sheet, parse_json
from raykt.ingest.values import as_text, identifiers, numbers
from raykt.schema import Ints, codes

HELD_BYTES = 256 * 2**20
_TURN_OVERHEAD_BYTES = 300  # of a turn held as Python objects


def turn_records(
    sheet: Sheet, columns: dict[str, str], config: IngestConfig, reject: Reject
) -> Iterator[Record]:
    index, rows = _index(sheet, columns, reject)
    if not len(rows):
        return
    attempt = identifiers(index["attempt_id"])
    names = as_text(index["dialogue_id"]).fill_null("") if "dialogue_id" in columns else ""
    dialogue, named = codes(pc.binary_join_element_wise(attempt, names, "\0").dictionary_encode())
    stray = dialogue < 0  # each such turn stands alone
    dialogue = np.where(stray, len(named) + np.cumsum(stray) - 1, dialogue)
    blank = np.full(len(rows), np.nan)
    (time, bad_time), (ended, bad_end) = (
        ends(sheet, index[name], rows, config) if name in columns else (blank, blank > 0)
        for name in ("time", "ended_at")
    )
    ended, bad_time = np.fmax(time, ended), bad_time | bad_end
    turn = numbers(index["turn"], "point")[0] if "turn" in columns else blank
    last = np.zeros(dialogue.max() + 1, np.int64)
    last[dialogue] = np.arange(len(rows))
    passes = _passes(dialogue, last, index["bytes"].to_numpy())
    del index

    for share in range(passes):
        held: dict[int, list[tuple[int, Any, Any]]] = defaultdict(list)
        start = 0
        for _, batch in _filled(sheet, columns, lambda row, reason: None):
            mine = np.flatnonzero(dialogue[start : start + len(batch)] % passes == share)
            roles, contents = (batch[columns[name]].take(mine).to_pylist() for name in ("role", "content"))
            for at, role, content in zip((mine + start).tolist(), roles, contents, strict=True):
                held[number := int(dialogue[at])].append((at, role, content))
                if last[number] == at:
                    turns = held.pop(number)
                    places = [place for place, _, _ in turns]
                    end = np.fmax.reduce(ended[places])
                    messages = _in_order(turns, time[places], turn[places])
                    yield Record(
                        int(rows[places[0]]), attempt[at].as_py(), messages, end, bool(bad_time[places].any())
                    )
            start += len(batch)


def _filled(sheet: Sheet, columns: dict[str, str], reject: Reject) -> Iterator[tuple[Ints, pa.Table]]:
    return sheet.filled_batches(list(dict.fromkeys(columns.values())), reject)


def _index(sheet: Sheet, columns: dict[str, str], reject: Reject) -> tuple[pa.Table, Ints]:
    """Every turn without its words."""
    batches = []
    all_rows: list[Ints] = [np.empty(0, np.int64)]
    for rows, batch in _filled(sheet, columns, reject):
        size = batch[columns["content"]].nbytes // max(len(batch), 1) + _TURN_OVERHEAD_BYTES
        kept = {name: batch[column] for name, column in columns.items() if name not in ("role", "content")}
        batches.append(pa.table(kept | {"bytes": np.full(len(batch), size)}))
        all_rows.append(rows)
    return pa.concat_tables(batches) if batches else pa.table({}), np.concatenate(all_rows)


def _passes(dialogue: Ints, last: Ints, sizes: Ints) -> int:
    """How many readings keep the words of unfinished dialogues within HELD_BYTES."""
    released = np.bincount(last[dialogue], sizes, len(sizes))
    return min(int(np.cumsum(sizes - released).max() // HELD_BYTES) + 1, len(last))


def _in_order(turns: list[tuple[int, Any, Any]], time: np.ndarray, turn: np.ndarray) -> list[dict[str, Any]]:
    """By time and then turn number, where every turn has them. A repeated turn counts once."""
    keys = [values.tolist() for values in (time, turn) if not np.isnan(values).any()]
    places = list(zip(*keys, strict=True)) if keys else [(at,) for at, _, _ in turns]
    distinct = {
        (place, str(role), str(text)): (role, text)
        for place, (_, role, text) in zip(places, turns, strict=True)
    }
    in_order = sorted(distinct.items(), key=lambda item: item[0][0])
    return [{"role": role, "content": _parts_or_text(text)} for _, (role, text) in in_order]


def _parts_or_text(content: Any) -> Any:
    """In a cell, a list of content parts is JSON."""
    parts = parse_json(content) if isinstance(content, str) and content.startswith('[{"') else None
    is_parts = isinstance(parts, list) and all(map(is_part, parts))
    return parts if is_parts else content
