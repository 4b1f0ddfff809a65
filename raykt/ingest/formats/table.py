"""Any table: raykt's columns, the names that they commonly go by, and the user's mapping."""

import re

import pyarrow.compute as pc

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError
from raykt.ingest.columns import choose, find, key, match, require, require_once
from raykt.ingest.formats.layout import Derived, Format, Layout
from raykt.ingest.values import Column

NAMES = {
    "student_id": "student_id user_id learner_id anon_student_id pupil_id uid student user learner username",
    "skill_id": "skill_id skill_ids skill skills skill_name kc_id kc kcs knowledge_component concept_id "
    "concept concepts topic_id topic",
    "correct": "correct is_correct answered_correctly was_correct correctness outcome success score",
    "attempt_id": "attempt_id interaction_id response_id order_id",
    "order": "order order_id",
    "timestamp": "timestamp start_time started_at start_timestamp timestamp_ms event_time datetime "
    "attempted_at created_at ts date time",
    "ended_at": "ended_at end_time answered_at submitted_at completed_at finished_at",
    "item_id": "item_id problem_id question_id exercise_id item problem_name",
    "item_text": "item_text question_text problem_text",
    "unit": "unit unit_id unit_name",
    "difficulty": "difficulty difficulty_band",
    "response_time_s": "response_time_s response_time_sec response_time_seconds response_time duration_s",
    "response_time_ms": "response_time_ms ms_first_response duration_ms",
    "split": "split",
    "synthetic": "synthetic",
}
_OPEN_ENDED = re.compile(r"(aux|group)_\w+")

ANY = Format("", lambda sheet, config: Layout(sheet))
GERVET: Format = Format(
    "user_id item_id timestamp correct skill_id",
    ANY.layout,
    lambda sheet: sorted(map(key, sheet.header)) == sorted(map(key, GERVET.marks.split())),
)


def plan(layout: Layout, config: IngestConfig, questions: bool) -> dict[str, Derived]:
    """Where each of raykt's columns comes from: the user's word, else the format's, else a usual name."""
    header, file = layout.sheet.header, layout.sheet.source.file
    for target in config.columns:
        if target not in NAMES and not _OPEN_ENDED.fullmatch(target):
            raise InputError(
                f"ingest.columns: raykt has no column `{target}`. The key is raykt's name and the value is "
                f"yours. Keys: {', '.join(NAMES)}, aux_NAME, group_NAME."
            )
    taken = {
        name for one in layout.columns.values() for name in ([one] if isinstance(one, str) else one.sources)
    }
    found = match([name for name in header if name not in taken], NAMES)
    snake = {re.sub(r"\W+", "_", name.strip().lower()): name for name in header}
    found |= {name: column for name, column in snake.items() if _OPEN_ENDED.fullmatch(name)}
    found |= {target: column for target, column in layout.columns.items() if isinstance(column, str)}
    found = choose(found, header, config.columns)
    for target, column in found.items():
        if target not in layout.columns:
            require_once(file, header, column)
    columns = {target: Derived([column]) for target, column in found.items()}
    if key(found.get("timestamp", "")) == "date" and (clock := find(header, "time")):
        columns["timestamp"] = Derived([found["timestamp"], clock], _date_and_time)
    for target, derived in layout.columns.items():
        if isinstance(derived, Derived) and target not in config.columns:
            columns[target] = derived
    # With fewer names known, the line taken for a header may be a child's words.
    has = f" (it has {', '.join(name[:40] for name in header[:40])})" if len(found) > 1 else ""
    needed = ["student_id", "skill_id", "correct"]
    if questions:  # a run knows its items' skills
        needed = ["student_id"] if "item_id" in columns else ["student_id", "skill_id"]
    require(file, columns, needed, "ingest.columns", has)
    return columns


def _date_and_time(day: Column, clock: Column) -> Column:
    is_clock = pc.match_substring(clock, ":").fill_null(False)
    return pc.if_else(is_clock, pc.binary_join_element_wise(day, clock, " "), day)
