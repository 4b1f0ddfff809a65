"""Running sums over each group's past: the one mechanism behind every feature that counts earlier rows."""

import numpy as np

from raykt.schema import Floats, Ints


class RunningSums:
    """Events, each in a group and known from just after a row. Ties keep the order given."""

    def __init__(self, group: Ints, row: Ints) -> None:
        key = pair_key(group, row)
        self._order = np.argsort(key, kind="stable")
        self._keys = key[self._order]
        group_starts = np.flatnonzero(np.diff(self._keys >> 32, prepend=-1))
        lengths = np.diff(group_starts, append=len(key))
        rank_in_group = np.arange(len(key)) - np.repeat(group_starts, lengths)
        # Slots hold every group's first event, then every second event, and so on, longest groups first.
        # One array operation then advances all groups, and no group's sums touch another's.
        self._groups_at_rank = np.bincount(rank_in_group)
        self._rank_starts = np.cumsum(self._groups_at_rank) - self._groups_at_rank
        place_by_length = np.empty_like(lengths)
        place_by_length[np.argsort(-lengths, kind="stable")] = np.arange(len(lengths))
        self._slot = np.empty_like(key)
        self._slot[self._order] = self._rank_starts[rank_in_group] + np.repeat(place_by_length, lengths)

    def latest(self, group: Ints, row: Ints) -> Ints:
        """For each (group, row), the group's last event from before that row, or -1."""
        at = np.searchsorted(self._keys, pair_key(group, row))
        group_before = np.append(-1, self._keys >> 32)[at]
        event_before = np.append(-1, self._order)[at]
        return np.where(group_before == group, event_before, -1)

    def sums(self, values: Floats, keep: Floats | list[float] | float, after: Ints) -> Floats:
        """The state just after each event of `after` (zero for -1), where state = keep × state + value.

        `values` is [events, columns], and `keep` broadcasts to that.
        """
        event_in_slot = np.empty_like(self._slot)
        event_in_slot[self._slot] = np.arange(len(self._slot))
        state = np.zeros((len(self._slot) + 1, values.shape[1]), np.float32)
        state[:-1] = values.take(event_in_slot, axis=0)
        kept = np.broadcast_to(np.asarray(keep, np.float32), values.shape).take(event_in_slot, axis=0)
        starts, counts = self._rank_starts.tolist(), self._groups_at_rank[1:].tolist()
        for previous, start, count in zip(starts, starts[1:], counts, strict=False):
            state[start : start + count] += kept[start : start + count] * state[previous : previous + count]
        return state.take(np.append(self._slot, -1)[after], axis=0)


def pair_key(first: Ints, second: Ints) -> Ints:
    """One number that sorts by `first` and then by `second`."""
    return (first.astype(np.int64) << 32) + second


def number_pairs(first: Ints, second: Ints) -> Ints:
    """A small number for each distinct pair, such as (student, skill)."""
    return np.unique(pair_key(first, second), return_inverse=True)[1]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges [start, start + length), joined."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
