"""Do the new rows look like answers, day by day?"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from raykt.checks.days import on_days
from raykt.checks.expectation import Expectation
from raykt.checks.finding import Finding
from raykt.checks.pairing import Pairing
from raykt.schema import Floats, Ints

LEAST_ROWS = 20
DAY_SD, NEW_TERM_SD = 0.2, 0.7  # in logits: how much easier everything may be, on a day and in a new term
LEVEL_SDS = 4.0
SLOPE_SD, SLOPE_SDS, LEAST_SLOPE = 0.12, 4.5, 0.3
STUDENT_SLOPE_SD = 0.22  # who is strong changes from day to day, far more than which items are easy
UNIFORM_CHANCE, LEAST_UNIFORM_STUDENTS, MOST_UNIFORM_SHARE = 1e-3, 5, 0.15


def check_level(pairing: Pairing, expected: Expectation, day_sd: float = DAY_SD) -> list[Finding]:
    """Far more right answers than expected, or far fewer."""
    correct = pairing.tonight.attempts["correct"].to_numpy()

    def shift(rows: Ints) -> float | None:
        p, moved = expit(expected.logit[rows]), _shift(expected.logit[rows], correct[rows])
        variance = (
            1 / np.sum(p * (1 - p)) + expected.doubt(rows, np.full(len(rows), 1 / len(rows))) + day_sd**2
        )
        return moved if abs(moved) > LEVEL_SDS * np.sqrt(variance) else None

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        message = (
            f"`correct` is implausible{on_days(days)}: {correct[rows].mean():.0%} of {len(rows):,} new "
            f"answers are right, where the champion's data suggests {expit(expected.logit[rows]).mean():.0%}."
        )
        return Finding("new_rows", "level", message, "correct", days, size)

    return pairing.by_day(LEAST_ROWS, shift, describe)


def check_answers(pairing: Pairing, expected: Expectation, champion_p: Floats | None) -> list[Finding]:
    """The first test that fails speaks for the rest. `champion_p` is NaN where it made no prediction."""
    effects = expected.effects
    student = effects["student_id"]
    question = effects.get("item_id", effects["skill_id"])
    questions_logit = expected.logit - student.logit
    found = (
        check_level(pairing, expected)
        or _check_uniform(pairing, expected)
        or _check_slope(
            pairing, expected, "which students were strong", student.logit, question.label, STUDENT_SLOPE_SD
        )
        or _check_slope(pairing, expected, "which items were easy", questions_logit, student.label)
    )
    if found or champion_p is None:
        return found
    champion_logit = logit(np.clip(champion_p, 1e-4, 1 - 1e-4))
    everyone = np.zeros(len(champion_logit), np.int8)
    by_champion = replace(expected, logit=champion_logit)
    return _check_slope(pairing, by_champion, "the champion's predictions", champion_logit, everyone)


def _check_slope(
    pairing: Pairing, expected: Expectation, what: str, predictor: Floats, group: Ints, sd: float = SLOPE_SD
) -> list[Finding]:
    """Within each group, answers should rise with the predictor as much as was expected.

    The slope is the ratio: 1 as expected, 0 for answers on the wrong rows, and -1 for inverted ones.
    """
    correct = pairing.tonight.attempts["correct"].to_numpy()

    def shortfall(rows: Ints) -> float | None:
        rows = rows[np.isfinite(predictor[rows])]
        if len(rows) < LEAST_ROWS:
            return None
        _, member = np.unique(group[rows], return_inverse=True)
        size, answer = np.bincount(member), correct[rows]
        centred = predictor[rows] - (np.bincount(member, predictor[rows]) / size)[member]
        # A group that is nearly all right, such as a new and easy item, has little to show.
        p = expit(expected.logit[rows])
        rate, expected_rate = ((np.bincount(member, each) + 1) / (size + 2) for each in (answer, p))
        p = expit(expected.logit[rows] + (logit(rate) - logit(expected_rate))[member])
        expected_rise = centred @ p
        if expected_rise < 1:
            return None
        slope = centred @ answer / expected_rise
        noise = centred**2 @ (rate * (1 - rate))[member] / expected_rise**2
        noise += expected.doubt(rows, centred * p * (1 - p) / expected_rise)
        is_clear = 1 - slope > SLOPE_SDS * np.sqrt(noise + sd**2)
        return float(1 - slope) if slope < LEAST_SLOPE and is_clear else None

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        how = "run against" if size > 1.3 else "have little to do with"
        message = (
            f"`correct` may be inverted or on the wrong rows{on_days(days)}: "
            f"{len(rows):,} new answers {how} {what}."
        )
        return Finding("new_rows", "slope", message, "correct", days, size)

    return pairing.by_day(LEAST_ROWS, shortfall, describe)


def _check_uniform(pairing: Pairing, expected: Expectation) -> list[Finding]:
    """A grader that is broken for some students alone gives each of them one answer throughout."""
    correct = pairing.tonight.attempts["correct"].to_numpy()

    def uniform_share(rows: Ints) -> float | None:
        _, student = np.unique(pairing.student[rows], return_inverse=True)
        answer, count = correct[rows], np.bincount(student)
        rights = np.bincount(student, answer)
        shifted = expected.logit[rows] + _shift(expected.logit[rows], answer)
        # Each gets the benefit of a very good day, or a very bad one.
        log_chance = np.bincount(student, np.log(expit(np.where(answer, shifted, -shifted) + 1)))
        uniform = (((rights == 0) | (rights == count)) & (log_chance < np.log(UNIFORM_CHANCE))).sum()
        share = float(uniform / len(count))
        return share if uniform >= LEAST_UNIFORM_STUDENTS and share > MOST_UNIFORM_SHARE else None

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        message = (
            f"`correct` is implausible{on_days(days)}: up to {size:.0%} of the students have a long run of "
            "new answers that are all wrong or all right."
        )
        return Finding("new_rows", "uniform", message, "correct", days, size)

    return pairing.by_day(LEAST_ROWS, uniform_share, describe)


def _shift(logits: Floats, correct: Ints) -> float:
    """What to add to every logit, for as many right answers as there were, give or take half of one."""
    rate = (correct.sum() + 0.5) / (len(correct) + 1)
    return float(brentq(lambda shift: expit(logits + shift).mean(dtype=float) - rate, -40, 40, xtol=1e-3))
