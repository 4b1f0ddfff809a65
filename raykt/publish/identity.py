"""What makes two runs the same: their inputs' content, their config and the code."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from raykt.config import Config
from raykt.errors import RayktError
from raykt.extract import Extraction, rubric_digest
from raykt.ingest import Inputs
from raykt.store import ID_TIME, File, Location, Manifest, Term, find_manifest, run_ids

LIBRARIES = "raykt", "ray", "torch", "numpy", "pyarrow", "transformers"
_PLACES = {"store", "attempts", "dialogues", "keep_runs"}  # settings that leave the result as it is
_SECRET_NAME = re.compile(r"(^|[_-])(token|secret|password|key|authorization|headers)$", re.IGNORECASE)


@dataclass(frozen=True)
class Run:
    term: Term
    id: str
    started_at: str
    fingerprint: str
    facts: dict[str, Any]  # config, inputs and versions, for the manifest

    @property
    def folder(self) -> Location:
        return self.term.runs / self.id

    def twin(self) -> Manifest | None:
        """The latest published run with the same inputs, config and code."""
        for run_id in reversed(run_ids(self.term)):
            manifest = find_manifest(self.term, run_id) if f"-{self.fingerprint[:8]}-" in run_id else None
            if manifest and manifest["fingerprint"] == self.fingerprint:
                return manifest
        return None

    def claim_work(self, extraction: Extraction | None) -> Location:
        """The folder for finished trials, which a later try finds again if it has the same scores."""
        scores = extraction and [extraction.judge.key, len(extraction.scores)]
        work = self.term.work / _digest([self.fingerprint, scores])[:24]
        (work / "claims" / self.id).write(b"")
        return work


def identify(term: Term, config: Config, inputs: Inputs, started_at: str) -> Run:
    known = _known_hashes(term)
    listed = {
        kind: [
            vars(file) | {"sha256": known.get((file.uri, file.version)) or _sha256(file)} for file in files
        ]
        for kind, files in vars(inputs).items()
    }
    sources = sorted(path for path in Path(__file__).parents[1].rglob("*.*") if path.suffix != ".pyc")
    versions = {name: metadata.version(name) for name in LIBRARIES}
    versions["source"] = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    settings = _redact(config.model_dump(mode="json"))
    fingerprint = _digest(
        [
            {kind: [file["sha256"] for file in files] for kind, files in listed.items()},
            {key: value for key, value in settings.items() if key not in _PLACES},
            rubric_digest(config.extract) if inputs.dialogues else None,
            versions,
        ]
    )
    run_id = f"{datetime.fromisoformat(started_at):{ID_TIME}}-{fingerprint[:8]}-{secrets.token_hex(2)}"
    return Run(
        term, run_id, started_at, fingerprint, {"config": settings, "inputs": listed, "versions": versions}
    )


@contextmanager
def steady(files: list[File]) -> Iterator[None]:
    """Fails if a file has changed since it was listed, whatever error that change may have caused inside."""

    def check() -> None:
        for file in files:
            if file.files() != [file]:
                raise RayktError(
                    f"{file} was replaced or removed while the run was reading it, so nothing was published. "
                    "Run again once the export is complete."
                ) from None

    try:
        yield
    except Exception:
        check()
        raise
    check()


def _known_hashes(term: Term) -> dict[tuple[str, str], str]:
    """The last run's hashes, so that a file which has not been touched is not read again."""
    last = next(filter(None, (find_manifest(term, run_id) for run_id in reversed(run_ids(term)))), None)
    files = [file for kind in last["inputs"].values() for file in kind] if last else []
    return {(file["uri"], file["version"]): file["sha256"] for file in files if file["version"]}


def _sha256(file: File) -> str:
    with steady([file]), file.open() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _redact(value: Any) -> Any:
    """Engine arguments may hold a token, and an endpoint a password or a key."""
    if isinstance(value, dict):
        return {key: "…" if _SECRET_NAME.search(key) else _redact(inner) for key, inner in value.items()}
    if isinstance(value, str) and value.startswith(("http://", "https://")):
        return re.sub(r"(?<=//)[^/]*@|\?.*", "", value)
    return value
