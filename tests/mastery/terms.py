"""Terms whose truth is known, and mastery without a network."""

import numpy as np
import pandas as pd
from scipy.special import expit

from raykt.mastery import RunModels, fit_difficulty, fit_mastery
from raykt.mastery.record import Asked
from raykt.mastery.student_skills import StudentSkills
from raykt.schema import student_starts

DAY_S, START = 86400, 1.7e9
SKILL_EASE = {"easy": 1.8, "plain": 0.0, "learned": -1.0, "hard": -1.8}
GAIN = {"easy": 0, "plain": 0, "learned": 0.6, "hard": 0}
ITEMS = 12


def make_term(students=300, attempts=40, seed=0, forgets=0.0, talk_noise=None):
    """`chance` is the truth: the chance of a right answer on a typical item. `talk` is a dialogue's score."""
    rng = np.random.default_rng(seed)
    student = np.repeat(np.arange(students), attempts)
    skill, item = rng.integers(len(SKILL_EASE), size=len(student)), rng.integers(ITEMS, size=len(student))
    frame = pd.DataFrame({"student_id": [f"s{each:04d}" for each in student]})
    frame["attempt_id"] = [f"a{each:06d}" for each in frame.index]
    frame["skill_id"] = np.array(list(SKILL_EASE))[skill]
    frame["item_id"] = frame["skill_id"] + "-" + item.astype(str)
    gaps = rng.choice([60, 20 * DAY_S], (students, attempts), p=[0.9, 0.1])
    frame["timestamp"] = START + gaps.cumsum(axis=1).ravel()
    in_skill = frame.groupby(["student_id", "skill_id"])
    ability = rng.normal(0, 0.8, students)[student] + rng.normal(0, 0.8, (students, 4))[student, skill]
    known = ability + frame["skill_id"].map(SKILL_EASE)
    known += frame["skill_id"].map(GAIN) * np.log2(1 + in_skill.cumcount())
    known -= forgets * (in_skill["timestamp"].diff() > DAY_S)
    frame["chance"], frame["item_ease"] = expit(known), np.linspace(-1, 1, ITEMS)[item]
    frame["correct"] = (rng.random(len(frame)) < expit(known + frame["item_ease"])).astype(float)
    if talk_noise is not None:
        frame["talk"] = expit((ability + rng.normal(0, talk_noise, len(frame))) / (1 + talk_noise))
        frame["talk_ends"] = frame["timestamp"] + 30
    return frame


def model_of(histories):
    return fit_mastery(histories, fit_difficulty(histories).difficulty)


def run_models_of(histories, served):
    return RunModels("a-run", served, model_of(histories), all_skills=False)


def estimates(model, histories, at):
    """For every student and each of the model's skills, by (student_id, skill_id)."""
    attempts, skills = histories.attempts, model.difficulty.skills
    starts, pairs = student_starts(attempts), StudentSkills.of(attempts, skills)
    skill = pairs.skill
    asked = Asked(pairs.student, skill, starts[pairs.student + 1], np.full(len(skill), at))
    index = [attempts["student_id"].take(starts[pairs.student]).to_pylist(), skills.take(skill).to_pylist()]
    return pd.DataFrame(model.estimates(histories, asked), index)
