"""Pinning a model's name to the weights that it stands for."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from raykt.errors import InputError, RayktError
from raykt.extract.rubric import digest
from raykt.store import Location

HUB_TIMEOUT_S = 15


def resolve(model: str, revision: str | None, store: Location, remember: bool) -> str:
    """A folder's digest, or a commit on the hub.

    The store remembers the commit. Otherwise an edit to the model's README would void the whole cache,
    and a run with nothing to score would need the hub.
    """
    if Path(model).is_dir():
        return folder_digest(model)
    if revision and re.fullmatch(r"[0-9a-f]{40}", revision):
        return revision
    pin = store / "cache" / "models" / f"{digest(f'{model}@{revision}')}.json"
    with suppress(FileNotFoundError):
        return pin.read_json()["commit"]
    commit = hub_commit(model, revision)
    if remember:
        pin.write_json({"model": model, "revision": revision, "commit": commit})
    return commit


def folder_digest(model: str) -> str:
    parts = []
    for path in sorted(Path(model).iterdir()):
        if path.is_file() and not path.name.startswith(".") and path.suffix != ".md":
            with path.open("rb") as file:
                parts.append(f"{path.name} {hashlib.file_digest(file, 'sha256').hexdigest()}")
    return digest("\n".join(parts))


def hub_commit(model: str, revision: str | None) -> str:
    """Asks for the config's headers, which a gated model refuses as it would its weights."""
    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        url = hub.hf_hub_url(model, "config.json", revision=revision)
        return str(hub.get_hf_file_metadata(url, timeout=HUB_TIMEOUT_S).commit_hash)
    except errors.GatedRepoError:
        raise InputError(
            f"The model {model} is gated. Accept its terms on Hugging Face and set HF_TOKEN on every node, "
            "or name another in `extract.model`."
        ) from None
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
            raise InputError(
                f"The model {model} is neither a folder nor open to you on Hugging Face"
                f"{f' at {revision}' if revision else ''}. Check `extract.model`, `extract.revision` "
                "and, for a gated or private model, HF_TOKEN."
            ) from None
        downloaded = hub.try_to_load_from_cache(model, "config.json", revision=revision)
        if isinstance(downloaded, str):
            return Path(downloaded).parent.name
        raise RayktError(
            f"Hugging Face cannot be reached for {model} ({type(error).__name__}). "
            "Check the network, or set `extract.model` to a folder that holds the model."
        ) from None
