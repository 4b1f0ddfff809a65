"""Times such as 1970 or 2099 among real ones, which an export writes where it has none."""

import numpy as np

from raykt.ingest.attempts.rows import AttemptRows
from raykt.ingest.ledger import Ledger, Reason
from raykt.schema import Flags, Floats

YEAR_S = 365.25 * 86_400
REAL_FROM_S, REAL_UNTIL_S = 20 * YEAR_S, 90 * YEAR_S  # 1990 and 2060
MOST_SPREAD_S = 3 * YEAR_S  # between the quartiles. Wider times are counted from some zero, and are no dates
LEAST_DISTANCE_S = 5 * YEAR_S
STRAY_TIME = Reason(
    "with a time many years from the others, such as 1970 or 2099", "Write the real time, or leave it blank."
)


def set_aside_stray_times(rows: AttemptRows, ledger: Ledger) -> None:
    """A stray end beside a real start costs the attempt only its end. A question may be about any time."""
    answered = rows.kept & rows.has("correct")
    clock = rows.clock()
    if not (bounds := _real_range(clock[answered & ~np.isnan(clock)])):
        return

    def is_stray(time: Floats) -> Flags:
        return answered & ((time < bounds[0]) | (time > bounds[1]))

    rows.set_aside(np.flatnonzero(is_stray(clock)), STRAY_TIME, ledger)
    if "ended_at" in rows.values and (stray := is_stray(rows.values["ended_at"]) & rows.kept).any():
        rows.values["ended_at"][stray] = np.nan
        ledger.note(
            f"{stray.sum():,} attempts end many years from the others, and their ends count as blank."
        )


def _real_range(times: Floats) -> tuple[float, float] | None:
    """None where the times are not dates, as in a log that counts from each student's first attempt."""
    dates = times[(times >= REAL_FROM_S) & (times < REAL_UNTIL_S)]
    if len(dates) < max(1, len(times) / 10, min(10, len(times) / 2)):
        return None
    low, high = np.quantile(dates, [0.25, 0.75], method="nearest")
    if high - low > MOST_SPREAD_S:
        return None
    distance = LEAST_DISTANCE_S + 3 * (high - low)
    return low - distance, high + distance
