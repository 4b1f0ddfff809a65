"""An id in text: in the name of an input file, in a note, or in the reason for a move.

An id such as `12` is also a count, and `model` is also a key. So only names and prose are edited, and an id
that may be a plain number or word is erased only from the names of files.
"""

import json
import re
from typing import Any

from raykt.notify import spellings
from raykt.store import Location, to_json

ERASED = "[erased]"
TEXT_SUFFIXES = ".json", ".html", ".csv"
PATH_KEYS = "uri", "name", "attempts", "dialogues"
PROSE_KEYS = "notes", "reason"
# From the root or from s3://, to a file's ending. It may hold spaces.
_QUOTED_PATH = re.compile(r'(?<![^\s">(])(?:s3:/)?/[^\n"<>,]{1,500}?\.[a-z]{2,8}(?![^\s"<).,;:])')


def without_mentions(file: Location, student: str, input_folder: Location) -> bytes | None:
    """The file's content with the id erased, or None if it does not mention the id."""
    content = file.read()
    text, id_pattern = content.decode(errors="surrogateescape"), _id_pattern(student)
    if not id_pattern.search(text):
        return None

    def in_path(path: str) -> str:
        folder = f"{input_folder}/" if path.startswith(f"{input_folder}/") else ""
        return folder + id_pattern.sub(ERASED, path.removeprefix(folder))

    def in_prose(prose: str) -> str:
        if not may_be_plain(student):
            return id_pattern.sub(ERASED, prose)
        return _QUOTED_PATH.sub(lambda path: in_path(path[0]), prose)

    def in_json(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: in_json(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [in_json(inner, key) for inner in value]
        if isinstance(value, str) and key in PATH_KEYS and "/" in value:
            return in_path(value)
        return in_prose(value) if isinstance(value, str) and key in PROSE_KEYS else value

    try:
        parsed = json.loads(content)
    except ValueError:  # a page, a CSV, or JSON that is cut
        edited = in_prose(text).encode(errors="surrogateescape")
        return None if edited == content else edited
    erased = in_json(parsed, "")
    return None if erased == parsed else to_json(erased)


def may_be_plain(student: str) -> bool:
    """A count, or a word of a sentence or of the page's markup."""
    return len(student) < 5 or bool(re.fullmatch(r"[a-z-]+|[A-Z][a-z]+|\d{5,6}", student))


def _id_pattern(student: str) -> re.Pattern[str]:
    """The id as a whole word, which is no number's decimals."""
    written = {*spellings(student), json.dumps(student)[1:-1], student.replace('"', '""')}
    choices = "|".join(map(re.escape, sorted(written, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])(?<!\b0\.)(?:{choices})(?![^\W_])")
