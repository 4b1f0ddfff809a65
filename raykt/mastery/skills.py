"""`skills.parquet`: how hard each skill is, how well it tells students apart, and how fast it is learned."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from raykt.features import number_pairs
from raykt.mastery.difficulty import GAIN_RIDGE, ITEM_RIDGE, SKILL_RIDGE, DifficultyFit, FittedBlock
from raykt.mastery.discrimination import ability_elsewhere, correlation, correlation_terms
from raykt.mastery.formula import Z_95
from raykt.schema import Floats, Ints

CURVE_ATTEMPTS = 10


def skill_table(fit: DifficultyFit) -> pa.Table:
    difficulty, size = fit.difficulty, len(fit.difficulty.skills)
    # An item's own ease takes up part of what its answers show, so that few items tell little of their skill.
    left_for_skill = np.append(ITEM_RIDGE / (fit.item_information()[:-1] + ITEM_RIDGE), 1)
    sums: dict[str, np.ndarray] = {}
    for block in fit.blocks:
        for name, (skill, values) in _terms(block, left_for_skill).items():
            sums[name] = sums.get(name, 0) + np.bincount(skill, values, size)

    hardness, gain = -(difficulty.base + difficulty.skill_ease[:-1]), fit.gain[:-1]
    reach = Z_95 / np.sqrt(sums["information"] + SKILL_RIDGE)
    gain_reach = Z_95 / np.sqrt(sums["gain_information"] + GAIN_RIDGE)
    never_repeated = sums["attempts"] == sums["students"]
    return pa.table(
        {
            "skill_id": difficulty.skills,
            "attempts": sums["attempts"].astype(np.int64),
            "students": sums["students"].astype(np.int64),
            "items": _item_counts(fit),
            "correct_rate": sums["right"] / sums["attempts"],
            "difficulty": hardness,
            "difficulty_low": hardness - reach,
            "difficulty_high": hardness + reach,
            "discrimination": pa.array(correlation(sums), from_pandas=True),
            "learning_rate": pa.array(gain, mask=never_repeated),
            "learning_rate_low": pa.array(gain - gain_reach, mask=never_repeated),
            "learning_rate_high": pa.array(gain + gain_reach, mask=never_repeated),
        }
    )


def learning_curves(fit: DifficultyFit, skills: Ints) -> tuple[Floats, Floats]:
    """[skills, CURVE_ATTEMPTS]: the students who made a first attempt, a second…; and how many were right."""
    students, right = np.zeros((2, len(fit.difficulty.skills), CURVE_ATTEMPTS), int)
    for block in fit.blocks:
        answers, early = block.answers, block.earlier_attempts < CURVE_ATTEMPTS
        cell = answers.tag_skill[early], block.earlier_attempts[early]
        np.add.at(students, cell, 1)
        np.add.at(right, cell, answers.right[answers.tag_row[early]])
    return students[skills], right[skills]


def _terms(block: FittedBlock, left_for_skill: Floats) -> dict[str, tuple[Ints, np.ndarray]]:
    """What is summed for each skill: over its attempts, and over its students."""
    answers, row, skill = block.answers, block.answers.tag_row, block.answers.tag_skill
    information = block.slopes()[1][row] * answers.tag_share**2
    of_attempts: dict[str, np.ndarray] = {
        "attempts": np.ones(len(row)),
        "right": answers.right[row],
        "information": information * left_for_skill[answers.item[row]],
        "gain_information": information * block.practice**2,
    }
    pair = number_pairs(answers.tag_student, skill)
    first = np.unique(pair, return_index=True)[1]
    share_right = np.bincount(pair, answers.right[row]) / np.bincount(pair)
    of_students = correlation_terms(ability_elsewhere(block, row, pair), share_right)
    by_attempt = {name: (skill, each) for name, each in of_attempts.items()}
    return by_attempt | {name: (skill[first], each) for name, each in of_students.items()}


def _item_counts(fit: DifficultyFit) -> Ints:
    shape = len(fit.difficulty.skills), len(fit.difficulty.item_ease)
    met = sparse.csr_array(shape, dtype=bool)
    for answers in (block.answers for block in fit.blocks):
        cells = answers.tag_skill, answers.item[answers.tag_row]
        met += sparse.csr_array((np.ones(len(answers.tag_row), bool), cells), shape)
    return np.diff(met[:, :-1].indptr).astype(np.int64)
