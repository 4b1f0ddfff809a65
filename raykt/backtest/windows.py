"""Where a backtest cuts a term."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from raykt.errors import InputError
from raykt.schema import Floats, answer_times

LEAST_TRAINING_ATTEMPTS = 100


@dataclass(frozen=True)
class Window:
    """The days that one model is asked about. Its data ends where they begin."""

    cut: date
    start_s: float
    stop_s: float

    @classmethod
    def of(cls, cut: date, days: int, timezone: str) -> "Window":
        zone = ZoneInfo(timezone)
        start, stop = (
            datetime.combine(day, time(), zone).timestamp() for day in (cut, cut + timedelta(days))
        )
        return cls(cut, start, stop)


def possible_windows(attempts: pa.Table, days: int, timezone: str) -> list[Window]:
    """Back to back from the term's last day, each with attempts in it and enough before it. Oldest first.

    A term of under two windows' length gets shorter ones.
    """
    times = np.sort(answer_times(attempts))
    times = times[np.isfinite(times)]
    if len(times) <= LEAST_TRAINING_ATTEMPTS:
        return []

    def day_of(epoch_s: float) -> date:
        return datetime.fromtimestamp(epoch_s, ZoneInfo(timezone)).date()

    days = max(1, min(days, ((day_of(times[-1]) - day_of(times[0])).days + 1) // 2))
    windows: list[Window] = []
    remaining = len(times)
    while True:
        window = Window.of(day_of(times[remaining - 1]) - timedelta(days - 1), days, timezone)
        remaining = int(np.searchsorted(times, window.start_s))
        if remaining < LEAST_TRAINING_ATTEMPTS:
            return windows[::-1]
        windows.append(window)


def evenly_chosen(windows: list[Window], count: int) -> list[Window]:
    """The last is always among them."""
    places = np.linspace(len(windows) - 1, 0, min(count, len(windows))).round().astype(int)
    return [windows[place] for place in sorted(places)]


def checked(windows: Sequence[Window], times: Floats) -> list[Window]:
    """In order. Those that a user named may overlap, or miss the term."""
    ordered = sorted(windows, key=lambda window: window.cut)
    for window, following in zip(ordered, [*ordered[1:], None], strict=True):
        before = int((np.isfinite(times) & (times < window.start_s)).sum())
        if following and following.start_s < window.stop_s:
            problem = f"its days run into those of --cut {following.cut}. Move it, or lower --days"
        elif before < LEAST_TRAINING_ATTEMPTS:
            problem = (
                f"{before} attempts come before it, of the {LEAST_TRAINING_ATTEMPTS} needed. Move it later"
            )
        elif not ((times >= window.start_s) & (times < window.stop_s)).any():
            problem = "no attempt falls in the days after it. Move it, or raise --days"
        else:
            continue
        raise InputError(f"--cut {window.cut}: {problem}.")
    return ordered
