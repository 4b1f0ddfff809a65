"""A student's record in a skill: the running sums that mastery is made of.

Every answer has a positive weight. A right one can only move a level up, and a wrong one down. That holds
wherever in the history the answer stands, and whatever its item or its dialogue.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from raykt.features import RunningSums, number_pairs
from raykt.mastery.answers import Answers
from raykt.mastery.difficulty import TermDifficulty
from raykt.schema import Flags, Floats, Ints, latest_so_far

# A right answer of weight 1 moves a recent level this share of the way to 1, and a wrong one to 0.
SKILL_RATES = np.array([[0.16, 0.16], [0.4, 0.16], [0.5, 0.5]])  # [levels, (right, wrong)]
OVERALL_RATES = np.array([[0.02, 0.02], [0.15, 0.15]])
OVERALL_PRIOR_WEIGHT = 4.0


@dataclass(frozen=True)
class Asked:
    """Students and skills, each with the row before which the answers count, and a time in epoch seconds."""

    student: Ints
    skill: Ints
    before_row: Ints
    at: Floats


@dataclass(frozen=True)
class SkillRecord:
    """For each student and skill that was asked."""

    skill_start: Floats
    overall: Floats  # [asked, measures]: the answers in all skills. 0 is an average student
    rights: Floats  # the weight of the right answers in the skill
    wrongs: Floats
    recent: Floats  # [asked, levels]: the recent level, had it started from 0
    start_left: Floats  # [asked, levels]: the share of the starting level that is left in it
    idle_s: Floats  # since the last right answer in the skill; 0 with none, or with no times


def record_of(
    answers: Answers,
    times: Floats,
    signal: Floats,
    difficulty: TermDifficulty,
    item_power: float,
    asked: Asked,
) -> SkillRecord:
    """`times` and `signal` are by row. The signal is what the dialogue says of the student, in logits.

    `item_power` is how far an item's difficulty changes the weight of its answers, from 0 to 1.
    """
    item_ease = difficulty.item_ease[answers.item]
    skill_ease = difficulty.skill_ease.take(answers.tag_skill, mode="clip")
    by_dialogue = 2 * expit(np.where(answers.right, signal, -signal))

    expected = expit(difficulty.base + answers.mean_over_tags(skill_ease) + item_ease)
    surprise = np.abs(answers.right - expected)
    overall = _overall(answers, 2 * surprise * by_dialogue, asked)

    # In its own skill, an answer on a typical item weighs 1 however hard the skill is. That keeps one scale.
    row, right = answers.tag_row, answers.right[answers.tag_row]
    typical = difficulty.base + skill_ease
    by_item = np.abs(right - expit(typical + item_ease[row])) / np.abs(right - expit(typical))
    weight = np.clip(by_item**item_power, 0.5, 2) * by_dialogue[row]

    groups = number_pairs(
        np.append(answers.tag_student, asked.student), np.append(answers.tag_skill, asked.skill)
    )
    group, asked_group = np.split(groups, [len(row)])
    running = RunningSums(group, row)
    latest = running.latest(asked_group, asked.before_row)
    rights, wrongs, recent, start_left = _sums(running, latest, right, weight, SKILL_RATES)
    last_right = np.append(_running_max(group, np.where(right, times[row], -np.inf)), -np.inf)[latest]
    idle_s = np.where(np.isfinite(last_right), np.fmax(asked.at - last_right, 0), 0)
    skill_start = difficulty.skill_start.take(asked.skill, mode="clip")
    return SkillRecord(skill_start, overall, rights, wrongs, recent, start_left, idle_s)


def _overall(answers: Answers, weight: Floats, asked: Asked) -> Floats:
    running = RunningSums(answers.student, np.arange(len(weight)))
    latest = running.latest(asked.student, asked.before_row)
    rights, wrongs, recent, start_left = _sums(running, latest, answers.right, weight, OVERALL_RATES)
    log_odds = np.log((OVERALL_PRIOR_WEIGHT + rights) / (OVERALL_PRIOR_WEIGHT + wrongs))
    recent_level = recent + start_left / 2
    return np.column_stack([log_odds, 4 * (recent_level - 0.5)])  # near 0.5, that is the level's logit


def _sums(
    running: RunningSums, latest: Ints, right: Flags, weight: Floats, rates: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """`SkillRecord`'s rights, wrongs, recent and start_left."""
    log_keep = weight[:, None] * np.log1p(-np.where(right[:, None], rates[:, 0], rates[:, 1]))
    keep = np.exp(log_keep)
    recent = running.sums((1 - keep) * right[:, None], keep, latest)
    totals = running.sums(np.column_stack([weight * right, weight * ~right, log_keep]), 1, latest)
    totals = totals.astype(float)
    return totals[:, 0], totals[:, 1], recent.astype(float), np.exp(totals[:, 2:])


def _running_max(group: Ints, values: Floats) -> Floats:
    """The largest value so far in each one's group."""
    order = np.argsort(group, kind="stable")
    largest = np.empty(len(order))
    largest[order] = latest_so_far(group[order], values[order]).imag
    return largest
