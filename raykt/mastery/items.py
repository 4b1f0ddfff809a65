"""`items.parquet`: each item's difficulty and discrimination, and whether its key looks wrong."""

import numpy as np
import pyarrow as pa
from scipy.special import expit
from scipy.stats import binom, norm

from raykt.features import number_pairs
from raykt.mastery.difficulty import ITEM_RIDGE, DifficultyFit, FittedBlock
from raykt.mastery.discrimination import LEAST_STUDENTS, ability_elsewhere, correlation, correlation_terms
from raykt.mastery.formula import Z_95
from raykt.schema import Flags, Floats, Ints, codes

HARDLY_ANYONE = 0.08  # below this share of students, right answers may all be slips onto a wrong key
USUALLY_ANSWERED = 0.35  # the least that is expected of the skill's other items, for that to be odd
HARDLY_ANYONE_CHANCE = 0.01
FALSE_FLAGS_IN_A_TERM = 0.05  # the chance of one or more, were no item's discrimination below zero


def item_table(attempts: pa.Table, fit: DifficultyFit, skills: pa.Table) -> pa.Table:
    """`skills` is the table of `skill_table`."""
    skill_attempts = skills["attempts"].to_numpy()
    of_skills = {
        "skill_ease": fit.difficulty.skill_ease,
        "skill_variance": ((skills["difficulty_high"].to_numpy() - skills["difficulty"].to_numpy()) / Z_95)
        ** 2,
        "skill_attempts": skill_attempts,
        "skill_right": skill_attempts * skills["correct_rate"].to_numpy(),
    }
    difficulty, size = fit.difficulty, len(fit.difficulty.item_ease)
    sums: dict[str, np.ndarray] = {}
    for block in fit.blocks:
        for name, (item, values) in _terms(block, of_skills).items():
            sums[name] = sums.get(name, 0) + np.bincount(item, values, size)[:-1]
    count, students = sums["attempts"], sums["students"]

    typical = difficulty.base + sums["skill_ease"] / count
    hardness = -(typical + difficulty.item_ease[:-1])
    precision = fit.item_information()[:-1] + ITEM_RIDGE
    # An item with few answers leans on its skill, and so shares the doubt about that.
    reach = Z_95 * np.sqrt(1 / precision + (ITEM_RIDGE / precision) ** 2 * sums["skill_variance"] / count)
    discrimination = correlation(sums)
    flag = np.select(
        [_hardly_anyone_is_right(sums, expit(difficulty.base)), _stronger_do_worse(discrimination, students)],
        ["hardly anyone is right", "stronger students do worse"],
        "",
    )
    return pa.table(
        {
            "item_id": difficulty.items,
            "skill_id": _usual_skills(attempts, fit),
            "attempts": count.astype(np.int64),
            "students": students.astype(np.int64),
            "correct_rate": sums["right"] / count,
            "difficulty": hardness,
            "difficulty_low": hardness - reach,
            "difficulty_high": hardness + reach,
            "discrimination": pa.array(discrimination, from_pandas=True),
            "key_looks_wrong": flag != "",
            "flag_reason": pa.array(flag, pa.string(), mask=flag == ""),
        }
    )


def _terms(block: FittedBlock, of_skills: dict[str, Floats]) -> dict[str, tuple[Ints, np.ndarray]]:
    """What is summed for each item: over its attempts, and over each student's first answer to it."""
    answers, item = block.answers, block.answers.item
    of_attempts: dict[str, np.ndarray] = {
        "attempts": np.ones(len(item)),
        "right": answers.right,
        **{name: answers.mean_over_tags(each[answers.tag_skill]) for name, each in of_skills.items()},
    }
    pair = number_pairs(answers.student, item)
    first = np.unique(pair, return_index=True)[1]
    ability, right = ability_elsewhere(block, np.arange(len(item)), pair), answers.right[first]
    of_students: dict[str, np.ndarray] = {
        "ever_right": np.bincount(pair, answers.right) > 0,
        **correlation_terms(ability, right),
    }
    by_attempt = {name: (item, each) for name, each in of_attempts.items()}
    return by_attempt | {name: (item[first], each) for name, each in of_students.items()}


def _hardly_anyone_is_right(sums: dict[str, Floats], term_rate: float) -> Flags:
    """Unless the skill's other items are hard too. Where it has few, the term's rate stands in for them."""
    others, others_right = (
        sums[f"skill_{name}"] / sums["attempts"] - sums[name] for name in ("attempts", "right")
    )
    others_rate = (others_right + LEAST_STUDENTS * term_rate) / (others + LEAST_STUDENTS)
    chance = binom.cdf(sums["ever_right"], sums["students"], HARDLY_ANYONE)
    return (chance < HARDLY_ANYONE_CHANCE) & (others_rate > USUALLY_ANSWERED)


def _stronger_do_worse(discrimination: Floats, students: Floats) -> Flags:
    z = np.arctanh(np.clip(discrimination, -0.999, 0.999)) * np.sqrt(np.maximum(students - 3, 0))
    return norm.cdf(z) < FALSE_FLAGS_IN_A_TERM / max(np.isfinite(z).sum(), 1)


def _usual_skills(attempts: pa.Table, fit: DifficultyFit) -> pa.Array:
    """Each item's skills, as one of its attempts lists them."""
    skills, labels = codes(attempts["skill_id"])
    of_item = np.zeros(len(fit.difficulty.item_ease), np.int32)
    of_item[np.concatenate([block.answers.item for block in fit.blocks])] = skills
    return labels.take(of_item[:-1])
