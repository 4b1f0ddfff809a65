"""What makes two runs the same: their inputs' content, their config, their judge and the code."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from raykt.config import Config
from raykt.errors import RayktError
from raykt.extract import judge_identity
from raykt.ingest import Inputs
from raykt.store import File, Manifest, PreviousTerm

LIBRARIES = "raykt", "ray", "torch", "numpy", "pyarrow", "transformers"
_SETTINGS_WITHOUT_EFFECT = {"store", "attempts", "dialogues", "keep_runs", "notify"}  # on a run's result
_SECRET_NAME = re.compile(r"(^|[_-])(token|secret|password|key|authorization|headers)$", re.IGNORECASE)


@dataclass(frozen=True)
class Identity:
    fingerprint: str
    config: dict[str, Any]  # with no secrets
    inputs: dict[str, list[dict[str, Any]]]  # by kind: each file, with its hash
    versions: dict[str, str]


def identify(
    config: Config, inputs: Inputs, last_run: Manifest | None, previous: PreviousTerm | None
) -> Identity:
    """A file that has not been touched since `last_run` is not read again."""
    known = _known_hashes(last_run) if last_run else {}
    listed = {
        kind: [
            {"uri": file.uri, "size": file.size, "version": file.version}
            | {"sha256": known.get((file.uri, file.version)) or _sha256(file)}
            for file in files
        ]
        for kind, files in vars(inputs).items()
    }
    sources = sorted(path for path in Path(__file__).parents[1].rglob("*.*") if path.suffix != ".pyc")
    versions = {name: metadata.version(name) for name in LIBRARIES}
    versions["source"] = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    settings = _redact(config.model_dump(mode="json"))
    fingerprint = digest(
        [
            {kind: [file["sha256"] for file in files] for kind, files in listed.items()},
            {key: value for key, value in settings.items() if key not in _SETTINGS_WITHOUT_EFFECT},
            judge_identity(config) if scores_dialogues(config, inputs) else None,
            versions,
            previous and previous.named,
        ]
    )
    return Identity(fingerprint, settings, listed, versions)


def scores_dialogues(config: Config, inputs: Inputs) -> bool:
    """Whether there are dialogues, and a model that would read them."""
    return bool(inputs.dialogues) and set(config.train.variants) != {"baseline"}


@contextmanager
def fail_if_replaced(files: list[File]) -> Iterator[None]:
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


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _known_hashes(manifest: Manifest) -> dict[tuple[str, str], str]:
    files = [file for kind in manifest["inputs"].values() for file in kind]
    return {(file["uri"], file["version"]): file["sha256"] for file in files if file["version"]}


def _sha256(file: File) -> str:
    with fail_if_replaced([file]), file.open() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def _redact(value: Any) -> Any:
    """Engine arguments may hold a token, and an endpoint a password or a key."""
    if isinstance(value, dict):
        return {key: "…" if _SECRET_NAME.search(key) else _redact(inner) for key, inner in value.items()}
    if isinstance(value, str) and value.startswith(("http://", "https://")):
        return re.sub(r"(?<=//)[^/]*@|\?.*", "", value)
    return value
