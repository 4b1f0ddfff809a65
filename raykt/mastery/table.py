"""The mastery table: a row for each student and skill."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.features import Histories, memberships, numbers, positions
from raykt.mastery.model import MasteryModel
from raykt.mastery.next_answer import next_answer_chances
from raykt.mastery.record import Asked
from raykt.mastery.student_skills import StudentSkills
from raykt.predict import SavedModel
from raykt.schema import Floats, TaskMap, codes, is_synthetic, student_starts

ROWS_AT_ONCE = 500_000
TIME = pa.timestamp("us", "UTC")
COLUMNS = pa.schema(
    {"student_id": pa.string(), "skill_id": pa.string(), "p": pa.float32(), "attempts": pa.int64()}
    | dict.fromkeys(["mastery", "low", "high"], pa.float32())
    | {"last_practised_at": TIME, "as_of": TIME, "run_id": pa.string()}
)


@dataclass(frozen=True)
class RunModels:
    run_id: str
    served: SavedModel  # gives `p`
    mastery: MasteryModel
    all_skills: bool  # a row for every skill, and not only for those practised


def mastery_table(
    models: RunModels,
    histories: Histories,
    at: float | None = None,
    map_tasks: TaskMap = starmap,
) -> Iterator[pa.Table]:
    """In one block or more. Attempts after `at` are left out; by default it is the time of the last one."""
    attempts = histories.attempts
    if at is None and "timestamp" in attempts.column_names:
        at = pc.max(attempts["timestamp"]).as_py()
    skills = memberships(attempts, "skill_id")[1] if models.all_skills else None
    most_students = max(1, ROWS_AT_ONCE // len(skills)) if skills else None
    blocks = histories.blocks(most_students=most_students)
    labels, synthetic = {"run_id": models.run_id, "model": models.served.name}, is_synthetic(attempts)
    for table in map_tasks(_block, ((models, block, at, skills) for block in blocks)):
        yield marked_if(synthetic, table).replace_schema_metadata(labels)


def marked_if(synthetic: bool, table: pa.Table) -> pa.Table:
    return table.append_column("synthetic", [np.ones(len(table), bool)]) if synthetic else table


def as_times(seconds: Floats) -> pa.Array:
    microseconds = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64)
    return pa.array(microseconds, TIME, mask=np.isnan(seconds))


def _block(models: RunModels, histories: Histories, at: float | None, skills: pa.Array | None) -> pa.Table:
    groups = [name for name in histories.attempts.column_names if name.startswith("group_")]
    schema = pa.schema([*COLUMNS, *(pa.field(name, pa.string()) for name in groups)])
    as_of = np.nan if at is None else at
    # Times are compared as the table gives them, so that an attempt counts at its own `last_practised_at`.
    is_later = np.round(numbers(histories.attempts, "timestamp") * 1e6) > np.round(as_of * 1e6)
    histories = histories.take(np.flatnonzero(~is_later))
    attempts = histories.attempts
    if not len(attempts):
        return schema.empty_table()

    starts, pairs = student_starts(attempts), StudentSkills.of(attempts, skills)
    student, times = pairs.student, np.full(len(pairs.student), as_of)
    skill = positions(pairs.skills, models.mastery.difficulty.skills)[pairs.skill]
    columns = {
        "student_id": attempts["student_id"].take(starts[student]),
        "skill_id": pairs.skills.take(pairs.skill),
        "p": next_answer_chances(models.served, histories, pairs),
        "attempts": pairs.attempts,
        **models.mastery.estimates(histories, Asked(student, skill, starts[student + 1], times)),
        "last_practised_at": as_times(pairs.last_time),
        "as_of": as_times(times),
        "run_id": pa.repeat(models.run_id, len(student)),
        **{name: _latest_value(attempts, name).take(student) for name in groups},
    }
    return pa.table(columns).cast(schema)


def _latest_value(attempts: pa.Table, name: str) -> pa.ChunkedArray:
    """[students]: the last that is not blank, as a student may change class."""
    rows_with_value = np.where(codes(attempts[name])[0] >= 0, np.arange(len(attempts)), -1)
    row = np.maximum.reduceat(rows_with_value, student_starts(attempts)[:-1])
    return attempts[name].take(pa.array(row, mask=row < 0))
