"""Simulated practice: who attempts what and when, and how well they know it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.config.simulate import ATTEMPTS_PER_STUDENT, Shape
from raykt.errors import InputError
from raykt.schema import Floats, Ints

ABILITY_SD, SKILL_ABILITY_SD, ITEM_SD = 0.8, 0.6, 0.3
BANDS = {"easy": -0.45, "medium": 0.0, "hard": 0.45}
CORRECT_RATE = 0.47
STAY_ON_SKILL = 0.7
TERM_START_S = 1_725_267_600  # 2024-09-02 09:00 UTC
SCHOOLS = 4


@dataclass(frozen=True)
class Simulated:
    """The table that users see, and for each of its rows what lies behind it."""

    attempts: pa.Table
    student: Ints
    step: Ints  # from 0
    knowledge: Floats  # of the attempt's skill, standardised
    answered_s: Floats


def simulate_practice(shape: Shape, rng: np.random.Generator) -> Simulated:
    count = shape.attempts or round(shape.students * ATTEMPTS_PER_STUDENT)
    if count < shape.students or shape.items < shape.skills:
        raise InputError("Give at least as many --attempts as --students, and as many --items as --skills.")
    keenness = rng.lognormal(0, 1.0, shape.students)
    lengths = 1 + rng.multinomial(count - shape.students, keenness / keenness.sum())
    student = np.repeat(np.arange(shape.students), lengths)
    first = np.repeat(np.cumsum(lengths) - lengths, lengths)
    step = np.arange(count) - first

    moves_on = (step == 0) | (rng.random(count) > STAY_ON_SKILL)
    spell = np.cumsum(moves_on) - 1
    skill = rng.integers(shape.skills, size=spell[-1] + 1)[spell]
    item = skill + shape.skills * rng.integers((shape.items - skill - 1) // shape.skills + 1)
    band = rng.integers(len(BANDS), size=shape.items)
    difficulty = np.array(list(BANDS.values()))[band] + rng.normal(0, ITEM_SD, shape.items)

    pair = np.unique(student * shape.skills + skill, return_inverse=True)[1]
    ability = (
        rng.normal(0, ABILITY_SD, shape.students)[student] + rng.normal(0, SKILL_ABILITY_SD, count)[pair]
    )
    practice = np.arange(count) - np.flatnonzero(moves_on)[spell]
    margin = ability + 0.15 * np.log1p(practice) - difficulty[item] + rng.logistic(size=count)
    response_s = np.round(rng.lognormal(3.5 + 0.2 * difficulty[item], 0.6), 1)

    # A spell on one skill is one sitting. The next comes hours or days later.
    pause = np.where(
        moves_on, rng.exponential(30 * 86400 / (lengths[student] + 5)), rng.exponential(60, count)
    )
    clock = np.cumsum(np.round(pause + 400 + np.roll(response_s, 1)))
    start_s = TERM_START_S + rng.integers(60 * 86400, size=shape.students)[student] + clock - clock[first]
    attempts = {
        "student_id": _ids("sim-", student),
        "attempt_id": _ids("a", np.arange(count)),
        "item_id": _ids("item-", item),
        "skill_id": _ids("skill-", skill),
        "correct": (margin > np.quantile(margin, 1 - CORRECT_RATE)).astype(np.int8),
        "timestamp": pa.array(start_s.astype("datetime64[s]")),
        "difficulty": pa.array(list(BANDS)).take(band[item]),
        "response_time_s": response_s,
        "group_school": _ids("synthetic school ", 1 + student % SCHOOLS),
        "synthetic": np.ones(count, bool),
    }
    knowledge = ability / np.hypot(ABILITY_SD, SKILL_ABILITY_SD)
    return Simulated(pa.table(attempts), student, step, knowledge, start_s + response_s)


def _ids(prefix: str, numbers: Ints) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")
