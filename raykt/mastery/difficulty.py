"""How hard each skill and item is, and how fast each skill is learned.

An answer's logit is a sum: the term's base, the student's ability, the ease of the skill and of the item, and
the skill's gain from practice. So an item does not look hard because weak students get it.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from raykt.features import Histories, memberships
from raykt.mastery.answers import Answers
from raykt.schema import Floats, Ints

ROUNDS = 8
LONGEST_STEP = 1.5
# Each is one over the variance that is expected of the effect, before any answer is seen.
STUDENT_RIDGE, SKILL_RIDGE, ITEM_RIDGE, GAIN_RIDGE, START_RIDGE = 1.5, 1.0, 1.0, 10.0, 2.0
ANSWERS_IN_ITEM_RIDGE = 5  # about so many answers tell as much of an item as ITEM_RIDGE does


@dataclass(frozen=True)
class TermDifficulty:
    """In logits. Each array ends with an entry for a label that the term lacks."""

    skills: pa.Array
    items: pa.Array
    base: float
    skill_ease: Floats
    item_ease: Floats  # beyond that of its skills
    skill_start: Floats  # an average student's first attempt


@dataclass(frozen=True)
class FittedBlock:
    """The term's answers stay in these between rounds, at about 35 bytes each."""

    answers: Answers
    earlier_attempts: Ints  # [tags]
    practice: Floats  # [tags]: doublings of practice, beyond what is usual when the item is met
    ability: Floats  # [students]
    logit: Floats  # [rows], improved in place

    def slopes(self) -> tuple[Floats, Floats]:
        """[rows]: the log likelihood's gradient and curvature."""
        p = expit(self.logit)
        return self.answers.right - p, p * (1 - p)


@dataclass(frozen=True)
class DifficultyFit:
    difficulty: TermDifficulty
    gain: Floats  # [skills + 1]: logits for each doubling of practice
    blocks: list[FittedBlock]

    def item_information(self) -> Floats:
        """[items + 1]: the curvature that each item's answers give."""
        information = np.zeros(len(self.difficulty.item_ease))
        for block in self.blocks:
            information += np.bincount(block.answers.item, block.slopes()[1], len(information))
        return information


def fit_difficulty(histories: Histories) -> DifficultyFit:
    """Newton steps on one kind of effect at a time, each a pass over the blocks."""
    skills, items = (memberships(histories.attempts, name)[1] for name in ("skill_id", "item_id"))
    correct = histories.attempts["correct"].to_numpy()
    base = float(logit((correct.sum() + 1) / (len(correct) + 2)))
    needed = histories.with_columns(["student_id", "skill_id", "item_id", "correct"])
    answers = [Answers.of(block.attempts, skills, items) for block in needed.blocks()]
    blocks = _starting_blocks(answers, base, len(skills), len(items))

    skill_ease, gain = np.zeros((2, len(skills) + 1))
    item_ease = np.zeros(len(items) + 1)
    for _ in range(ROUNDS):
        _improve_by_skill(blocks, skill_ease, SKILL_RIDGE, times_practice=False)
        for block in blocks:
            _improve_abilities(block)
        _improve_by_skill(blocks, gain, GAIN_RIDGE, times_practice=True)
        _improve_items(blocks, item_ease)
    skill_start = _skill_starts(blocks, base + skill_ease)
    return DifficultyFit(
        TermDifficulty(skills, items, base, skill_ease, item_ease, skill_start), gain, blocks
    )


def _starting_blocks(answers: list[Answers], base: float, skills: int, items: int) -> list[FittedBlock]:
    """Practice is compared within an item, or a course that puts its easy items last would seem to teach."""
    earlier = [each.earlier_attempts() for each in answers]
    practice = [np.log2(1 + each, dtype=np.float32) for each in earlier]
    tag_skills = [each.tag_skill for each in answers]
    tag_items = [each.item[each.tag_row] for each in answers]
    _subtract_usual(practice, tag_skills, skills + 1, ridge=1e-9)
    _subtract_usual(practice, tag_items, items + 1, ridge=ANSWERS_IN_ITEM_RIDGE)
    return [
        FittedBlock(
            answers=own,
            earlier_attempts=own_earlier,
            practice=own_practice,
            ability=np.zeros(own.student[-1] + 1),
            logit=np.full(len(own.right), base, np.float32),
        )
        for own, own_earlier, own_practice in zip(answers, earlier, practice, strict=True)
    ]


def _subtract_usual(values: list[Floats], labels: list[Ints], size: int, ridge: float) -> None:
    """From each block's values, in place: the term's mean for their label, shrunk by `ridge`."""
    total, count = np.zeros((2, size))
    for own, label in zip(values, labels, strict=True):
        total += np.bincount(label, own, size)
        count += np.bincount(label, minlength=size)
    usual = total / (count + ridge)
    for own, label in zip(values, labels, strict=True):
        own -= usual[label]


def _newton_step(effect: Floats, gradient: Floats, curvature: Floats, ridge: float) -> Floats:
    return np.clip((gradient - ridge * effect) / (curvature + ridge), -LONGEST_STEP, LONGEST_STEP)


def _improve_abilities(block: FittedBlock) -> None:
    student = block.answers.student
    gradient, curvature = (np.bincount(student, each).astype(float) for each in block.slopes())
    step = _newton_step(block.ability, gradient, curvature, STUDENT_RIDGE)
    block.ability[:] += step
    block.logit[:] += step[student]


def _improve_items(blocks: list[FittedBlock], ease: Floats) -> None:
    slopes = np.zeros((2, len(ease)))
    for block in blocks:
        slopes += [np.bincount(block.answers.item, each, len(ease)) for each in block.slopes()]
    step = _newton_step(ease, slopes[0], slopes[1], ITEM_RIDGE)
    step[-1] = 0  # the attempts with no item
    ease += step
    for block in blocks:
        block.logit[:] += step[block.answers.item]


def _improve_by_skill(blocks: list[FittedBlock], effect: Floats, ridge: float, times_practice: bool) -> None:
    gradient, curvature = np.zeros((2, len(effect)))
    for block in blocks:
        answers, x = block.answers, block.practice if times_practice else 1
        residual, information = (each[answers.tag_row] * answers.tag_share for each in block.slopes())
        gradient += np.bincount(answers.tag_skill, residual * x, len(effect))
        # The share is not squared, as skills that are attempted together all move at once.
        curvature += np.bincount(answers.tag_skill, information * x**2, len(effect))
    step = _newton_step(effect, gradient, curvature, ridge)
    effect += step
    for block in blocks:
        x = block.practice if times_practice else 1
        block.logit[:] += block.answers.mean_over_tags(step[block.answers.tag_skill] * x)


def _skill_starts(blocks: list[FittedBlock], skill_logit: Floats) -> Floats:
    """First attempts differ from the rest by a shift that all skills share, and one of each skill's own."""
    shared, own = np.zeros(1), np.zeros_like(skill_logit)
    for is_shared in [True] * 3 + [False] * 3:
        gradient, curvature = np.zeros((2, len(own)))
        for block in blocks:
            answers, first = block.answers, block.earlier_attempts == 0
            row, skill = answers.tag_row[first], answers.tag_skill[first]
            p = expit(skill_logit[skill] + shared + own[skill] + block.ability[answers.student[row]])
            gradient += np.bincount(skill, answers.right[row] - p, len(own))
            curvature += np.bincount(skill, p * (1 - p), len(own))
        if is_shared:
            shared += _newton_step(shared, gradient.sum(), curvature.sum(), START_RIDGE)
        else:
            own += _newton_step(own, gradient, curvature, START_RIDGE)
    return skill_logit + shared + own
