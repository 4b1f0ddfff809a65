"""A run's id and its manifest. A run is published once its manifest exists."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from raykt.errors import DamagedError
from raykt.store.term import Term, check_format

Manifest = dict[str, Any]
MANIFEST = "manifest.json"
RUN_ID = re.compile(r"\d{8}T\d{6}Z-\w+-\w+")
_ID_TIME = "%Y%m%dT%H%M%SZ"
_ID_FINGERPRINT_LENGTH = 8


def make_run_id(started_at: str, fingerprint: str, suffix: str) -> str:
    return f"{datetime.fromisoformat(started_at):{_ID_TIME}}-{fingerprint[:_ID_FINGERPRINT_LENGTH]}-{suffix}"


def time_in_id(run_id: str) -> datetime | None:
    """When the run began, by its own machine's clock. None if the name holds no time."""
    try:
        return datetime.strptime(run_id.partition("-")[0], _ID_TIME).replace(tzinfo=UTC)
    except ValueError:
        return None


def has_fingerprint(run_id: str, fingerprint: str) -> bool:
    """As far as the id shows, which is all that is left of a damaged or pruned run."""
    return run_id.split("-")[1] == fingerprint[:_ID_FINGERPRINT_LENGTH]


def find_manifest(term: Term, run_id: str) -> Manifest | None:
    """None if there is no such file, and a DamagedError if it is not this run's whole manifest."""
    file = term.runs / run_id / MANIFEST
    try:
        content = file.read()
    except FileNotFoundError:
        return None
    try:
        check_format(content, file)
        shape = _ManifestShape.model_validate_json(content)
    except ValueError:
        raise DamagedError(f"{file} is cut or altered.") from None
    if shape.run_id != run_id or shape.chosen not in shape.headline:
        raise DamagedError(f"{file} does not describe this run.")
    return json.loads(content)


def flattened(values: dict[str, Any]) -> dict[str, Any]:
    """A part of a manifest, with dotted keys in place of nesting."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner_key}": inner for inner_key, inner in flattened(value).items()}
        else:
            flat[key] = value
    return flat


class _Shape(BaseModel):
    model_config = ConfigDict(strict=True)


class _Metrics(_Shape):
    auc: float | None
    auc_low: float | None
    auc_high: float | None


class _Data(_Shape):
    attempts: int


class _Dialogues(_Shape):
    failed: int


class _Profile(_Shape):
    attempts: int
    students: int
    dialogues: int
    correct_rate: float
    dialogue_coverage: float
    history: dict[str, int]
    rubric: dict[str, float]
    skill_mix: dict[str, float]


class _InputFile(_Shape):
    uri: str
    version: str
    sha256: str


class _Promotion(_Shape):
    promote: bool
    reason: str
    after_move: int


class _ManifestShape(_Shape):
    """What later runs and commands read of a manifest, in every format."""

    run_id: str
    term: str
    sequence: int = 0  # format 2 has none
    started_at: str
    fingerprint: str
    synthetic: bool
    chosen: str
    headline: dict[str, _Metrics]
    notes: list[str]
    data: _Data
    dialogues: _Dialogues | None
    profile: _Profile
    models: dict[str, Any]
    inputs: dict[str, list[_InputFile]]
    promotion: _Promotion
