"""Taking up one student's running sums where their history ends, so that its length costs nothing.

The families run once over the whole history, and a `Recording` notes the result of each running sum. Later
they run over a few of its rows and some new ones. `Resuming` gives the old rows their recorded sums.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from raykt.features.running_sums import RunningSums
from raykt.schema import Floats, Ints

Keep = Floats | list[float] | float


@dataclass(frozen=True)
class Events:
    """What a running sum adds up: answers, or observations."""

    level: str | None  # the column whose labels make the groups; None for one group a student
    group: Ints
    about: Ints  # the row that each comes from
    known_after: Ints


class Summing:
    """The plain way, which sums every event."""

    def steps(self, steps: Ints) -> Ints:
        """Each row's count of earlier answers, from the count among the rows at hand."""
        return steps

    def looks_back(self, answers: int) -> None:
        """A family reads this many of the latest answers directly."""

    def sums(self, events: Events, running: RunningSums, values: Floats, keep: Keep, after: Ints) -> Floats:
        return running.sums(values, keep, after)


@dataclass
class Recording(Summing):
    """For each call in turn: its events, their rows in order, and the sums just after each in that order."""

    calls: list[tuple[Events, Ints, Floats]] = field(default_factory=list)
    look_back: int = 0

    def looks_back(self, answers: int) -> None:
        self.look_back = max(self.look_back, answers)

    def sums(self, events: Events, running: RunningSums, values: Floats, keep: Keep, after: Ints) -> Floats:
        states = running.sums(values, keep, np.append(np.arange(len(values)), -1))
        by_row = np.argsort(events.about, kind="stable")
        self.calls.append((events, events.about[by_row], states[by_row]))
        return states[after]

    def rows_read_from(self, first_row: int) -> Iterator[tuple[str | None, Ints]]:
        """The earlier rows that sums at `first_row` and on may read, with the level that they are read by.

        Those are each group's last event before it, and the events that became known since.
        """
        for events, _, _ in self.calls:
            is_before = events.known_after < first_row
            yield None, events.about[~is_before]
            group, about = events.group[is_before], events.about[is_before]
            last = RunningSums(group, events.known_after[is_before]).latest(
                groups := np.unique(group), np.full(len(groups), first_row)
            )
            yield events.level, about[last]


class Resuming(Summing):
    """For one pass over `old_rows` of the recorded history, followed by new rows."""

    def __init__(self, recording: Recording, old_rows: Ints) -> None:
        self._calls, self._old_rows = iter(recording.calls), old_rows

    def steps(self, steps: Ints) -> Ints:
        left_out = self._old_rows[-1] + 1 - len(self._old_rows)
        return np.append(self._old_rows, steps[len(self._old_rows) :] + left_out)

    def sums(self, events: Events, running: RunningSums, values: Floats, keep: Keep, after: Ints) -> Floats:
        _, recorded_rows, recorded = next(self._calls)
        old = (events.about < len(self._old_rows)).nonzero()[0]
        old = old[events.about[old].argsort(kind="stable")]
        rows = self._old_rows[events.about[old]]
        place_in_row = np.arange(len(rows)) - rows.searchsorted(rows)
        states = np.zeros((len(values) + 1, values.shape[1]), np.float32)
        states[old] = recorded[recorded_rows.searchsorted(rows) + place_in_row]
        if len(old) == len(values):
            return states[after]
        # An old event that keeps nothing, and adds its recorded sum, leaves just that sum.
        values, keep = values.astype(np.float32), np.full(values.shape, keep, np.float32)
        values[old], keep[old] = states[old], 0
        return running.sums(values, keep, after)
