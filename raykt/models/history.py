"""Behavioural features: what a student's earlier attempts say, overall and within each skill and item."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from raykt.models.columns import mean_over_labels, pairs
from raykt.models.timeline import Timeline, groups
from raykt.schema import Flags, Floats, Ints

RESIDUAL_KEEPS = (0.0, 0.5, 0.8, 0.95)  # what each attempt keeps of the older residuals
FORGETTING_S = (120.0, 1800.0, 3 * 86400.0)


@dataclass(frozen=True)
class Past:
    """One entry for each row. A question's `correct` and `pace` are never read."""

    student: Ints
    answered: Flags
    step: Ints  # attempts answered before this row
    correct: Floats
    expected: Floats  # the chance of a correct answer, from difficulty alone
    time_s: Floats | None
    pace: Floats | None  # response time against the item's usual one


def history_features(past: Past, scopes: list[sparse.csr_array]) -> Floats:
    """[rows, features], each from earlier answered rows alone. The first is log(1 + attempts so far)."""
    features = [_recall(past, past.student, np.arange(len(past.student)))]
    for scope in scopes:
        row, label = pairs(scope)
        features.append(mean_over_labels(scope, _recall(past, groups(past.student[row], label), row)))
    return np.hstack(features)


def _recall(past: Past, group: Ints, row: Ints) -> Floats:
    is_event = past.answered[row]
    event = row[is_event]
    timeline = Timeline(group[is_event], event)
    latest = timeline.latest(group, row)
    last_row, any_before = np.append(event, 0)[latest], latest >= 0
    right, expected = past.correct[event], past.expected[event]
    wrong, residual = 1 - right, right - expected

    def sums(*terms: tuple[Floats, Floats | float]) -> Floats:
        values = np.stack([value for value, _ in terms], axis=1)
        keep = np.stack([np.broadcast_to(np.float32(keep), event.shape) for _, keep in terms], axis=1)
        return timeline.sums(values, keep, latest).T

    rights, wrongs, right_streak, wrong_streak, surprise, information, ease, *recent = sums(
        (right, 1),
        (wrong, 1),
        (right, right),
        (wrong, wrong),
        (residual, 1),
        (expected * (1 - expected), 1),
        (expected - 0.5, 0.6),
        *((residual, keep) for keep in RESIDUAL_KEEPS),
    )
    columns = [
        *np.log1p([rights + wrongs, rights, wrongs, right_streak, wrong_streak]),
        surprise / (information + 1),  # ability, as one Newton step of a Rasch model
        ease,
        *recent,
        any_before,
        any_before * np.log(np.maximum(past.step[row] - past.step[last_row], 1)),
    ]
    if past.time_s is not None:
        gap = any_before * np.maximum(past.time_s[row] - past.time_s[last_row], 0)
        fades = [np.exp(-gap / span).astype(np.float32) for span in FORGETTING_S]
        faded = sums(*((outcome, fade[is_event]) for fade in fades for outcome in (right, wrong)))
        columns += [np.log1p(gap), *np.log1p(faded * np.repeat(fades, 2, axis=0))]
    if past.pace is not None:
        pace = past.pace[event]
        columns += [*sums(*((pace * outcome, keep) for outcome in (right, wrong) for keep in (0.0, 0.8)))]
    return np.stack(columns, axis=1, dtype=np.float32)
