"""The store, a folder or an S3 prefix: inputs, runs and each term's champion."""

from raykt.store.inputs import input_files
from raykt.store.location import File, Location, to_json
from raykt.store.model_files import check_models, read_checked, read_model_index
from raykt.store.pointer import Move, champion, model_of, move, moves, now, promote, rollback
from raykt.store.retention import prune, sweep
from raykt.store.runs import ID_TIME, MANIFEST, Manifest, find_manifest, manifest_of, manifests, run_ids
from raykt.store.term import FORMAT, Term, check_present, mark_format

__all__ = [
    "FORMAT",
    "ID_TIME",
    "MANIFEST",
    "File",
    "Location",
    "Manifest",
    "Move",
    "Term",
    "champion",
    "check_models",
    "check_present",
    "find_manifest",
    "input_files",
    "manifest_of",
    "manifests",
    "mark_format",
    "model_of",
    "move",
    "moves",
    "now",
    "promote",
    "prune",
    "read_checked",
    "read_model_index",
    "rollback",
    "run_ids",
    "sweep",
    "to_json",
]
