"""Reading attempts and dialogues, in any known format, into the tables of `raykt.schema`."""

from raykt.ingest.attempts import Attempts, read_attempts
from raykt.ingest.attempts.cells import NO_SKILL
from raykt.ingest.attempts.table import with_times_settled
from raykt.ingest.dialogues import DialogueTally, matched_dialogues, stream_dialogues
from raykt.ingest.files import Frame
from raykt.ingest.find import Inputs, find_inputs
from raykt.ingest.keys import fingerprint, nth, shared, text_keys
from raykt.ingest.side_table import read_side_table

__all__ = [
    "NO_SKILL",
    "Attempts",
    "DialogueTally",
    "Frame",
    "Inputs",
    "find_inputs",
    "fingerprint",
    "matched_dialogues",
    "nth",
    "read_attempts",
    "read_side_table",
    "shared",
    "stream_dialogues",
    "text_keys",
    "with_times_settled",
]
