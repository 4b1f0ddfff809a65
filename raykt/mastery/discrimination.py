"""Discrimination: the correlation between an answer and the student's ability, judged from other answers."""

import numpy as np
from scipy.special import expit

from raykt.mastery.difficulty import STUDENT_RIDGE, FittedBlock
from raykt.schema import Flags, Floats, Ints

LEAST_STUDENTS = 20


def ability_elsewhere(block: FittedBlock, row: Ints, group: Ints) -> Floats:
    """For each group of one student's rows: their ability without those rows, by one Newton step from 0."""
    student = block.answers.student
    p = expit(block.logit - block.ability[student])
    residual, information = block.answers.right - p, p * (1 - p)
    owner = np.zeros(group.max() + 1, int)
    owner[group] = student[row]
    residual, information = (
        np.bincount(student, each)[owner] - np.bincount(group, each[row]) for each in (residual, information)
    )
    return residual / (information + STUDENT_RIDGE)


def correlation_terms(ability: Floats, right: Floats | Flags) -> dict[str, Floats]:
    """To be summed, with one entry for each student."""
    x, y = ability, right.astype(float)
    return {"students": np.ones(len(x)), "x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y}


def correlation(sums: dict[str, Floats]) -> Floats:
    """NaN with too few students, or where they do not differ."""
    students = sums["students"]
    xx, yy, xy = (sums[a + b] - sums[a] * sums[b] / students for a, b in ("xx", "yy", "xy"))
    defined = (students >= LEAST_STUDENTS) & (xx > 1e-6) & (yy > 1e-6)
    return np.where(defined, xy / np.sqrt(np.where(defined, xx * yy, 1)), np.nan)
