"""Conversational features: the dialogue scores and `aux_` values known when each attempt began."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from raykt.models.columns import mean_over_labels, pairs
from raykt.models.history import Past
from raykt.models.timeline import Timeline, groups
from raykt.schema import Floats, Ints

# Each source gives these views of its values, in this order, and then AMOUNTS columns of how much is known.
VIEWS = ("latest", "mean", "mean in the skill")
AMOUNTS = 3


@dataclass(frozen=True)
class Events:
    row: Ints  # the attempt that each is about
    known_after: Ints  # it may inform the rows after this one
    values: Floats  # [events, values], standardised


def dialogue_events(past: Past, starts_s: Floats, row: Ints, ended_s: Floats, values: Floats) -> Events:
    """A dialogue informs the student's later rows that began at or after its end.

    Where the dialogue's end or its attempt's start is not given, it is taken to end before the next attempt.
    """
    # Complex numbers sort by (student, time). An attempt with no start counts as starting with the one
    # before it, and a question with no start is asked after everything.
    clock = np.empty(len(starts_s), complex)
    clock.real = past.student
    clock.imag = np.where(np.isnan(starts_s), np.where(past.answered, -np.inf, np.inf), starts_s)
    clock = np.maximum.accumulate(clock)
    end = clock[row]
    end.imag = np.where(np.isnan(starts_s[row]), end.imag, np.fmax(end.imag, ended_s))
    known_after = np.maximum(np.searchsorted(clock, end) - 1, row)
    order = np.lexsort((row, end.imag))
    order = order[past.answered[row[order]]]
    return Events(row[order], known_after[order], values[order])


def evidence_features(past: Past, skills: sparse.csr_array, events: Events, latest_only: bool) -> Floats:
    """[rows, len(VIEWS) × values + AMOUNTS]. All are zero until the student's first event is known."""
    rows, width = np.arange(len(past.student)), events.values.shape[1]
    counted = np.column_stack([events.values, np.ones(len(events.row), np.float32)])

    timeline = Timeline(past.student[events.row], events.known_after)
    latest = timeline.latest(past.student, rows)
    total = timeline.sums(counted, np.full_like(counted, 0.95), latest)
    age = past.step - past.step[np.append(events.row, 0)[latest]]

    row, skill = pairs(skills)
    event, event_skill = pairs(skills[events.row])
    group = groups(past.student[np.append(row, events.row[event])], np.append(skill, event_skill))
    timeline = Timeline(group[len(row) :], events.known_after[event])
    keep = np.full_like(counted[event], 0.8)
    in_skill = timeline.sums(counted[event], keep, timeline.latest(group[: len(row)], row))
    in_skill = mean_over_labels(skills, in_skill)

    means = [each[:, :width] / (each[:, width:] + 1) * (not latest_only) for each in (total, in_skill)]
    amounts = [np.log1p(total[:, width]), np.log1p(in_skill[:, width]), (latest >= 0) / np.maximum(age, 1)]
    return np.column_stack([np.pad(events.values, ((0, 1), (0, 0)))[latest], *means, *amounts])


def evidence_width(sources: list[int]) -> int:
    """How many features these sources give, joined. Each source is given by its number of values."""
    return sum(len(VIEWS) * values + AMOUNTS for values in sources if values)


def value_columns(sources: list[int]) -> list[list[int]]:
    """For each value of each source, its column in each view."""
    return [
        [evidence_width(sources[:source]) + view * values + place for view in range(len(VIEWS))]
        for source, values in enumerate(sources)
        for place in range(values)
    ]


def steady_columns(sources: list[int]) -> list[int]:
    """The student's means and the amounts: what the gate judges by. One dialogue is too noisy for that."""
    noisy = {column for latest, _, in_skill in value_columns(sources) for column in (latest, in_skill)}
    return [column for column in range(evidence_width(sources)) if column not in noisy]
