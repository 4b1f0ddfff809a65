"""Parquet, JSON and delimited text, gzipped or not, behind one view: a sheet of named columns."""

from raykt.ingest.files.frame import Frame
from raykt.ingest.files.records import TOO_DEEP, Records, json_batches, json_records, parse_json
from raykt.ingest.files.sheet import Sheet, open_sheet, sheet_of, text_column
from raykt.ingest.files.source import TOO_LONG, Reject, Source

__all__ = [
    "TOO_DEEP",
    "TOO_LONG",
    "Frame",
    "Records",
    "Reject",
    "Sheet",
    "Source",
    "json_batches",
    "json_records",
    "open_sheet",
    "parse_json",
    "sheet_of",
    "text_column",
]
