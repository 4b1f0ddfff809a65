"""Who has practised what: the rows of the mastery table."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from raykt.features import memberships, numbers, positions, row_label_pairs
from raykt.schema import Floats, Ints, student_index


@dataclass(frozen=True)
class StudentSkills:
    """Pairs of a student and a skill, sorted in that order."""

    skills: pa.Array
    student: Ints
    skill: Ints  # among `skills`
    attempts: Ints
    last_row: Ints  # -1 with no attempts
    last_time: Floats  # NaN with no timed attempts

    @classmethod
    def of(cls, attempts: pa.Table, all_skills: pa.Array | None) -> Self:
        """The skills that each student has practised, or else every one of `all_skills`."""
        weights, own_skills = memberships(attempts, "skill_id")
        skills = own_skills if all_skills is None else all_skills
        row, own_skill = row_label_pairs(weights)
        student = student_index(attempts)
        keys = student[row] * len(skills) + positions(own_skills, skills)[own_skill]
        pairs = np.unique(keys) if all_skills is None else np.arange((student[-1] + 1) * len(skills))
        pair = np.searchsorted(pairs, keys)
        last_row, last_time = np.full(len(pairs), -1), np.full(len(pairs), np.nan)
        np.maximum.at(last_row, pair, row)
        np.fmax.at(last_time, pair, numbers(attempts, "timestamp")[row])
        counts = np.bincount(pair, minlength=len(pairs))
        return cls(skills, pairs // len(skills), pairs % len(skills), counts, last_row, last_time)
