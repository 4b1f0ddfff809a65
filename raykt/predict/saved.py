"""A run's `models/` folder: safetensors and JSON, enough to predict on any machine."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from raykt.config.train import ModelConfig
from raykt.errors import DamagedError
from raykt.extract import Judge
from raykt.features import Featurizer, from_saved, to_saved
from raykt.features.clock import Clock
from raykt.features.families.history import History
from raykt.models import Network
from raykt.predict import format_2
from raykt.schema import Ints
from raykt.store import FORMAT, Location, read_checked, read_model_index, to_json
from raykt.train import SERVED, Trained, fold_name


@dataclass(frozen=True)
class Predictor:
    """One trained network, with the featurizer that feeds it."""

    featurizer: Featurizer
    network: Network
    config: ModelConfig


@dataclass(frozen=True)
class SavedModel:
    name: str
    served: Predictor | None  # which learned from everyone. Format 2 has none, and serves from its folds
    folds: dict[int, Predictor]
    data_end: float | None  # when the last attempt of the term was answered, in epoch seconds
    judge: Judge | None  # None where the model reads no dialogue
    student_hashes: np.ndarray  # of the run's students, sorted
    scored_in: Ints  # each one's fold, or -1 for a student whom every fold trained on

    @property
    def serving(self) -> list[Predictor]:
        return [self.served] if self.served else list(self.folds.values())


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
        write(f"{fold_name(fold)}/features.json", to_json(described))
        write(f"{fold_name(fold)}/features.safetensors", safetensors.numpy.save(arrays))
    models: dict[str, dict[int, Any]] = {name: {} for name in trained.results}
    for name, folds in trained.results.items():
        for fold, result in folds.items():
            models[name][fold] = {"config": result.facts["config"]}
            write(_weights_path(fold, name), safetensors.numpy.save(result.weights))
    (folder / "models.json").write_json(
        {
            "format": FORMAT,
            "judge": judge and judge.model_dump(mode="json"),
            "data_end": trained.data_end,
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
        return SavedModel(
            name,
            folds.pop(SERVED, None),
            folds,
            index.get("data_end"),
            judge,
            students["hash"],
            students["scored_in"],
        )
    except (KeyError, ValueError, RuntimeError) as error:
        raise DamagedError(f"The files of {name} in {folder} do not fit together.") from error


def _load_predictor(folder: Location, index: dict[str, Any], name: str, fold: str) -> Predictor:
    def arrays(path: str) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(read_checked(folder, index, path))

    config = ModelConfig.model_validate(index["models"][name][fold]["config"])
    weights = arrays(_weights_path(fold, name))
    stem = f"{fold_name(int(fold))}/{'catalog' if index['format'] == 2 else 'features'}"
    described, state = json.loads(read_checked(folder, index, f"{stem}.json")), arrays(f"{stem}.safetensors")
    if index["format"] == 2:
        described, state = format_2.restate_features(described, state, config.history_features)
        weights = format_2.restate_weights(weights)
    return _predictor(name, from_saved(described, state), weights, config)


def with_short_gaps_hidden(model: SavedModel) -> SavedModel:
    """A format 2 model reads each attempt's own gap. Scored like that, it could beat any honest model."""

    def honest(predictor: Predictor) -> Predictor:
        families, history = predictor.featurizer.families, predictor.featurizer.families.get("history")
        if not isinstance(history, History) or history.clock is None or history.clock.short_gap_s:
            return predictor
        clock = Clock(history.clock.typical_gap_s, starts_known=True)
        featurizer = replace(
            predictor.featurizer, families=families | {"history": replace(history, clock=clock)}
        )
        return replace(predictor, featurizer=featurizer)

    return replace(model, folds={fold: honest(predictor) for fold, predictor in model.folds.items()})


def served_in_memory(trained: Trained) -> SavedModel:
    """The chosen model as `load_model` would give it, with no folds and no judge."""
    result = trained.results[trained.chosen][SERVED]
    config = ModelConfig.model_validate(result.facts["config"])
    served = _predictor(trained.chosen, trained.featurizers[SERVED], result.weights, config)
    hashes = np.sort(trained.split.hashes)
    return SavedModel(trained.chosen, served, {}, trained.data_end, None, hashes, np.full(len(hashes), -1))


def _predictor(
    name: str, featurizer: Featurizer, weights: dict[str, np.ndarray], config: ModelConfig
) -> Predictor:
    with torch.random.fork_rng(devices=[]):  # building draws numbers, and the caller's are not ours
        network = Network(name, featurizer.names, config)
    network.load_state_dict({key: torch.from_numpy(weight) for key, weight in weights.items()})
    return Predictor(featurizer, network, config)


def _weights_path(fold: int | str, name: str) -> str:
    return f"{fold_name(int(fold))}/{name.replace('/', '-')}.safetensors"
