"""A term's runs. A run is published once its manifest exists, and its folder never changes after that."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from raykt.errors import InputError
from raykt.store.location import Location
from raykt.store.term import Term, check_format

Manifest = dict[str, Any]
MANIFEST = "manifest.json"
ID_TIME = "%Y%m%dT%H%M%SZ"
_ID = re.compile(r"\d{8}T\d{6}Z-\w+-\w+")


def run_ids(term: Term) -> list[str]:
    """Oldest first, with those that are still being written or never finished."""
    return [folder.name for folder in term.runs.children() if _ID.fullmatch(folder.name)]


def started(run_id: str) -> datetime:
    return datetime.strptime(run_id.partition("-")[0], ID_TIME).replace(tzinfo=UTC)


def find_manifest(term: Term, run_id: str) -> Manifest | None:
    file: Location = term.runs / run_id / MANIFEST
    try:
        manifest = file.read_json()
    except FileNotFoundError:
        return None
    check_format(manifest, file)
    return manifest


def manifest_of(term: Term, name: str) -> Manifest:
    """The run that a user named, by its id or its folder's URI."""
    run_id = name.rstrip("/").rpartition("/")[2]
    if _ID.fullmatch(run_id) and (manifest := find_manifest(term, run_id)):
        return manifest
    raise InputError(f"Term {term.name} has no run {name}. `raykt runs --term {term.name}` lists its runs.")


def manifests(term: Term) -> list[Manifest]:
    """The published runs, oldest first."""
    with ThreadPoolExecutor(16) as pool:
        found = pool.map(lambda run_id: find_manifest(term, run_id), run_ids(term))
    return sorted(filter(None, found), key=lambda manifest: manifest["started_at"])
