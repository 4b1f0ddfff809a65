"""What led up to each attempt, and the features that need no fitting to read it."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from raykt.models.history import Past
from raykt.models.timeline import Timeline, groups
from raykt.schema import Flags, Floats, Ints

RECENT = 16  # attempts
NEARNESS = (3.0, 20.0)  # places apart in the order of item ids
STATES = 3  # no answer yet, wrong, right


@dataclass(frozen=True)
class Trail:
    past: Past
    skill: Ints  # the first skill's place in the catalog, or -1
    item: Ints  # likewise
    common: Flags  # whether the item is widely met
    tries: Ints  # earlier answers in that skill
    state: Ints  # the last of them, as in STATES
    last_item: Ints  # 1 + the place of that answer's item, if that is widely met; or 0

    @classmethod
    def of(cls, past: Past, skill_group: Ints, skill: Ints, item: Ints, common: Flags) -> "Trail":
        """`skill_group` also tells apart the skills that the catalog lacks."""
        values = np.column_stack([np.ones_like(past.correct), 1 + past.correct, (item + 1) * common])
        sums = _sums(past, groups(past.student, skill_group + 1), values, [1, 0, 0])
        return cls(past, skill, item, common, *sums.T.astype(int))

    @property
    def residual(self) -> Floats:
        return self.past.correct - self.past.expected

    def recent(self, values: np.ndarray, rows: Ints, fill: int, count: int = RECENT) -> np.ndarray:
        """[rows, count]: the values at the student's last answered rows, latest first."""
        answered = self.past.answered
        windows = sliding_window_view(np.pad(values[answered], (count, 0)), count)[:, ::-1]
        earlier = windows[(np.cumsum(answered) - answered)[rows]]
        earlier[np.arange(count) >= self.past.step[rows, None]] = fill
        return earlier


def nearby_features(trail: Trail) -> Floats:
    """[rows, 4]: how the student lately did on items whose ids lie near this one's, and on how many."""
    rows, far = np.flatnonzero(trail.item >= 0), -(2**30)
    item = np.where(trail.item >= 0, trail.item, far).astype(np.int32)
    distance = np.minimum(np.abs(trail.recent(item, rows, far) - item[rows, None]), 255)
    residual = trail.recent(trail.residual, rows, 0)
    features = np.zeros((len(item), len(NEARNESS), 2), np.float32)
    for column, scale in enumerate(NEARNESS):
        weight = np.exp(-np.arange(256, dtype=np.float32) / scale)[distance]
        total = np.einsum("rk->r", weight)
        features[rows, column, 0] = np.einsum("rk,rk->r", weight, residual) / (total + 2)
        features[rows, column, 1] = np.log1p(total)
    return features.reshape(len(item), -1)


def habit_features(trail: Trail) -> Floats:
    """[rows, 4]: the student's mean residual in each of the STATES, and in this attempt's."""
    case = (trail.state[:, None] == np.arange(STATES)).astype(np.float32)
    totals = _sums(trail.past, trail.past.student, np.hstack([case * trail.residual[:, None], case]), 1)
    habits = 4 * totals[:, :STATES] / (totals[:, STATES:] + 10)
    return np.column_stack([habits, habits[np.arange(len(case)), trail.state]])


def _sums(past: Past, group: Ints, values: Floats, keep: float | list[float]) -> Floats:
    """Over each row's earlier answered rows in its group. See `Timeline.sums`."""
    event = np.flatnonzero(past.answered)
    timeline, values = Timeline(group[event], event), values[event]
    keeps = np.broadcast_to(np.array(keep, np.float32), values.shape)
    return timeline.sums(values, keeps, timeline.latest(group, np.arange(len(group))))
