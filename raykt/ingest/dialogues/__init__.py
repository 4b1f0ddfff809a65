"""Dialogues, streamed and matched to attempts. Their words reach no message, note or file."""

from raykt.ingest.dialogues.matching import matched_dialogues
from raykt.ingest.dialogues.stream import stream_dialogues
from raykt.ingest.dialogues.tally import DialogueTally

__all__ = ["DialogueTally", "matched_dialogues", "stream_dialogues"]
