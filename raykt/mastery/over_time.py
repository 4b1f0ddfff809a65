"""One student's mastery over time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.errors import DamagedError
from raykt.features import Histories, memberships, numbers, row_label_pairs
from raykt.mastery.model import before_each_attempt
from raykt.mastery.record import Asked
from raykt.mastery.saved import load_mastery
from raykt.mastery.table import as_times
from raykt.store import Location, read_history


def mastery_over_time(run_folder: Location, student: str, skills: pa.ChunkedArray) -> pa.Table:
    """A row for each attempt at each of these skills, in order, with mastery just before and after it."""
    model, kept = load_mastery(run_folder), read_history(run_folder)
    if kept is None:
        raise DamagedError(f"{run_folder}/history is missing.")
    history = Histories(*kept).take(np.flatnonzero(pc.is_in(kept[0]["student_id"], pa.array([student]))))
    answers = model.answers(history)
    row = answers.tag_row
    times = numbers(history.attempts, "timestamp")[row]
    before = model.estimates(history, before_each_attempt(history, answers))
    weights, own_skills = memberships(history.attempts, "skill_id")
    columns = {
        "skill_id": own_skills.take(row_label_pairs(weights)[1]),
        "step": row + 1,
        "timestamp": as_times(times),
        "correct": answers.right[row].astype(np.int8),
        "mastery_before": before["mastery"],
        **model.estimates(history, Asked(answers.tag_student, answers.tag_skill, row + 1, times)),
    }
    return pa.table(columns).filter(pc.is_in(columns["skill_id"], skills.combine_chunks()))
