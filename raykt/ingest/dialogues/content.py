"""The words in a message's content, which is text or a list of parts."""

import re
import unicodedata
from typing import Any

from raykt.ingest.columns import key

_TEXT_TYPES = ("text", "input_text", "output_text")
_TEXT_FIELDS = ("text", "content")  # OpenTelemetry uses the second
# In a part's type, or in its keys where it has no type, as in Gemini's `functionCall`.
_NO_SPEECH = re.compile(
    "image|audio|video|(?<!pro)file|document|media|blob|inlinedata|^uri$"
    "|tool|function|executablecode|codeexecution|searchresult|refusal"
    "|reasoning|thinking|thought"
)
_LABELS = re.compile("(^|_)(id|name|type|status|time|timestamp|at)$|(Id|ID|Name|At)$")  # hold no words


def is_part(value: Any) -> bool:
    return isinstance(value, dict) and ("type" in value or "text" in value or _names_no_speech(value))


def may_hold_words(fields: dict[str, Any]) -> bool:
    """Whether a message or part, with none of the fields that raykt reads, may have words in another."""
    return not _names_no_speech(fields) and any(
        value and not _LABELS.search(str(name)) for name, value in fields.items()
    )


def words_of(content: Any) -> str | None:
    """What was said, which may be nothing. None if the content is in a form that raykt does not know."""
    if content is None or isinstance(content, int | float):
        return "" if content is None else str(content)
    if isinstance(content, str):
        return _tidy(content)
    if isinstance(content, dict):
        content = [content]
    if not isinstance(content, list):
        return None
    texts = [_words_of_part(part) if isinstance(part, dict) else words_of(part) for part in content]
    words = "\n".join(filter(None, texts))
    unknown = [part for part, text in zip(content, texts, strict=True) if text is None]
    # Beside words, a part with a type of its own and no text is an attachment, such as a drawing.
    if unknown and not (words and all(map(_is_attachment, unknown))):
        return None
    return words


def _words_of_part(part: dict[str, Any]) -> str | None:
    fields = {name: value for name, value in part.items() if value is not None}  # Parquet fills in nulls
    kind = fields.pop("type", None)
    if fields.get("thought") or (kind and _NO_SPEECH.search(key(str(kind)))):
        return ""
    if kind and kind not in _TEXT_TYPES:
        return None
    for name in _TEXT_FIELDS:
        if name in fields:
            return words_of(fields[name])
    return None if may_hold_words(fields) else ""


def _is_attachment(part: Any) -> bool:
    return (
        isinstance(part, dict)
        and part.get("type") not in (*_TEXT_TYPES, None)
        and not any(part.get(name) for name in (*_TEXT_FIELDS, "value"))
    )


def _names_no_speech(fields: dict[str, Any]) -> bool:
    return any(value and _NO_SPEECH.search(key(str(name))) for name, value in fields.items())


def _tidy(text: str) -> str:
    if not text.isascii():  # half of a surrogate pair would fail in Arrow and in tokenizers
        text = unicodedata.normalize("NFC", text.encode(errors="replace").decode()).replace("\xa0", " ")
    return text.replace("\r\n", "\n").strip()
