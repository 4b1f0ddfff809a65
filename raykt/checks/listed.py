"""The checks against a run of format 2, which kept no history and only lists its scored students' answers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from raykt.checks.export import check_export
from raykt.checks.finding import Finding
from raykt.checks.pairing import Pairing
from raykt.checks.past import check_past, renamed_students
from raykt.config import Config
from raykt.evaluate import Forecast
from raykt.features import Histories
from raykt.schema import Flags, answer_times


def check_listed_past(listed: pa.Table, later: pa.Table, config: Config) -> list[Finding]:
    """`listed` has `student_id`, `attempt_id` and `correct`, in the attempts table's order."""
    pairing = Pairing.of(Histories(listed), Histories(later), config.ingest.timezone)
    if renamed := renamed_students(pairing):
        return [renamed]
    return check_past(pairing, ["correct"], config.promotion)


def check_after_listed(
    listed: pa.Table,
    tonight: Histories,
    is_unlisted_student: Flags,
    read: Sequence[str],
    forecast: Forecast | None,
    config: Config,
) -> list[Finding]:
    """Tonight's own copy of the past stands in for the history, once the listed answers vouch for it.

    `is_unlisted_student` marks the rows of students whom the run trained on and never scored.
    """
    if found := check_listed_past(listed, tonight.attempts, config):
        return found
    _, paired = Pairing.of(Histories(listed), tonight, config.ingest.timezone).paired_rows()
    time = answer_times(tonight.attempts)
    is_past = is_unlisted_student & (time <= time[paired].max(initial=-np.inf))
    is_past[paired] = True
    return check_export(tonight.take(np.flatnonzero(is_past)), tonight, read, forecast, config)
