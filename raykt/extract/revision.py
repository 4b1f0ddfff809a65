"""Pinning a model's name to the weights that it stands for."""

import hashlib
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from raykt.console import say
from raykt.errors import DamagedError, InputError, RayktError
from raykt.extract.rubric import digest
from raykt.store import Location

HUB_TIMEOUT_S = 15
CONFIG, MISTRAL_CONFIG = "config.json", "params.json"
CLOCK_TICK_S = 2  # two writes closer than this may leave a file with the same times


def full_name(model: str) -> str:
    """A folder's absolute path, or a name on the hub as it is."""
    folder = Path(model).expanduser()
    return str(folder.absolute()) if folder.is_dir() else model


def resolve(model: str, revision: str | None, store: Location, remember: bool) -> str:
    """A folder's digest, or a commit on the hub.

    The store remembers the commit. Otherwise an edit to the model's README would void the whole cache,
    and a run with nothing to score would need the hub.
    """
    if Path(model).is_dir():
        return folder_digest(model, store, remember)
    if revision and re.fullmatch(r"[0-9a-f]{40}", revision):
        return revision
    about = {"model": model, "revision": revision}
    return recall(
        store, f"{model}@{revision}", "commit", lambda: hub_commit(model, revision), remember, about
    )


def folder_digest(model: str, store: Location, remember: bool) -> str:
    """A hash of the model's files. They are read again only if one has been touched."""
    files = [
        path
        for path in sorted(Path(model).iterdir())
        if path.is_file() and not path.name.startswith(".") and path.suffix != ".md"
    ]
    stats = {f"{path} {path.resolve()}": path.stat() for path in files}
    # A copy can keep a file's size and `mtime`, but never its `ctime`.
    state = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items()]
    settled = all(time.time() - stat.st_ctime > CLOCK_TICK_S for stat in stats.values())
    return recall(store, repr(state), "digest", lambda: _hash(files), remember and settled, {"model": model})


def recall(
    store: Location, subject: str, fact: str, find: Callable[[], Any], remember: bool, about: dict[str, Any]
) -> Any:
    """A fact about a model, from the store's note on `subject` or else from `find`."""
    note = store / "cache" / "models" / f"{digest(subject)}.json"
    try:
        with suppress(FileNotFoundError):
            return note.read_json()[fact]
    except (DamagedError, ValueError, KeyError, TypeError):
        say(f"The cache file {note} is damaged, so the model's {fact} is looked up again")
    value = find()
    if remember:
        note.write_json(about | {fact: value})
    return value


def _hash(files: list[Path]) -> str:
    lines = []
    for path in files:
        with path.open("rb") as file:
            lines.append(f"{path.name} {hashlib.file_digest(file, 'sha256').hexdigest()}")
    return digest("\n".join(lines))


def hub_commit(model: str, revision: str | None) -> str:
    """Asks for the config's headers, which a gated model refuses as it would its weights."""
    import huggingface_hub as hub
    from huggingface_hub import errors

    def commit_of(name: str) -> str:
        url = hub.hf_hub_url(model, name, revision=revision)
        return str(hub.get_hf_file_metadata(url, timeout=HUB_TIMEOUT_S).commit_hash)

    try:
        try:
            return commit_of(CONFIG)
        except errors.HfHubHTTPError as error:
            if not _is_missing_file(error):
                raise
            return commit_of(MISTRAL_CONFIG)
    except Exception as error:
        explained = _hub_error(error, model, revision)
        if not isinstance(explained, InputError) and (folder := _downloaded(model, revision)):
            return folder.name
        raise explained from None


def read_model_files(model: str, revision: str | None, names: Iterable[str]) -> str:
    """The text of those of these small files that the model has."""
    if Path(model).is_dir():
        files = [Path(model, name) for name in names]
    else:
        files = [file for name in names if (file := _download(model, revision, name))]
    return "\n".join(file.read_text(encoding="utf-8") for file in files if file.is_file())


def _download(model: str, revision: str | None, name: str) -> Path | None:
    import huggingface_hub as hub

    try:
        return Path(hub.hf_hub_download(model, name, revision=revision, etag_timeout=HUB_TIMEOUT_S))
    except Exception as error:
        # Without the hub, the engine too will have only what was downloaded before.
        if _is_missing_file(error) or _is_missing_file(error.__cause__) or _downloaded(model, revision):
            return None
        raise _hub_error(error, model, revision) from None


def _downloaded(model: str, revision: str | None) -> Path | None:
    """The model's folder in this machine's Hugging Face cache, which is named for its commit."""
    import huggingface_hub as hub

    for name in CONFIG, MISTRAL_CONFIG:
        with suppress(ValueError):  # not a name that the hub allows
            if isinstance(file := hub.try_to_load_from_cache(model, name, revision=revision), str):
                return Path(file).parent
    return None


def _is_missing_file(error: BaseException | None) -> bool:
    """The hub says what it lacks, and a mirror may say only 404."""
    from huggingface_hub import errors

    if isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError):
        return False
    return isinstance(error, errors.HfHubHTTPError) and error.response.status_code == 404


def _hub_error(error: Exception, model: str, revision: str | None) -> RayktError:
    from huggingface_hub import errors

    if isinstance(error, errors.GatedRepoError):
        return InputError(
            f"The model {model} is gated. Accept its terms on Hugging Face and set HF_TOKEN on every node, "
            "or name another in `extract.model`."
        )
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
        return InputError(
            f"The model {model} is neither a folder nor open to you on Hugging Face"
            f"{f' at {revision}' if revision else ''}. Check `extract.model`, `extract.revision` "
            "and, for a gated or private model, HF_TOKEN."
        )
    return RayktError(
        f"Hugging Face cannot be reached for {model} ({type(error).__name__}). "
        "Check the network, or set `extract.model` to a folder that holds the model."
    )
