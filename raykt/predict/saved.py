"""A run's `models/` folder: safetensors and JSON, enough to predict on any machine."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from raykt.config.train import ModelConfig
from raykt.errors import DamagedError
from raykt.extract import Judge
from raykt.features import Featurizer, from_saved, to_saved
from raykt.models import Network
from raykt.predict import format_2
from raykt.schema import Ints
from raykt.store import FORMAT, Location, read_checked, read_model_index, to_json
from raykt.train import Trained


@dataclass(frozen=True)
class Predictor:
    """One trained network, with the featurizer that feeds it."""

    featurizer: Featurizer
    network: Network
    config: ModelConfig


@dataclass(frozen=True)
class SavedModel:
    name: str
    folds: dict[int, Predictor]
    judge: Judge | None  # None where the model reads no dialogue
    student_hashes: np.ndarray  # of the run's students, sorted
    scored_in: Ints  # each one's fold, or -1 for a student whom every fold trained on


def save_models(folder: Location, trained: Trained, judge: Judge | None) -> None:
    digests = {}

    def write(path: str, content: bytes) -> None:
        (folder / path).write(content)
        digests[path] = hashlib.sha256(content).hexdigest()

    split, order = trained.split, np.argsort(trained.split.hashes)
    students: dict[str, np.ndarray] = {
        "hash": split.hashes[order],
        "scored_in": split.scored_in[order].astype(np.int8),
    }
    write("students.safetensors", safetensors.numpy.save(students))
    for fold, featurizer in trained.featurizers.items():
        described, arrays = to_saved(featurizer)
        write(f"fold-{fold}/features.json", to_json(described))
        write(f"fold-{fold}/features.safetensors", safetensors.numpy.save(arrays))
    models: dict[str, dict[int, Any]] = {name: {} for name in trained.results}
    for name, folds in trained.results.items():
        for fold, result in folds.items():
            models[name][fold] = {"config": result.facts["config"]}
            write(_weights_path(fold, name), safetensors.numpy.save(result.weights))
    (folder / "models.json").write_json(
        {
            "format": FORMAT,
            "judge": judge and judge.model_dump(mode="json"),
            "models": models,
            "files": digests,
        }
    )


def load_model(folder: Location, name: str) -> SavedModel:
    """Raises a DamagedError unless the model's files are as they were written."""
    index = read_model_index(folder)
    try:
        folds = {int(fold): _load_predictor(folder, index, name, fold) for fold in index["models"][name]}
        reads_dialogues = index["judge"] is not None and not name.endswith("/baseline")
        judge = Judge.model_validate(index["judge"]) if reads_dialogues else None
        students = safetensors.numpy.load(read_checked(folder, index, "students.safetensors"))
        return SavedModel(name, folds, judge, students["hash"], students["scored_in"])
    except (KeyError, ValueError, RuntimeError) as error:
        raise DamagedError(f"The files of {name} in {folder} do not fit together.") from error


def _load_predictor(folder: Location, index: dict[str, Any], name: str, fold: str) -> Predictor:
    def arrays(path: str) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(read_checked(folder, index, path))

    config = ModelConfig.model_validate(index["models"][name][fold]["config"])
    weights = arrays(_weights_path(fold, name))
    stem = f"fold-{fold}/{'catalog' if index['format'] == 2 else 'features'}"
    described, state = json.loads(read_checked(folder, index, f"{stem}.json")), arrays(f"{stem}.safetensors")
    if index["format"] == 2:
        described, state = format_2.restate_features(described, state, config.history_features)
        weights = format_2.restate_weights(weights)
    featurizer = from_saved(described, state)
    with torch.random.fork_rng(devices=[]):  # building draws numbers, and the caller's are not ours
        network = Network(name, featurizer.names, config)
    network.load_state_dict({key: torch.from_numpy(weight) for key, weight in weights.items()})
    return Predictor(featurizer, network, config)


def _weights_path(fold: int | str, name: str) -> str:
    return f"fold-{fold}/{name.replace('/', '-')}.safetensors"
