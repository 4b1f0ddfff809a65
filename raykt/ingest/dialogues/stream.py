"""One file of dialogues, of either shape, as a stream."""

import math
import re
from collections.abc import Iterator

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError
from raykt.ingest.columns import choose, key, known_keys, match, require
from raykt.ingest.dialogues.messages import MESSAGE_NAMES, TurnReader
from raykt.ingest.dialogues.records import NAMES, Record, whole_records
from raykt.ingest.dialogues.tally import DialogueTally
from raykt.ingest.dialogues.turn_table import turn_records
from raykt.ingest.files import Reject, Sheet, Source, open_sheet
from raykt.ingest.ledger import Reason
from raykt.ingest.times import BAD_TIME
from raykt.ingest.values import clean
from raykt.schema import Dialogue
from raykt.store import File

NO_ATTEMPT_ID = Reason("with no attempt id", "Give each dialogue the `attempt_id` of its attempt.")

_TURN_NAMES = {
    "attempt_id": NAMES["attempt_id"],
    **MESSAGE_NAMES,
    "dialogue_id": "dialogue_id dialog_id conversation_id chat_id thread_id",
    "turn": "turn turn_index turn_idx turn_number turn_no turn_id message_index position sequence seq order",
    "time": "timestamp sent_at created_at time",
    "ended_at": NAMES["ended_at"],
}
_PLAIN_KEY = re.compile(r"[a-z_][\w.-]{0,39}", re.ASCII)
_PLAIN_HEADING = re.compile(r"[\w.#-]{1,30}( [\w()-]{1,20})?", re.ASCII)


def stream_dialogues(file: File, config: IngestConfig, tally: DialogueTally) -> Iterator[Dialogue]:
    """The file's usable dialogues, always in the same order. The others go into the tally."""
    return (dialogue for _, dialogue in numbered_dialogues(file, config, tally))


def numbered_dialogues(
    file: File, config: IngestConfig, tally: DialogueTally
) -> Iterator[tuple[int, Dialogue]]:
    def reject(row: int, reason: Reason) -> None:
        tally.ledger.set_aside(file.uri, [row], reason)

    read_turns = TurnReader(config)
    for record in _records(file, config, tally, reject):
        attempt_id = clean(record.attempt_id) if isinstance(record.attempt_id, str) else ""
        turns = read_turns(record.messages)
        if not attempt_id or record.bad_time:  # with its end unknown, it could be used too early
            reject(record.row, BAD_TIME if attempt_id else NO_ATTEMPT_ID)
        elif isinstance(turns, Reason):
            reject(record.row, turns)
        else:
            end = None if math.isnan(record.ended_at) else float(record.ended_at)
            yield record.row, Dialogue(attempt_id.encode(errors="replace").decode(), turns, end)


def _records(file: File, config: IngestConfig, tally: DialogueTally, reject: Reject) -> Iterator[Record]:
    chosen, targets = config.dialogue_columns, NAMES | _TURN_NAMES
    if unknown := chosen.keys() - targets.keys():
        raise InputError(
            f"ingest.dialogue_columns: raykt has no `{min(unknown)}`. Keys: {', '.join(targets)}."
        )
    source, known = Source.of(file, config), known_keys(targets.values(), chosen)
    if source.kind == "empty":
        tally.files.append({"name": file.uri, "format": "empty", "columns": {}})
        return iter(())
    sheet = open_sheet(source, lambda name: key(name) in known, parquet_rows=1024)
    if source.kind == "json" and not sheet.header:  # no record parses, and the tally will say why
        return whole_records(sheet, {}, config, reject)
    columns = choose(match(sheet.header, targets), sheet.header, chosen)
    is_turns = "role" in columns and ("content" in columns or "messages" not in columns)
    columns = {
        name: column for name, column in columns.items() if name in (_TURN_NAMES if is_turns else NAMES)
    }
    needed = ["attempt_id", *(["role", "content"] if is_turns else ["messages"])]
    needed += [
        name for name, column in chosen.items() if column and source.kind != "json" and name not in needed
    ]
    require(file, columns, needed, "ingest.dialogue_columns")
    tally.files.append({"name": file.uri, "format": "turns" if is_turns else "messages", "columns": columns})
    tally.unread_columns[file.uri] = _unread_columns(sheet, columns)
    return (turn_records if is_turns else whole_records)(sheet, columns, config, reject)


def _unread_columns(sheet: Sheet, columns: dict[str, str]) -> list[str]:
    """One whose name could be something that a student said is given by its place instead."""
    plain = _PLAIN_KEY if sheet.source.kind == "json" else _PLAIN_HEADING
    return [
        name if plain.fullmatch(name) else f"(column {place})"
        for place, name in enumerate(sheet.header, 1)
        if name not in columns.values()
    ]
