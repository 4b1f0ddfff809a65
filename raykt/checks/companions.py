"""Values that come with an answer, such as a hint count or a dialogue's score, should stay related to it."""

import numpy as np
import pyarrow as pa

from raykt.checks.days import on_days
from raykt.checks.finding import Finding
from raykt.checks.pairing import Pairing, comparable
from raykt.features.columns import signed_log
from raykt.schema import Floats, Ints

Pairs = tuple[Floats, Floats]  # two values for each row, either of which may be NaN

LEAST_ROWS, MOST_SHARE_ALIKE = 50, 0.9
LEAST_CORRELATION, MOST_SHARE_LOST, MOST_LOST, NOISE_SDS = 0.15, 0.65, 0.4, 4.5
CORRELATION_SD = 0.03  # from one real day to the next


def check_companions(pairing: Pairing) -> list[Finding]:
    """Whether or not a model reads them, they witness that `correct` is on the right rows."""
    kept, tonight = pairing.kept.attempts, pairing.tonight.attempts
    for name in (name for name in tonight.column_names if name.startswith(("aux_", "response_time"))):
        before, now = (with_answers(each, signed_log(comparable(each, name))) for each in (kept, tonight))
        subject, cause = f"`{name}` with `correct`", "One of them may be on the wrong rows."
        if found := check_relation(pairing, name, subject, before, now, cause):
            return found
    return []


def with_answers(attempts: pa.Table, values: Floats) -> Pairs:
    return values, attempts["correct"].to_numpy().astype(np.float32)


def check_relation(
    pairing: Pairing, column: str, subject: str, before: Pairs, now: Pairs, likely_cause: str
) -> list[Finding]:
    """`before` is for the champion's rows, and `now` for tonight's."""
    usual, old_count = _correlation(before, slice(None))
    if abs(usual) < LEAST_CORRELATION or old_count < LEAST_ROWS:
        return []

    def share_lost(rows: Ints) -> float | None:
        found, count = _correlation(now, rows)
        lost = (usual - found) * np.sign(usual)
        if count < LEAST_ROWS or lost <= min(MOST_SHARE_LOST * abs(usual), MOST_LOST):
            return None
        noise = np.sqrt(1 / count + 1 / old_count + CORRELATION_SD**2)
        return 1 - found / usual if lost > NOISE_SDS * noise else None

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        message = (
            f"The correlation of {subject} is {_correlation(now, rows)[0]:.2f} in the new "
            f"attempts{on_days(days)}, against {usual:.2f} in the champion's. {likely_cause}"
        )
        return Finding("new_rows", "unrelated", message, column, days, size)

    return pairing.by_day(LEAST_ROWS, share_lost, describe)


def _correlation(pairs: Pairs, rows: Ints | slice) -> tuple[float, int]:
    """With the number of rows that it rests on, which is 0 where the second value hardly varies."""
    first, second = (each[rows] for each in pairs)
    has_both = ~np.isnan(first + second)
    first, second = first[has_both], second[has_both]
    if not len(first) or np.mean(second == np.median(second)) > MOST_SHARE_ALIKE:
        return 0.0, 0
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) else 0.0, len(first)
