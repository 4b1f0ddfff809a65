"""The checks on the data, in the order in which their findings best explain a fault."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from raykt.checks.answers import NEW_TERM_SD, check_answers, check_level
from raykt.checks.columns import check_columns, missing_columns
from raykt.checks.companions import check_companions
from raykt.checks.dialogues import check_dialogues
from raykt.checks.expectation import Expectation
from raykt.checks.finding import Finding
from raykt.checks.pairing import Pairing
from raykt.checks.past import check_past, renamed_students
from raykt.checks.repeats import check_repeats
from raykt.config import Config
from raykt.evaluate import Forecast
from raykt.features import Histories
from raykt.schema import Floats, is_carried

NOT_COMPARED = "student_id", "attempt_id", "carried", "start_known"
LEAST_ROWS_TO_EXPECT_FROM = 100


def check_export(
    kept: Histories, tonight: Histories, read: Sequence[str], forecast: Forecast | None, config: Config
) -> list[Finding]:
    """`kept` is what the champion learned from, with dialogue scores only if one judge gave tonight's too.

    `read` has the names or patterns of the columns that it reads. `forecast` is its own, for `tonight`.
    """
    carried, timezone = is_carried(kept.attempts), config.ingest.timezone
    this_term = kept.take(np.flatnonzero(~carried)) if carried.any() else kept
    if carried.all():  # a new term is rightly unlike the last, so only a gross fault shows
        if len(carried) < LEAST_ROWS_TO_EXPECT_FROM:
            return []
        expected = Expectation.of(kept.attempts, tonight.attempts)
        return check_level(Pairing.of(this_term, tonight, timezone), expected, NEW_TERM_SD)

    pairing = Pairing.of(this_term, tonight, timezone)
    if renamed := renamed_students(pairing):
        return [renamed]
    had = [
        name
        for name in this_term.attempts.column_names
        if name not in NOT_COMPARED
        and any(fnmatchcase(name, pattern) for pattern in read)
        and this_term.attempts[name].null_count < len(this_term.attempts)
    ]
    remaining = [name for name in had if name in tonight.attempts.column_names]
    findings = [
        *missing_columns(had, remaining),
        *check_repeats(pairing),
        *check_past(pairing, remaining, config.promotion),
        *check_columns(pairing, remaining),
    ]
    if len(carried) >= LEAST_ROWS_TO_EXPECT_FROM and len(pairing.new_rows):
        expected = Expectation.of(kept.attempts, tonight.attempts)
        champion_p = None if forecast is None else _by_row(forecast)
        findings += check_answers(pairing, expected, champion_p) or check_companions(pairing)
    return findings + check_dialogues(pairing, config.promotion)


def _by_row(forecast: Forecast) -> Floats:
    p = np.full(len(forecast.attempts), np.nan, np.float32)
    p[forecast.rows] = forecast.p
    return p
