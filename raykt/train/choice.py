"""Choosing the night's model, on the validation students."""

import numpy as np

from raykt.schema import REFERENCE, Floats, Ints, Scored, student_index

LEAST_GAIN_NATS = 0.0005  # for each attempt, beyond its error


def choose_model(validation: Scored) -> str:
    """The one with the lowest log loss.

    But a model that reads evidence must clearly beat the best `baseline`, which answers with no judge.
    """
    correct = validation.attempts["correct"].to_numpy()
    losses = {name: row_losses(p, correct) for name, p in validation.p.items() if name != REFERENCE}
    ranked = sorted(losses, key=lambda name: losses[name].sum())
    best, baselines = ranked[0], [name for name in ranked if name.endswith("/baseline")]
    if baselines and not is_clear_gain(
        losses[baselines[0]] - losses[best], student_index(validation.attempts)
    ):
        return baselines[0]
    return best


def row_losses(p: Floats, correct: Ints) -> Floats:
    return -np.log(np.where(correct == 1, p, 1 - p), dtype=np.float64)


def is_clear_gain(gain: Floats, student: Ints, standard_errors: float = 1) -> bool:
    """`gain` is in nats, for each row. The error is that of resampling students."""
    students, index = np.unique(student, return_inverse=True)
    if len(students) < 2:
        return False
    deviations = np.bincount(index, gain - gain.mean())
    standard_error = np.sqrt(np.sum(deviations**2) * len(students) / (len(students) - 1)) / len(gain)
    return bool(gain.mean() - standard_errors * standard_error > LEAST_GAIN_NATS)
