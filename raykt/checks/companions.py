"""Values that come with an answer, such as a hint count or a dialogue's score, should stay related to it."""

import numpy as np

from raykt.checks.days import on_days
from raykt.checks.finding import Finding
from raykt.checks.pairing import Pairing, comparable
from raykt.features.columns import signed_log
from raykt.schema import Floats, Ints

LEAST_ROWS = 50
LEAST_CORRELATION, LEAST_SHARE_LEFT, NOISE_SDS = 0.15, 0.35, 4.5
CORRELATION_SD = 0.03  # from one real day to the next


def check_companions(pairing: Pairing) -> list[Finding]:
    """Whether or not a model reads them, they witness that `correct` is on the right rows."""
    kept, tonight = pairing.kept.attempts, pairing.tonight.attempts
    for name in (name for name in tonight.column_names if name.startswith(("aux_", "response_time"))):
        before, now = (signed_log(comparable(each, name)) for each in (kept, tonight))
        if found := check_relation(
            pairing, name, f"`{name}`", before, now, "One of them may be on the wrong rows."
        ):
            return found
    return []


def check_relation(
    pairing: Pairing, column: str, subject: str, before: Floats, now: Floats, likely_cause: str
) -> list[Finding]:
    """`before` has a value or NaN for each of the champion's rows, and `now` for each of tonight's."""
    old_correct, correct = (each.attempts["correct"].to_numpy() for each in (pairing.kept, pairing.tonight))
    usual, old_count = _correlation(before, old_correct)
    if abs(usual) < LEAST_CORRELATION or old_count < LEAST_ROWS:
        return []

    def share_lost(rows: Ints) -> float | None:
        found, count = _correlation(now[rows], correct[rows])
        if count < LEAST_ROWS or found / usual >= LEAST_SHARE_LEFT:
            return None
        noise = np.sqrt(1 / count + 1 / old_count + CORRELATION_SD**2)
        return 1 - found / usual if abs(usual - found) > NOISE_SDS * noise else None

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        found, _ = _correlation(now[rows], correct[rows])
        message = (
            f"The correlation of {subject} with `correct` is {found:.2f} in the new attempts{on_days(days)}, "
            f"against {usual:.2f} in the champion's. {likely_cause}"
        )
        return Finding("new_rows", "unrelated", message, column, days, size)

    return pairing.by_day(LEAST_ROWS, share_lost, describe)


def _correlation(value: Floats, correct: Ints) -> tuple[float, int]:
    """With the number of rows that it rests on, which is 0 where the answers hardly vary."""
    has_value = ~np.isnan(value)
    value, correct = value[has_value], correct[has_value]
    if not len(value) or not 0.1 < correct.mean() < 0.9:
        return 0.0, 0
    return float(np.corrcoef(value, correct)[0, 1]) if np.ptp(value) else 0.0, len(value)
