"""What may be kept and sent. An error can quote an id or a cell, and a file can be named for a student."""

import ast
import html
import re
import traceback
from pathlib import Path

from raykt.errors import DamagedError, InputError, RayktError, StoreError
from raykt.store import Manifest

HIDDEN_VALUE, HIDDEN_FILE = "…", "(an input file)"
_PACKAGE = Path(__file__).parents[1]
_KINDS = {
    InputError: "Bad input or config",
    StoreError: "The store could not be used",
    DamagedError: "A file in the store is damaged",
    RayktError: "The run could not go on",
}


def describe_failure(error: BaseException) -> str:
    """Made only of words in the source code: the error's own message is never read."""
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return "It was stopped by a signal, such as SIGTERM at a time limit."
    frames = traceback.extract_tb(error.__traceback__)
    own_frames = [frame for frame in frames if Path(frame.filename).is_relative_to(_PACKAGE)]
    kind = next((text for each, text in _KINDS.items() if isinstance(error, each)), None)
    if kind is None:
        place = ""
        if own_frames:
            file = Path(own_frames[-1].filename).relative_to(_PACKAGE.parent)
            place = f" in {file}, line {own_frames[-1].lineno}"
        return f"An unexpected {type(error).__name__}{place}. The job's log has the traceback."
    wording = _wording_raised_at(frames[-1]) if own_frames and own_frames[-1] is frames[-1] else None
    quoted = f': "{wording}"' if wording else "."
    return f"{kind}{quoted} The job's log has the whole message."


def without_file_names(text: str, manifests: list[Manifest]) -> str:
    """Plain text or HTML, less the names of these runs' input files."""
    paths = {file["uri"] for run in manifests for files in run["inputs"].values() for file in files}
    paths |= {run["config"].get(kind) or "" for run in manifests for kind in ("attempts", "dialogues")}
    names = paths | {path.rpartition("/")[2] for path in paths}
    names = {name for name in names if re.search(r"\w[./]\w", name)}  # a bare word may be any word
    for name in sorted(names, key=len, reverse=True):
        for spelling in set(spellings(name)):
            text = text.replace(spelling, HIDDEN_FILE)
    return text


def spellings(text: str) -> list[str]:
    """As it is, and as the report's page would have it."""
    escaped = html.escape(text)
    return [text, escaped, escaped.replace("&#x27;", "&#39;").replace("&quot;", "&#34;")]


def _wording_raised_at(frame: traceback.FrameSummary) -> str | None:
    """The message in that `raise` statement, with each value that it would quote left out."""
    for node in ast.walk(ast.parse(Path(frame.filename).read_bytes())):
        match node:
            case ast.Raise(exc=ast.Call(args=[message, *_])) if node.lineno == frame.lineno:
                parts = message.values if isinstance(message, ast.JoinedStr) else [message]
                words = (
                    str(part.value) if isinstance(part, ast.Constant) else HIDDEN_VALUE for part in parts
                )
                wording = " ".join("".join(words).split())
                return wording if re.search(r"\w", wording) else None
    return None
