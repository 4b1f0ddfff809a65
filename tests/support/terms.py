"""Small terms made in memory, and models trained on them with no Ray."""

import tempfile
from itertools import starmap

import numpy as np
import pandas as pd
import pyarrow as pa

from raykt.config import load_config
from raykt.config.ingest import IngestConfig
from raykt.config.train import DEFAULT_FAMILIES, SplitConfig
from raykt.features import Featurizer, Histories
from raykt.ingest import read_attempts
from raykt.predict import load_model, save_models
from raykt.store import Location
from raykt.train import HERE, split_students, train
from raykt.train.loop import WorkerData
from raykt.train.shards import prepare_fold

MODELS = [
    f"{backbone}/{variant}" for backbone in ("dkt", "sakt") for variant in ("baseline", "features", "rl")
]
# Short windows, so that small histories are cut as long ones are.
QUICK = [
    "train.model.epochs=2",
    "train.model.width=8",
    "train.model.window_steps=8",
    "train.model.context_steps=3",
]


def make_frame(students=120, longest=24, seed=0, coin_flips=False):
    """Attempts with every optional column. `talk` and `talk_ends` stand for a dialogue's score and end."""
    rng = np.random.default_rng(seed)
    student = np.repeat(np.arange(students), rng.integers(1, longest + 1, students))
    count, item = len(student), rng.integers(12, size=len(student))
    ability = rng.normal(size=students)[student]
    margin = 0 if coin_flips else 1.5 * ability + (item - 5.5) / 4
    timestamp = 1.7e9 + np.cumsum(rng.integers(1, 200, count))
    return pd.DataFrame(
        {
            "student_id": [f"s{number:04d}" for number in student],
            "attempt_id": [f"a{number:06d}" for number in range(count)],
            "item_id": [f"i{number}" for number in item],
            "skill_id": [f"k{number % 3}~~m{number % 2}" for number in item],
            "unit": [f"u{number // 6}" for number in item],
            "difficulty": item / 12,
            "correct": (margin + rng.logistic(size=count) > 0).astype(float),
            "timestamp": timestamp,
            "response_time_s": rng.uniform(1, 60, count),
            "aux_hints": rng.integers(3, size=count).astype(float),
            "group_school": [f"g{number % 2}" for number in student],
            "split": np.where(student % 3 == 0, "test", "train"),
            "talk": np.where(rng.random(count) < 0.7, 1 / (1 + np.exp(rng.normal(-ability))), np.nan),
            "talk_ends": timestamp + rng.integers(1, 300, count),
        }
    )


def histories_of(frame):
    """Through the real reader."""
    with tempfile.TemporaryDirectory() as folder:
        frame.drop(columns=["talk", "talk_ends"], errors="ignore").to_parquet(f"{folder}/attempts.parquet")
        questions = bool(frame["correct"].isna().any())
        table = read_attempts(Location.of(folder).files(), IngestConfig(), questions=questions).table
    if "talk" not in frame:
        return Histories(table)
    ordered = frame.set_index("attempt_id").loc[table["attempt_id"].to_pylist()]
    row = np.flatnonzero(ordered["talk"].notna())
    talks = ordered.iloc[row]
    scores = {"row": row, "ended_at": talks["talk_ends"].to_numpy(), "mastery": talks["talk"].to_numpy("f4")}
    return Histories(table, pa.table(scores))


def features_of(frame, histories=None):
    """A column for each feature, as training sees them."""
    histories = histories or histories_of(frame)
    featurizer = Featurizer.fit(histories, DEFAULT_FAMILIES)
    inputs, names = featurizer.transform(histories, learned_from=True), featurizer.names
    values = np.hstack([inputs.behaviour, inputs.evidence]).astype(float)
    return pd.DataFrame(values, columns=names.behaviour + names.evidence)


def worker_data_of(frame):
    """What one worker holds of the first fold."""
    histories = histories_of(frame)
    split = split_students(histories.attempts, SplitConfig())
    with tempfile.TemporaryDirectory() as folder:
        fold = prepare_fold(histories, split.sides(0), DEFAULT_FAMILIES, 1, Location.of(folder), starmap)
        return WorkerData.read(fold.shards[0])


def train_frame(frame, names=MODELS, sets=QUICK, work=None, runner=HERE):
    histories, config = histories_of(frame), load_config(None, sets)
    split = split_students(histories.attempts, config.train.split)
    with tempfile.TemporaryDirectory() as scratch:
        return train(histories, split, names, config.train, config.seed, work or Location.of(scratch), runner)


def saved_models(trained):
    """Through the files that a run writes."""
    with tempfile.TemporaryDirectory() as folder:
        save_models(Location.of(folder), trained, None)
        return {name: load_model(Location.of(folder), name) for name in trained.results}
