"""A public term as nightly exports, with the champion that each would leave."""

import pickle
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from raykt.config import Config
from raykt.evaluate import auc_interval
from raykt.features import Histories
from raykt.ingest import read_attempts
from raykt.predict import SavedModel, served_in_memory
from raykt.schema import student_index
from raykt.store import Location
from raykt.train import HERE, served_only, train

CONFIG, MODEL = Config(), "dkt/baseline"


@dataclass(frozen=True)
class Champion:
    model: SavedModel
    kept: Histories
    score: dict[str, float | None]  # on its validation students, as no fold is trained


def read_term(data: Path, name: str) -> pd.DataFrame:
    """With `night`, which numbers the days that have attempts."""
    frame = pd.read_csv(data / name / "attempts.csv.gz", parse_dates=["timestamp"], dtype={"item_id": str})
    return frame.assign(night=frame["timestamp"].dt.floor("D").rank(method="dense").astype(int))


def exported(frame: pd.DataFrame) -> Histories:
    """Through a file and the real reader."""
    with tempfile.TemporaryDirectory() as folder:
        frame.drop(columns="night").to_parquet(f"{folder}/attempts.parquet")
        return Histories(read_attempts(Location.of(folder).files(), CONFIG.ingest).table)


def champion_of(histories: Histories, cached: Path | None = None) -> Champion:
    if cached and cached.exists():
        return pickle.loads(cached.read_bytes())
    split = served_only(histories.attempts, CONFIG.train.split)
    with tempfile.TemporaryDirectory() as work:
        trained = train(histories, split, [MODEL], CONFIG.train, CONFIG.seed, Location.of(work), HERE)
    attempts = trained.validation.attempts
    correct = attempts["correct"].to_numpy().astype(np.bool_)
    auc = auc_interval(correct, trained.validation.p[MODEL], student_index(attempts), CONFIG.seed)
    score = dict(zip(("auc", "auc_low", "auc_high"), auc, strict=True))
    champion = Champion(served_in_memory(trained), histories, score)
    if cached:
        cached.write_bytes(pickle.dumps(champion))
    return champion
