"""Running sums over each group's past: the one mechanism behind every feature that counts earlier rows."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from raykt.schema import Floats, Ints


class RunningSums:
    """Events, each in a group and known from just after a row. Ties keep the order given."""

    def __init__(self, group: Ints, row: Ints) -> None:
        key = pair_key(group, row)
        self._order = np.argsort(key, kind="stable")
        self._keys = key[self._order]

    @cached_property
    def _slots(self) -> tuple[Ints, Ints]:
        """Each event's slot, and how many groups have a first event, a second one, and so on.

        Slots hold every group's first event, then every second event, and so on, longest groups first.
        One array operation then advances all groups, and no group's sums touch another's.
        """
        bounds = np.flatnonzero(np.diff(self._keys >> 32, prepend=-1, append=-1))
        group_starts, lengths = bounds[:-1], bounds[1:] - bounds[:-1]
        rank_in_group = np.arange(len(self._keys)) - group_starts.repeat(lengths)
        groups_at_rank = np.bincount(rank_in_group)
        rank_starts = groups_at_rank.cumsum() - groups_at_rank
        place_by_length = np.empty_like(lengths)
        place_by_length[np.argsort(-lengths, kind="stable")] = np.arange(len(lengths))
        slot = np.empty_like(self._keys)
        slot[self._order] = rank_starts[rank_in_group] + place_by_length.repeat(lengths)
        return slot, groups_at_rank

    def latest(self, group: Ints, row: Ints) -> Ints:
        """For each (group, row), the group's last event from before that row, or -1."""
        if not len(self._keys):
            return np.full(len(group), -1)
        before = self._keys.searchsorted(pair_key(group, row)) - 1
        return np.where((before >= 0) & (self._keys[before] >> 32 == group), self._order[before], -1)

    def sums(self, values: Floats, keep: Floats | list[float] | float, after: Ints) -> Floats:
        """The state just after each event of `after` (zero for -1), where state = keep × state + value.

        `values` is [events, columns], and `keep` broadcasts to that.
        """
        slot, groups_at_rank = self._slots
        event_in_slot = np.empty_like(slot)
        event_in_slot[slot] = np.arange(len(slot))
        state = np.zeros((len(slot) + 1, values.shape[1]), np.float32)
        state[:-1] = values.take(event_in_slot, axis=0)
        kept = np.broadcast_to(np.asarray(keep, np.float32), values.shape).take(event_in_slot, axis=0)
        counts = groups_at_rank[: (groups_at_rank > 1).sum() + 1].tolist()
        previous = start = 0
        for previous_count, count in pairwise(counts):
            previous, start = start, start + previous_count
            state[start : start + count] += kept[start : start + count] * state[previous : previous + count]
        # From here the longest group is alone, and stepping through its rows is quicker than slicing.
        rest = sum(counts)
        for last, this, share in zip(state[rest - 1 :], state[rest:], kept[rest:], strict=False):
            this += share * last
        return state.take(np.append(slot, -1)[after], axis=0)


def pair_key(first: Ints, second: Ints) -> Ints:
    """One number that sorts by `first` and then by `second`."""
    return (first.astype(np.int64) << 32) + second


def number_pairs(first: Ints, second: Ints) -> Ints:
    """A small number for each distinct pair, such as (student, skill)."""
    return np.unique(pair_key(first, second), return_inverse=True)[1]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges [start, start + length), joined."""
    return np.arange(lengths.sum()) + (starts - (lengths.cumsum() - lengths)).repeat(lengths)
