"""xAPI statements, one by one or in a record store's pages."""

import re
from typing import Any

from raykt.config.ingest import IngestConfig
from raykt.ingest.files import Records, Reject, Sheet, json_records, sheet_of
from raykt.ingest.formats.layout import SKIP, Format, Layout

_ANSWERS = ("answered", "evaluated", "responded")  # Open edX says `evaluated`
_SKILL_KEY = re.compile(r"(?i)(skill|kc|competency|competencie|concept)s?([-_]?ids?)?$")
# Years and months have no fixed length, so they must be zero.
_DURATION = re.compile(
    r"P(?=.*\d)(?:0+Y)?(?:0+M)?(?:([\d.]+)W)?(?:([\d.]+)D)?T?(?:([\d.]+)H)?(?:(?<=[TH])([\d.]+)M)?(?:([\d.]+)S)?"
)
_DURATION_UNITS_S = (604_800, 86_400, 3600, 60, 1)
_HEADER = ["student_id", "attempt_id", "item_id", "skill_id", "correct", "ended_at", "response_time_s"]
_READ = ("statements", "id", "actor", "verb", "object", "result", "context", "timestamp", "stored")
_SKILL_NOTE = "An xAPI question is its own skill, unless an extension names a skill or competency."
_ACCOUNT_NOTE = "An xAPI account's id is `HOMEPAGE|NAME`. For the name alone, set ingest.xapi_home_page."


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
                attempt = _attempt(statement, config.xapi_home_page)
                if verb not in _ANSWERS:
                    attempt[SKIP] = "not an answer"
                elif _is_subquestion(statement, answers):
                    attempt[SKIP] = "part of a question that is graded whole"
                elif attempt["attempt_id"]:
                    answers.add(str(attempt["attempt_id"]))
                yield row, attempt

    attempts = sheet_of(sheet.source, [*_HEADER, "item_text", SKIP], records)
    notes = (_SKILL_NOTE,) if config.xapi_home_page else (_SKILL_NOTE, _ACCOUNT_NOTE)
    unread = tuple(name for name in sheet.header if name not in _READ)
    return Layout(attempts, {SKIP: SKIP}, notes, unread=unread, voided=voided)


def _student(actor: Any, own_home_page: str | None) -> Any:
    """An account's name is unique only on its own system. The other identifiers are unique everywhere.

    The id never depends on the other statements, so it is the same on every night and in `predict`.
    """
    name = _get(actor, "account", "name")
    if not str(name or "").strip():
        return _get(actor, "mbox") or _get(actor, "mbox_sha1sum") or _get(actor, "openid")
    home_page = str(_get(actor, "account", "homePage") or "").strip().rstrip("/")
    if home_page in ("", (own_home_page or "").rstrip("/")):
        return name
    return f"{home_page}|{str(name).strip()}"  # no URL holds a bar


def _attempt(statement: Any, own_home_page: str | None) -> dict[str, Any]:
    item = _get(statement, "object", "id")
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
        "student_id": _student(_get(statement, "actor"), own_home_page),
        "attempt_id": _get(statement, "id"),
        "item_id": item,
        "skill_id": next(skills, item),
        "correct": _score(_get(statement, "result", "score")) if success is None else success,
        "ended_at": _get(statement, "timestamp") or _get(statement, "stored"),  # made once the answer is in
        "response_time_s": _seconds(_get(statement, "result", "duration")),
        "item_text": texts[min(texts)] if isinstance(texts, dict) and texts else None,
    }


def _is_subquestion(statement: Any, answers: set[str]) -> bool:
    """The parts of one submission would predict each other, and their whole."""
    whole = _get(statement, "context", "statement", "id")
    parents = _get(statement, "context", "contextActivities", "parent")
    parents = parents if isinstance(parents, list) else [parents]
    in_question = any(str(_get(one, "definition", "type")).endswith("cmi.interaction") for one in parents)
    return whole is not None and (in_question or (str(whole) in answers and any(parents)))


def _score(score: Any) -> Any:
    """The share of the marks. A score that gives none, as `raw` alone, is left for the reader of grades."""
    if not score:
        return None
    try:
        low = float(score.get("min", 0))
        return score.get("scaled") or (float(score["raw"]) - low) / (float(score["max"]) - low)
    except ZeroDivisionError:  # a question that carries no marks
        return None
    except (AttributeError, KeyError, TypeError, ValueError):
        return score if _get(score, "raw") else None


def _seconds(duration: Any) -> Any:
    """What is no ISO 8601 duration is left for the reader of numbers to report."""
    try:
        counts = _DURATION.fullmatch(duration.replace(",", ".")).groups("0")  # type: ignore[union-attr]
        return sum(float(count) * unit for count, unit in zip(counts, _DURATION_UNITS_S, strict=True))
    except (AttributeError, TypeError, ValueError):
        return duration


def _get(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


STATEMENTS = Format("actor verb object", _layout, _is_xapi)
