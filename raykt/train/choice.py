"""Choosing the night's model, on the validation students."""

import numpy as np

from raykt.schema import REFERENCE, Scored, student_index

LEAST_GAIN_NATS = 0.0005  # for each attempt, beyond one standard error


def choose_model(validation: Scored) -> str:
    """The lowest log loss. But a model that reads evidence must clearly beat the best `baseline`, which needs
    no judge to answer a question.
    """
    correct, student = validation.attempts["correct"].to_numpy() == 1, student_index(validation.attempts)
    losses = {
        name: np.bincount(student, -np.log(np.where(correct, p, 1 - p)))  # each student's total
        for name, p in validation.p.items()
        if name != REFERENCE
    }
    ranked = sorted(losses, key=lambda name: losses[name].sum())
    best, baselines = ranked[0], [name for name in ranked if name.endswith("/baseline")]
    if baselines and not _is_clear_gain(losses[baselines[0]] - losses[best], np.bincount(student)):
        return baselines[0]
    return best


def _is_clear_gain(gain_by_student: np.ndarray, attempts: np.ndarray) -> bool:
    students = len(attempts)
    if students < 2:
        return False
    mean = gain_by_student.sum() / attempts.sum()
    squares = np.sum((gain_by_student - mean * attempts) ** 2)
    standard_error = np.sqrt(squares * students / (students - 1)) / attempts.sum()
    return bool(mean - standard_error > LEAST_GAIN_NATS)
