"""The account of a reading of dialogues."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from raykt.ingest.ledger import Ledger


@dataclass
class DialogueTally:
    """Filled in as dialogues stream by. The first two counts are of those that matched an attempt."""

    dialogues: int = 0
    attempts_with_dialogue: int = 0
    files: list[dict[str, Any]] = field(default_factory=list)
    # By file. It stays out of `summary`, which runs keep, as an odd file may have words for names.
    unread_columns: dict[str, list[str]] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)

    @property
    def summary(self) -> dict[str, Any]:
        counts = {"dialogues": self.dialogues, "attempts_with_dialogue": self.attempts_with_dialogue}
        return counts | self.ledger.counts() | {"files": self.files}

    @property
    def set_aside(self) -> pa.Table:
        return self.ledger.table()

    @property
    def problems(self) -> str:
        return self.ledger.explain()
