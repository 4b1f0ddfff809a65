"""Running sums over each group's past: the one mechanism behind every history feature."""

import numpy as np

from raykt.schema import Floats, Ints


class Timeline:
    """Events, each in a group and known from just after a row. Ties keep the order given."""

    def __init__(self, group: Ints, row: Ints) -> None:
        key = pair_key(group, row)
        self._order = np.argsort(key, kind="stable")
        self._keys = key[self._order]
        first = np.flatnonzero(np.diff(self._keys >> 32, prepend=-1))
        lengths = np.diff(first, append=len(key))
        rank = np.arange(len(key)) - np.repeat(first, lengths)
        # Slots hold every group's first event, then every second event, and so on, longest groups first.
        # One array operation then advances all groups, and no group's sums touch another's.
        self._alive = np.bincount(rank)
        self._offsets = np.cumsum(self._alive) - self._alive
        place = np.empty_like(lengths)
        place[np.argsort(-lengths, kind="stable")] = np.arange(len(lengths))
        self._slot = np.empty_like(key)
        self._slot[self._order] = self._offsets[rank] + np.repeat(place, lengths)

    def latest(self, group: Ints, row: Ints) -> Ints:
        """For each (group, row), the group's last event from before that row, or -1."""
        at = np.searchsorted(self._keys, pair_key(group, row))
        groups, events = np.append(-1, self._keys >> 32), np.append(-1, self._order)
        return np.where(groups[at] == group, events[at], -1)

    def sums(self, values: Floats, keep: Floats, at: Ints) -> Floats:
        """The state just after the events `at` (zero for -1), where state = keep × state + value.

        `values` and `keep` are [events, columns].
        """
        event = np.empty_like(self._slot)
        event[self._slot] = np.arange(len(event))
        state = np.zeros((len(event) + 1, values.shape[1]), np.float32)
        state[:-1], keep = values.take(event, axis=0), keep.take(event, axis=0)
        offsets = self._offsets.tolist()
        for before, start, alive in zip(offsets, offsets[1:], self._alive[1:].tolist(), strict=False):
            state[start : start + alive] += keep[start : start + alive] * state[before : before + alive]
        return state.take(np.append(self._slot, -1)[at], axis=0)


def pair_key(group: Ints, row: Ints) -> Ints:
    return (group.astype(np.int64) << 32) + row


def groups(student: Ints, label: Ints) -> Ints:
    """A small number for each (student, label)."""
    return np.unique(pair_key(student, label), return_inverse=True)[1]


def runs(starts: Ints, lengths: Ints) -> Ints:
    """The ranges [start, start + length), joined."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
