"""The store, a folder or an S3 prefix: inputs, runs and each term's champion."""

from raykt.store.champions import (
    champion,
    champion_cure,
    champion_damage,
    damaged_run_error,
    manifest_of,
    model_of,
    promote,
    rollback,
    rollback_target,
)
from raykt.store.history import ATTEMPTS as HISTORY_ATTEMPTS
from raykt.store.history import (
    StoredHistory,
    finish_history_change,
    read_history,
    replace_history,
    write_history,
)
from raykt.store.inputs import input_files
from raykt.store.location import File, Location, to_json
from raykt.store.manifest import MANIFEST, Manifest, find_manifest, flattened, has_fingerprint, make_run_id
from raykt.store.model_files import (
    check_models,
    finish_model_change,
    read_checked,
    read_model_index,
    replace_model_file,
)
from raykt.store.nights import Night, add_night, read_nights, stale_export_message
from raykt.store.pointer import Move, Pointer, move_pointer, moves, now, read_pointer
from raykt.store.previous_term import PreviousTerm, previous_term
from raykt.store.retention import prune, sweep
from raykt.store.runs import (
    START_FILE,
    RunListing,
    list_runs,
    manifests,
    mark_start,
    next_sequence,
    run_damage,
    sequence_at_start,
)
from raykt.store.term import FORMAT, Term, check_present, mark_format

__all__ = [
    "FORMAT",
    "HISTORY_ATTEMPTS",
    "MANIFEST",
    "START_FILE",
    "File",
    "Location",
    "Manifest",
    "Move",
    "Night",
    "Pointer",
    "PreviousTerm",
    "RunListing",
    "StoredHistory",
    "Term",
    "add_night",
    "champion",
    "champion_cure",
    "champion_damage",
    "check_models",
    "check_present",
    "damaged_run_error",
    "find_manifest",
    "finish_history_change",
    "finish_model_change",
    "flattened",
    "has_fingerprint",
    "input_files",
    "list_runs",
    "make_run_id",
    "manifest_of",
    "manifests",
    "mark_format",
    "mark_start",
    "model_of",
    "move_pointer",
    "moves",
    "next_sequence",
    "now",
    "previous_term",
    "promote",
    "prune",
    "read_checked",
    "read_history",
    "read_model_index",
    "read_nights",
    "read_pointer",
    "replace_history",
    "replace_model_file",
    "rollback",
    "rollback_target",
    "run_damage",
    "sequence_at_start",
    "stale_export_message",
    "sweep",
    "to_json",
    "write_history",
]
