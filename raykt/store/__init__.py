"""The store, a folder or an S3 prefix: inputs, runs and each term's champion."""

from raykt.store.inputs import input_files
from raykt.store.location import File, Location
from raykt.store.term import Term

__all__ = ["File", "Location", "Term", "input_files"]
