"""Ways in which an export goes wrong. Each takes the night's rows, and which of them are new."""

from collections.abc import Callable

import numpy as np
import pandas as pd

Damage = Callable[[pd.DataFrame, pd.Series], pd.DataFrame]


def _answers(change: Callable[[pd.DataFrame], pd.Series | int], where: str) -> Damage:
    def damage(frame: pd.DataFrame, is_new: pd.Series) -> pd.DataFrame:
        busiest = frame["night"][is_new].value_counts().index[:2]
        chosen = {
            "all": frame["night"] > 0,
            "new": is_new,
            "one day": frame["night"] == busiest[0],
            "two days": frame["night"].isin(busiest),
            "half of the students": is_new & (pd.factorize(frame["student_id"])[0] % 2 == 0),
        }[where]
        changed = frame.copy()
        changed.loc[chosen, "correct"] = change(frame[chosen])
        return changed

    return damage


def _inverted(rows: pd.DataFrame) -> pd.Series:
    return 1 - rows["correct"]


def _partly_flipped(rows: pd.DataFrame) -> pd.Series:
    return rows["correct"].mask(np.random.default_rng(0).random(len(rows)) < 0.3, _inverted(rows))


def _shifted(rows: pd.DataFrame) -> pd.Series:
    return rows["correct"].shift(1, fill_value=0)


def _shuffled(rows: pd.DataFrame) -> pd.Series:
    return pd.Series(np.random.default_rng(0).permutation(rows["correct"].to_numpy()), rows.index)


def _twice(frame: pd.DataFrame, chosen: pd.Series) -> pd.DataFrame:
    frame = frame if "attempt_id" in frame else frame.assign(attempt_id=frame.index.astype(str))
    copies = frame[chosen]
    return pd.concat([frame, copies.assign(attempt_id=copies["attempt_id"] + "-again")], ignore_index=True)


def _students_twice(frame: pd.DataFrame, is_new: pd.Series) -> pd.DataFrame:
    copies = frame.assign(
        **{name: "copy-" + frame[name] for name in ("student_id", "attempt_id") if name in frame}
    )
    return pd.concat([frame, copies], ignore_index=True)


def _stray_times(frame: pd.DataFrame, is_new: pd.Series) -> pd.DataFrame:
    return frame.assign(timestamp=frame["timestamp"].mask(frame.index % 10 == 0, pd.Timestamp("1970-01-01")))


DAMAGES: dict[str, Damage] = {
    "new answers all wrong": _answers(lambda rows: 0, "new"),
    "new answers all right": _answers(lambda rows: 1, "new"),
    "two new days all wrong": _answers(lambda rows: 0, "two days"),
    "one new day all wrong": _answers(lambda rows: 0, "one day"),
    "one new day inverted": _answers(_inverted, "one day"),
    "one new day shuffled": _answers(_shuffled, "one day"),
    "three in ten new answers flipped": _answers(_partly_flipped, "new"),
    "half of the students' new answers all wrong": _answers(lambda rows: 0, "half of the students"),
    "all answers inverted": _answers(_inverted, "all"),
    "new answers inverted": _answers(_inverted, "new"),
    "all answers shifted by a row": _answers(_shifted, "all"),
    "new answers shifted by a row": _answers(_shifted, "new"),
    "new answers shuffled": _answers(_shuffled, "new"),
    "wrong answers left out": lambda frame, is_new: frame[frame["correct"] == 1],
    "new wrong answers left out": lambda frame, is_new: frame[(frame["correct"] == 1) | ~is_new],
    "every attempt twice, under new ids": lambda frame, is_new: _twice(frame, frame["night"] > 0),
    "new attempts twice, under new ids": _twice,
    "every student twice, under new ids": _students_twice,
    "the column `item_id` renamed": lambda frame, is_new: frame.rename(columns={"item_id": "content_ref"}),
    "every item's id changed": lambda frame, is_new: frame.assign(item_id="v2-" + frame["item_id"]),
    "new rows' `item_id` blank": lambda frame, is_new: frame.assign(item_id=frame["item_id"].mask(is_new)),
    "`skill_id` shuffled": lambda frame, is_new: frame.assign(
        skill_id=frame["skill_id"].sample(frac=1, random_state=0).to_numpy()
    ),
    "`difficulty` derived from the answer": lambda frame, is_new: frame.assign(
        difficulty=1.0 - frame["correct"] + np.random.default_rng(0).normal(0, 0.5, len(frame))
    ),
    "every student's id changed": lambda frame, is_new: frame.assign(student_id="u" + frame["student_id"]),
    "times cut to the day": lambda frame, is_new: frame.assign(timestamp=frame["timestamp"].dt.floor("D")),
    "a tenth of the times in 1970": _stray_times,
    "the older half of the past missing": lambda frame, is_new: frame[
        frame["timestamp"] > frame["timestamp"][~is_new].median()
    ],
}

NORMAL_CHANGES: dict[str, Damage] = {
    "three students erased": lambda frame, is_new: frame[
        ~frame["student_id"].isin(frame["student_id"].drop_duplicates().sample(3, random_state=0))
    ],
    "1% of the answers regraded": lambda frame, is_new: frame.assign(
        correct=frame["correct"].mask(
            np.random.default_rng(0).random(len(frame)) < 0.01, 1 - frame["correct"]
        )
    ),
    "attempts numbered afresh": lambda frame, is_new: frame.assign(attempt_id=np.arange(len(frame)) + 1),
}
