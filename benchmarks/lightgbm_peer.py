"""A LightGBM model with the information that raykt has when it predicts in time. Needs `lightgbm`.

Every row's features, in training as in scoring, come from what was known when it began. So the trees learn
from each term how far to trust an item that few have answered.
"""

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit, logit

from raykt.features import start_known, with_item_news
from raykt.features.clock import SHORT_GAP_S
from raykt.features.columns import numbers
from raykt.schema import Floats, Ints, answer_times, codes, student_index

DAY_S = 86_400
PRIOR_ANSWERS = 3  # how many answers a rate's prior counts for
FEWEST_ROUNDS, MOST_ROUNDS = 20, 600
RISING = "rate", "residual", "last_answer"  # a feature with such a name may only raise the prediction
SETTINGS = {
    "objective": "binary",
    "num_leaves": 15,
    "learning_rate": 0.05,
    "feature_fraction": 0.8,
    "lambda_l2": 10,
    "num_threads": 1,
    "deterministic": True,
    "verbose": -1,
}


def features(attempts: pa.Table) -> pd.DataFrame:
    rows = pd.DataFrame(
        {
            "student": student_index(attempts),
            "skill": codes(attempts["skill_id"])[0],
            "item": codes(attempts["item_id"])[0],
            "correct": numbers(attempts, "correct"),
            "stamp": numbers(attempts, "timestamp"),
            "day": answer_times(attempts) // DAY_S,
        }
    )
    columns = _difficulty(rows, attempts)
    rows["residual"] = rows["correct"] - columns["item_rate_now"]
    rows["began"] = _starts(rows, attempts)
    for scope, keys in (
        ("overall", ["student"]),
        ("in_skill", ["student", "skill"]),
        ("on_item", ["student", "item"]),
    ):
        columns |= {f"{name}_{scope}": values for name, values in _history(rows, keys).items()}
    for name in attempts.column_names:
        if name == "response_time_s" or name.startswith("aux_"):
            values = pd.Series(numbers(attempts, name))
            columns[f"last_{name}"] = values.groupby(rows["student"]).shift()
            columns[f"last_{name}_in_skill"] = values.groupby([rows["student"], rows["skill"]]).shift()
    columns["last_gap"] = rows.groupby("student")["stamp"].diff().groupby(rows["student"]).shift()
    return pd.DataFrame(columns).astype(np.float32)


def predict(features: pd.DataFrame, attempts: pa.Table, cut_s: float, asked: Ints) -> Floats:
    """Trains on all attempts before the cut. The latest fifth of them first chooses the setup and the rounds.

    Free trees suit a large term. In a small one they do better if they start from the item's rate, and are
    held to the obvious directions.
    """
    times, correct = answer_times(attempts), numbers(attempts, "correct")
    earlier = np.flatnonzero(times < cut_s)
    earlier = earlier[np.argsort(times[earlier], kind="stable")]
    older, latest = np.split(earlier, [len(earlier) * 4 // 5])

    def dataset(rows: Ints, offset: Floats) -> lightgbm.Dataset:
        return lightgbm.Dataset(features.iloc[rows], correct[rows], init_score=offset[rows])

    def trial(settings: dict, offset: Floats) -> lightgbm.Booster:
        stopping = lightgbm.early_stopping(30, verbose=False)
        return lightgbm.train(
            settings, dataset(older, offset), MOST_ROUNDS, [dataset(latest, offset)], callbacks=[stopping]
        )

    directions = [int(any(word in name for word in RISING)) for name in features]
    setups = [
        (SETTINGS, np.full(len(features), logit(correct[earlier].mean()))),
        (SETTINGS | {"monotone_constraints": directions}, logit(features["item_rate_now"].to_numpy(float))),
    ]
    trials = [trial(*setup) for setup in setups]
    best = int(np.argmin([each.best_score["valid_0"]["binary_logloss"] for each in trials]))
    settings, offset = setups[best]
    rounds = max(trials[best].best_iteration, FEWEST_ROUNDS)
    model = lightgbm.train(settings, dataset(earlier, offset), rounds)
    return expit(offset[asked] + model.predict(features.iloc[asked], raw_score=True))


def _difficulty(rows: pd.DataFrame, attempts: pa.Table) -> dict[str, pd.Series]:
    """Rates as of the midnight before each row; and the item's from others' answers up to the row's start."""
    all_answers, all_rights = _until_midnight(rows.assign(term=0), "term")
    skill_answers, skill_rights = _until_midnight(rows, "skill")
    item_answers, item_rights = _until_midnight(rows, "item")
    skill_rate = _rate(skill_rights, skill_answers, _rate(all_rights, all_answers, 0.5))
    news = with_item_news(attempts, np.ones(len(attempts), bool))
    answers_now, rights_now = (pd.Series(numbers(news, name)) for name in ("news_answers", "news_rights"))
    return {
        "skill_rate": skill_rate,
        "skill_answers": skill_answers,
        "item_rate": _rate(item_rights, item_answers, skill_rate),
        "item_answers": item_answers,
        "item_rate_now": _rate(rights_now, answers_now, skill_rate),
        "item_answers_now": answers_now,
    }


def _until_midnight(rows: pd.DataFrame, key: str) -> tuple[pd.Series, pd.Series]:
    """The answers, and the right ones, that each row's `key` had on earlier days."""
    daily = rows.groupby([key, "day"])["correct"].agg(answers="size", rights="sum")
    earlier = rows[[key, "day"]].join(daily.groupby(key).cumsum() - daily, on=[key, "day"])
    return earlier["answers"], earlier["rights"]


def _rate(rights: pd.Series, answers: pd.Series, prior: pd.Series | float) -> pd.Series:
    return (rights + PRIOR_ANSWERS * prior) / (answers + PRIOR_ANSWERS)


def _starts(rows: pd.DataFrame, attempts: pa.Table) -> Floats:
    """As in raykt, a gap that may hold the attempt's own duration is hidden if short, and rounded if long."""
    last_stamp = rows.groupby("student")["stamp"].shift()
    short_gaps = (rows["stamp"] - last_stamp) / SHORT_GAP_S
    rounded = np.where(short_gaps < 1, 0, 2 ** np.floor(np.log2(np.maximum(short_gaps, 1))))
    return np.where(start_known(attempts), rows["stamp"], last_stamp + rounded * SHORT_GAP_S)


def _history(rows: pd.DataFrame, keys: list[str]) -> dict[str, pd.Series]:
    """What the student's earlier rows with the same `keys` tell."""
    groups = rows.groupby(keys)
    count = groups.cumcount()
    rights = groups["correct"].cumsum() - rows["correct"]
    residuals = groups["residual"].cumsum() - rows["residual"]
    recent = sum(0.8**back * groups["residual"].shift(back).fillna(0) for back in range(1, 11))
    return {
        "count": count,
        "rights": rights,
        "rate": _rate(rights, count, 0.5),
        "residual": residuals / (count + PRIOR_ANSWERS),
        "recent_residual": recent,
        "last_answer": groups["correct"].shift(),
        "gap": rows["began"] - groups["stamp"].shift(),
    }
