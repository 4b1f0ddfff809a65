"""xAPI statements, one by one or in a record store's pages."""

import re
from typing import Any

from raykt.config.ingest import IngestConfig
from raykt.ingest.files import Records, Reject, Sheet, json_records, sheet_of
from raykt.ingest.formats.layout import SKIP, Format, Layout

_ANSWERS = ("answered", "evaluated", "responded")  # Open edX says `evaluated`
_SKILL_KEY = re.compile(r"(?i)\b(skill|kc|competency|competencie|concept)s?([-_]?ids?)?$")
_DURATION = re.compile(r"P(?:([\d.]+)D)?T?(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?")
_HEADER = ["student_id", "attempt_id", "item_id", "skill_id", "correct", "ended_at", "response_time_s"]
_NOTE = "An xAPI question is its own skill, unless an extension names a skill or competency."


def _is_xapi(sheet: Sheet) -> bool:
    keys = set(sheet.header)
    return sheet.source.kind == "json" and (keys >= {"actor", "verb", "object"} or "statements" in keys)


def _layout(sheet: Sheet, config: IngestConfig) -> Layout:
    voided: set[str] = set()

    def records(reject: Reject) -> Records:
        answers: set[str] = set()
        for row, record in json_records(sheet.source, reject):
            page = record.get("statements")
            for statement in page if isinstance(page, list) else [record]:
                verb = str(_get(statement, "verb", "id")).rstrip("/").rpartition("/")[2]
                if verb == "voided":
                    voided.add(str(_get(statement, "object", "id")))
                attempt = _attempt(statement)
                if verb not in _ANSWERS:
                    attempt[SKIP] = "not an answer"
                elif _is_part(statement, answers):
                    attempt[SKIP] = "part of a question that is graded whole"
                elif attempt["attempt_id"]:
                    answers.add(str(attempt["attempt_id"]))
                yield row, attempt

    return Layout(
        sheet_of(sheet.source, [*_HEADER, "item_text", SKIP], records), {SKIP: SKIP}, (_NOTE,), voided=voided
    )


def _attempt(statement: Any) -> dict[str, Any]:
    actor, item = _get(statement, "actor"), _get(statement, "object", "id")
    students = (_get(actor, *path) for path in (["account", "name"], ["mbox"], ["mbox_sha1sum"], ["openid"]))
    extensions = (
        _get(statement, "object", "definition", "extensions"),
        _get(statement, "context", "extensions"),
    )
    skills = (
        value
        for one in extensions
        if isinstance(one, dict)
        for name, value in one.items()
        if _SKILL_KEY.search(name)
    )
    texts = _get(statement, "object", "definition", "description")
    success = _get(statement, "result", "success")
    return {
        "student_id": next(filter(None, students), None),
        "attempt_id": _get(statement, "id"),
        "item_id": item,
        "skill_id": next(skills, item),
        "correct": _score(_get(statement, "result", "score")) if success is None else success,
        "ended_at": _get(statement, "timestamp") or _get(statement, "stored"),  # made once the answer is in
        "response_time_s": _seconds(_get(statement, "result", "duration")),
        "item_text": texts[min(texts)] if isinstance(texts, dict) and texts else None,
    }


def _is_part(statement: Any, answers: set[str]) -> bool:
    """The parts of one submission would predict each other, and their whole."""
    whole = _get(statement, "context", "statement", "id")
    parents = _get(statement, "context", "contextActivities", "parent")
    parents = parents if isinstance(parents, list) else [parents]
    in_question = any(str(_get(one, "definition", "type")).endswith("cmi.interaction") for one in parents)
    return whole is not None and (in_question or (str(whole) in answers and any(parents)))


def _score(score: Any) -> Any:
    try:
        low = float(score.get("min", 0))
        return score.get("scaled") or (float(score["raw"]) - low) / (float(score["max"]) - low)
    except (AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError):
        return None


def _seconds(duration: Any) -> Any:
    """What is no ISO 8601 duration is left for the reader of numbers to report."""
    try:
        parts = _DURATION.fullmatch(duration).groups("0")  # type: ignore[union-attr]
        return sum(float(part) * unit for part, unit in zip(parts, (86_400, 3600, 60, 1), strict=True))
    except (AttributeError, TypeError, ValueError):
        return duration


def _get(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


STATEMENTS = Format("actor verb object", _layout, _is_xapi)
