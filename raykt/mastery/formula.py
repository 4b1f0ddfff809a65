"""From a record to mastery. The bounds below keep it rising with right answers, and falling with time."""

import numpy as np
from scipy.special import expit

from raykt.mastery.record import SKILL_RATES, SkillRecord
from raykt.schema import Floats

Parameters = dict[str, float | Floats]  # one value, or one for each record

HOUR_S, DAY_S = 3600, 86400
BREAK_S = 1800  # a shorter gap is no idle time. It may be the next attempt's own duration
Z_95 = 1.96
# For the interval: the starting level is worth so many answers, and no record is worth more than the second.
START_ANSWERS, MOST_ANSWERS = 2, 80
LOWEST_START, HIGHEST_START = 0.1, 0.85  # only answers in the skill itself take a student beyond these

# name: (the value with no data, the least, the most)
PARAMETERS = {
    # The starting level's logit: a shift, and the weights of the skill's start and of `SkillRecord.overall`.
    "shift": (0.0, -3.0, 3.0),
    "skill_start": (0.8, 0.0, 1.5),
    "overall_all": (0.7, 0.0, 4.0),
    "overall_slow": (0.2, 0.0, 4.0),
    "overall_fast": (0.2, 0.0, 4.0),
    # The starting level counts as so many answers. At most 4: four wrong answers then halve it, or more.
    "start_weight": (3.0, 1.0, 4.0),
    "right_weight": (1.2, 1.0, 4.0),  # a right answer may count for more, as the student learns from it
    # The weights of `SkillRecord.recent`, where that of the whole record is 1.
    "recent_slow": (0.3, 0.0, 5.0),
    "recent_rising": (0.1, 0.0, 5.0),
    "recent_fast": (0.1, 0.0, 5.0),
    # The share of what was gained that fades over hours, and the share of the rest that fades over weeks.
    "fades_in_hours": (0.05, 0.0, 0.15),
    "fades_in_weeks": (0.2, 0.0, 0.3),
}


def mastery_of(record: SkillRecord, parameters: Parameters) -> Floats:
    overall_weights = np.array([parameters[f"overall_{name}"] for name in ("all", "slow", "fast")])
    start_logit = parameters["shift"] + parameters["skill_start"] * record.skill_start
    start = LOWEST_START + (HIGHEST_START - LOWEST_START) * expit(
        start_logit + record.overall @ overall_weights
    )

    start_weight, rights = parameters["start_weight"], parameters["right_weight"] * record.rights
    whole = (start_weight * start + rights) / (start_weight + rights + record.wrongs)
    whole_share, recent_shares = _shares(parameters)
    recent = np.vecdot(record.recent + start[:, None] * record.start_left, recent_shares)
    fresh = whole_share * whole + recent

    gained = np.maximum(fresh - start, 0)
    return fresh - _faded(record, parameters) * gained


def interval(record: SkillRecord, parameters: Parameters, mastery: Floats) -> tuple[Floats, Floats]:
    """Wilson's 95% interval, for the number of answers that the estimate in effect rests on."""
    answers = START_ANSWERS + (record.rights + record.wrongs) * (1 - _faded(record, parameters))
    whole_share, recent_shares = _shares(parameters)
    rate = SKILL_RATES.mean(axis=1)
    remembered = np.minimum(answers[:, None], (2 - rate) / rate)  # by each recent level
    effective = 1 / (whole_share / answers + np.vecdot(1 / remembered, recent_shares))
    pull = Z_95**2 * (1 / effective + 1 / MOST_ANSWERS)
    centre = (mastery + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * mastery * (1 - mastery) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - reach, 0, mastery), np.clip(centre + reach, mastery, 1)


def _shares(parameters: Parameters) -> tuple[Floats, Floats]:
    """Of the whole record, and of each recent level. They add up to 1."""
    recent = np.column_stack([parameters[f"recent_{name}"] for name in ("slow", "rising", "fast")])
    total = 1 + recent.sum(axis=1)
    return 1 / total, recent / total[:, None]


def _faded(record: SkillRecord, parameters: Parameters) -> Floats:
    idle_s = np.maximum(record.idle_s - BREAK_S, 0)
    kept_over_hours = 1 - parameters["fades_in_hours"] * idle_s / (idle_s + 6 * HOUR_S)
    kept_over_weeks = 1 - parameters["fades_in_weeks"] * idle_s / (idle_s + 30 * DAY_S)
    return 1 - kept_over_hours * kept_over_weeks
