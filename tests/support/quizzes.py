"""A term of weekly quizzes, whose items are new each week."""

import numpy as np
import pandas as pd
from scipy.special import expit

START_S, WEEK_S = pd.Timestamp("2024-01-07").timestamp(), 7 * 86400


def quiz_term(weeks=5, students=60, seed=0, prefix="", item_sd=1.2, first_week=0):
    """Students take each quiz at their own time, within three days. `prefix` makes new students and items."""
    rng = np.random.default_rng(seed)
    ability, rows = np.random.default_rng(len(prefix)).normal(0, 1, students), []
    for week in range(first_week, first_week + weeks):
        ease, skill = rng.normal(0.3, item_sd, 6), rng.integers(4, size=6)
        for student in range(students):
            times = START_S + week * WEEK_S + rng.uniform(0, 3 * 86400) + np.cumsum(rng.integers(20, 90, 6))
            for item, time in enumerate(times.round()):
                correct = int(rng.random() < expit(ability[student] + ease[item]))
                rows.append(
                    (f"{prefix}s{student}", f"{prefix}w{week}q{item}", f"k{skill[item]}", correct, time)
                )
    frame = pd.DataFrame(rows, columns=["student_id", "item_id", "skill_id", "correct", "timestamp"])
    return frame.assign(attempt_id=[f"a{number}" for number in range(len(frame))])


def week_of(frame):
    return (frame["timestamp"] - START_S) // WEEK_S
