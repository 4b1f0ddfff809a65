"""An item's news: other students' answers to it, since the model's data ended and before a row began."""

import numpy as np
import pyarrow as pa

from raykt.features.clock import start_known
from raykt.features.columns import numbers
from raykt.features.running_sums import number_pairs, pair_key
from raykt.schema import Flags, Floats, Ints, codes, student_index

NEWS_COLUMNS = "news_answers", "news_rights"
LONG_ATTEMPT_S = 300.0  # where an attempt's start or end is not given, it may have taken this long


def with_item_news(attempts: pa.Table, is_later: Flags) -> pa.Table:
    """Adds NEWS_COLUMNS. Only the rows that are `is_later` give news, or hear it.

    A student's own answers are no news: they are in the history.
    """
    if "item_id" not in attempts.column_names or "timestamp" not in attempts.column_names:
        return attempts
    student, item, correct = (
        student_index(attempts),
        codes(attempts["item_id"])[0],
        numbers(attempts, "correct"),
    )
    began, ended = _bounds(attempts, student, answered=~np.isnan(correct))
    rows = np.flatnonzero(is_later & (item >= 0) & ~np.isnan(began))
    counts = np.column_stack([~np.isnan(correct[rows]), correct[rows] == 1]).astype(int)
    _, time_rank = np.unique(np.append(ended[rows], began[rows]), return_inverse=True)
    end_rank, start_rank = np.split(time_rank, 2)

    def ended_before(group: Ints) -> Ints:
        """Each row's totals of `counts`, over its group's rows that ended before it began."""
        keys = pair_key(group, end_rank)
        order = np.argsort(keys)
        totals = np.pad(counts[order].cumsum(axis=0), ((1, 0), (0, 0)))
        first = np.searchsorted(keys[order], pair_key(group, np.zeros_like(group)))
        return totals[np.searchsorted(keys[order], pair_key(group, start_rank))] - totals[first]

    news = np.zeros((len(NEWS_COLUMNS), len(attempts)), np.float32)
    news[:, rows] = (ended_before(item[rows]) - ended_before(number_pairs(item[rows], student[rows]))).T
    for name, values in zip(NEWS_COLUMNS, news, strict=True):
        attempts = attempts.append_column(name, [values])
    return attempts


def _bounds(attempts: pa.Table, student: Ints, answered: Flags) -> tuple[Floats, Floats]:
    """The earliest that each row may have begun, and the latest that it may have ended.

    A stamp that is no known start may be either. Were it taken for the start, the number of classmates who
    had answered by then would tell how long the attempt took. A question with no time is asked last.
    """
    stamp, row = numbers(attempts, "timestamp"), np.arange(len(attempts))
    last_timed = np.maximum.accumulate(np.where(answered & ~np.isnan(stamp), row, -1))
    before = np.append(-1, last_timed[:-1])
    last_stamp = np.where((before >= 0) & (student[before] == student), stamp[before], np.nan)
    began = np.where(start_known(attempts), stamp, np.fmax(stamp - LONG_ATTEMPT_S, last_stamp))
    began = np.where(np.isnan(stamp), np.where(answered, np.nan, np.inf), began)

    duration, given_end = numbers(attempts, "response_time_s"), numbers(attempts, "ended_at")
    ended = np.where(np.isnan(given_end), stamp + np.nan_to_num(duration, nan=LONG_ATTEMPT_S), given_end)
    return began, np.where(answered, ended, np.inf)
