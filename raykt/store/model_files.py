"""Checking the files in a run's `models/` folder, with no torch.

`models.json` lists the SHA-256 of every other file under "files". Format 2 has no such list, so its files
are checked as far as their content allows: each is there and whole, and the weights are numbers.
"""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from raykt.errors import DamagedError
from raykt.store.location import Location

MODEL_INDEX = "models.json"


class _IndexShape(BaseModel):
    models: dict[str, dict[str, Any]]
    files: dict[str, str] | None = None


def read_model_index(folder: Location) -> dict[str, Any]:
    """The content of `models.json`, or a DamagedError."""
    content = _read(folder / MODEL_INDEX)
    try:
        _IndexShape.model_validate_json(content)
    except ValueError:
        raise DamagedError(f"{folder / MODEL_INDEX} is cut or altered.") from None
    return json.loads(content)


def read_checked(folder: Location, index: dict[str, Any], path: str) -> bytes:
    """The file at `path` below the `models/` folder, or a DamagedError if it is not as it was written."""
    content = _read(folder / path)
    if index.get("files") is None:
        sound = _is_whole(path, content)
    else:
        digest = hashlib.sha256(content).hexdigest()
        sound = digest in (index["files"].get(path), index.get("new_files", {}).get(path))
    if not sound:
        raise DamagedError(f"{folder / path} is cut or altered.")
    return content


def check_models(folder: Location) -> None:
    """Raises a DamagedError that names the first file which is missing, cut or altered."""
    index = read_model_index(folder)

    def check(path: str) -> None:
        read_checked(folder, index, path)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, index.get("files") or _format_2_paths(index)))


def replace_model_file(folder: Location, path: str, content: bytes) -> None:
    """A kill at any point leaves a sound run, as the index meanwhile accepts the old content and the new.

    A run that was damaged stays so, and its file is replaced all the same.
    """
    with suppress(DamagedError):
        index = read_model_index(folder)
        read_checked(folder, index, path)
        if index.get("files") is not None:
            new_files = {path: hashlib.sha256(content).hexdigest()}
            (folder / MODEL_INDEX).write_json(index | {"new_files": new_files})
    (folder / path).write(content)
    finish_model_change(folder)


def finish_model_change(folder: Location) -> None:
    """Leave the index with one digest for each file."""
    with suppress(DamagedError):
        index = read_model_index(folder)
        if new_files := index.pop("new_files", None):
            for path, digest in new_files.items():
                if hashlib.sha256(_read(folder / path)).hexdigest() == digest:
                    index["files"][path] = digest
            (folder / MODEL_INDEX).write_json(index)


def _read(file: Location) -> bytes:
    try:
        return file.read()
    except FileNotFoundError:
        raise DamagedError(f"{file} is missing.") from None


def _format_2_paths(index: dict[str, Any]) -> list[str]:
    paths = {"students.safetensors"}
    for model, folds in index["models"].items():
        names = "catalog.json", "catalog.safetensors", f"{model.replace('/', '-')}.safetensors"
        paths |= {f"fold-{fold}/{name}" for fold in folds for name in names}
    return sorted(paths)


def _is_whole(path: str, content: bytes) -> bool:
    import numpy as np
    import safetensors.numpy

    try:
        if path.endswith(".json"):
            return isinstance(json.loads(content), dict)
        arrays = safetensors.numpy.load(content)
    except (ValueError, safetensors.SafetensorError):
        return False
    return all(np.isfinite(array).all() for array in arrays.values())
