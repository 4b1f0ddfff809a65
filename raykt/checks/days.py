"""Attempts by calendar day."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.features.columns import numbers
from raykt.schema import Ints

NO_DAY = np.iinfo(np.int32).min
MOST_DAYS_NAMED = 4
LATEST_DAYS_POOLED = 3, 7


@dataclass(frozen=True)
class Span:
    """The rows of one day, or of several. Rows with no time are on no day."""

    rows: Ints
    days: list[str]
    is_pooled: bool


def day_numbers(attempts: pa.Table, timezone: str) -> Ints:
    """Each row's day since 1970, or NO_DAY."""
    seconds = numbers(attempts, "timestamp")
    is_timed = np.abs(seconds) < 2e11  # a calendar ends in the year 9999
    moments = pa.array(np.where(is_timed, seconds, 0).astype(np.int64), pa.timestamp("s", timezone))
    local = moments if timezone == "UTC" else pc.local_timestamp(moments)
    return np.where(is_timed, local.cast(pa.int64()).to_numpy() // 86_400, NO_DAY).astype(np.int32)


def spans(rows: Ints, day: Ints) -> Iterator[Span]:
    """Each day of these rows. Then, as a small day shows little, the latest few together, and all."""
    rows = rows[np.argsort(day[rows], kind="stable")]
    days, starts = np.unique(day[rows], return_index=True)
    if not len(days):
        return
    for at, of_day in enumerate(np.split(rows, starts[1:])):
        yield Span(of_day, dates(days[at : at + 1]), is_pooled=False)
    for count in sorted({min(count, len(days)) for count in (*LATEST_DAYS_POOLED, len(days))} - {1}):
        yield Span(rows[starts[-count] :], dates(days[-count:]), is_pooled=True)


def dates(days: Ints) -> list[str]:
    return [str(np.datetime64(int(day), "D")) for day in np.unique(days) if day != NO_DAY]


def on_days(days: Sequence[str]) -> str:
    """Words to follow a noun, with their leading space."""
    if len(days) > MOST_DAYS_NAMED:
        return f" on {len(days)} days from {days[0]} to {days[-1]}"
    return f" on {', '.join(days)}" if days else ""
