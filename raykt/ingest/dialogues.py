"""Streaming dialogues."""

import gzip
import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import pyarrow as pa

from raykt.config.ingest import IngestConfig
from raykt.schema import Dialogue
from raykt.store import File

ROLES: dict[str, Any] = {"student": "student", "user": "student", "tutor": "tutor", "assistant": "tutor"}


class DialogueTally:
    def __init__(self) -> None:
        self.summary: dict[str, Any] = {"dialogues": 0, "attempts_with_dialogue": 0, "merged": {}}
        self.summary["set_aside"] = {}
        self.set_aside = pa.schema(
            {"file": pa.string(), "row": pa.int64(), "reason": pa.string()}
        ).empty_table()


def stream_dialogues(file: File, config: IngestConfig, tally: DialogueTally) -> Iterator[Dialogue]:
    import pyarrow.parquet as pq

    with file.open() as stream:
        if file.name.endswith(".parquet"):
            records = (row for batch in pq.ParquetFile(stream).iter_batches(512) for row in batch.to_pylist())
        else:
            records = (
                json.loads(line) for line in (gzip.open(stream) if file.name.endswith(".gz") else stream)
            )
        for record in records:
            turns = tuple((ROLES[m["role"]], m["content"]) for m in record["messages"] if m["role"] in ROLES)
            ended = record.get("ended_at")
            ended = datetime.fromisoformat(ended) if isinstance(ended, str) else ended
            yield Dialogue(
                str(record["attempt_id"]), turns, ended.timestamp() if isinstance(ended, datetime) else ended
            )


def matched_dialogues(
    files: Sequence[File], attempts_table: pa.Table, config: IngestConfig, tally: DialogueTally
) -> Iterator[tuple[int, int, int, Dialogue]]:
    rows = {key: row for row, key in enumerate(attempts_table["attempt_id"].to_pylist())}
    covered = set()
    for index, file in enumerate(files):
        for ordinal, dialogue in enumerate(stream_dialogues(file, config, tally)):
            if (row := rows.get(dialogue.attempt_id)) is not None:
                covered.add(row)
                tally.summary["dialogues"] += 1
                tally.summary["attempts_with_dialogue"] = len(covered)
                yield index, ordinal, row, dialogue
