"""Reading attempts and dialogues, in any known format, into the tables of `raykt.schema`."""

from raykt.ingest.attempts import Attempts, read_attempts
from raykt.ingest.dialogues import DialogueTally, matched_dialogues, stream_dialogues
from raykt.ingest.find import Inputs, find_inputs

__all__ = [
    "Attempts",
    "DialogueTally",
    "Inputs",
    "find_inputs",
    "matched_dialogues",
    "read_attempts",
    "stream_dialogues",
]
