"""A term in which students practise on most days, for tests of one night against the night before."""

import numpy as np
import pandas as pd

FIRST_DAY_S = 1_725_235_200  # 2024-09-02


def daily_frame(days=8, students=60, seed=0):
    """Ten attempts a student on each day that they come. `talk` stands for a dialogue's score."""
    rng = np.random.default_rng(seed)
    student, day = (each.repeat(10) for each in np.nonzero(rng.random((students, days)) < 0.8))
    count, item = len(student), rng.integers(40, size=len(student))
    hardness = rng.normal(0, 1.2, 40)
    correct = rng.normal(size=students)[student] - hardness[item] + rng.logistic(size=count) > 0
    seconds = np.arange(count) % 10 * 600 + rng.integers(500, size=count)
    return pd.DataFrame(
        {
            "student_id": [f"s{number:04d}" for number in student],
            "attempt_id": [f"a{number:06d}" for number in range(count)],
            "item_id": [f"i{number}" for number in item],
            "skill_id": [f"k{number % 5}" for number in item],
            "difficulty": hardness[item],
            "correct": correct.astype(float),
            "timestamp": FIRST_DAY_S + day * 86_400.0 + 36_000 + seconds,
            "response_time_s": rng.uniform(5, 60, count),
            "aux_hints": rng.poisson(np.where(correct, 0.3, 1.5)).astype(float),
            "split": np.where(student % 3 == 0, "test", "train"),
            "talk": np.clip(0.45 + 0.3 * correct + rng.normal(0, 0.15, count), 0, 1),
            "talk_ends": np.nan,
            "day": day,
        }
    )


def changed(frame, rows, **columns):
    """With new values in these rows."""
    return frame.assign(**{name: frame[name].mask(rows, value) for name, value in columns.items()})


def twice(frame, rows=slice(None), later_s=0):
    copies = frame[rows]
    copies = copies.assign(attempt_id=copies["attempt_id"] + "b", timestamp=copies["timestamp"] + later_s)
    return pd.concat([frame, copies], ignore_index=True)
