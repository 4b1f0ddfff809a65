"""A run's `models/` folder: safetensors and JSON, enough to predict on any machine."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from raykt.config.train import ModelConfig
from raykt.extract import Judge
from raykt.models import Catalog, Network
from raykt.predict.migrate import from_format_1
from raykt.schema import Ints
from raykt.store import FORMAT, Location


@dataclass(frozen=True)
class Member:
    """The model of one fold."""

    catalog: Catalog
    network: Network
    config: ModelConfig


@dataclass(frozen=True)
class SavedModel:
    name: str
    members: dict[int, Member]  # by fold
    judge: Judge | None  # None where the model reads no dialogue
    student_hashes: np.ndarray  # of the run's students, sorted
    scored_in: Ints  # each one's fold, or -1 for a student whom every member trained on


def save_models(
    folder: Location,
    catalogs: dict[int, Catalog],
    networks: dict[str, dict[int, tuple[dict[str, Any], dict[str, np.ndarray]]]],
    judge: Judge | None,
    student_hashes: np.ndarray,
    scored_in: Ints,
) -> None:
    """`networks` holds each model's and fold's facts (with `sizes` and `config`) and weights."""
    order = np.argsort(student_hashes)
    students = {"hash": student_hashes[order], "scored_in": scored_in[order].astype(np.int8)}
    (folder / "students.safetensors").write(safetensors.numpy.save(students))
    for fold, catalog in catalogs.items():
        (folder / f"fold-{fold}/catalog.json").write_json(catalog.to_json())
        (folder / f"fold-{fold}/catalog.safetensors").write(safetensors.numpy.save(catalog.arrays))
    index: dict[str, dict[int, Any]] = {name: {} for name in networks}
    for name, folds in networks.items():
        for fold, (facts, weights) in folds.items():
            index[name][fold] = {"sizes": facts["sizes"], "config": facts["config"]}
            _weights_file(folder, fold, name).write(safetensors.numpy.save(weights))
    (folder / "models.json").write_json(
        {"format": FORMAT, "judge": judge and judge.model_dump(mode="json"), "models": index}
    )


def load_model(folder: Location, name: str) -> SavedModel:
    index = (folder / "models.json").read_json()
    members = {}
    for fold, facts in index["models"][name].items():
        arrays = safetensors.numpy.load((folder / f"fold-{fold}/catalog.safetensors").read())
        weights = safetensors.numpy.load(_weights_file(folder, fold, name).read())
        if "format" not in index:
            from_format_1(facts, arrays, weights)
        config = ModelConfig.model_validate(facts["config"])
        with torch.random.fork_rng(devices=[]):  # building draws numbers, and the caller's are not ours
            network = Network(name, facts["sizes"], config)
        network.load_state_dict({key: torch.from_numpy(weight) for key, weight in weights.items()})
        catalog = Catalog.from_json((folder / f"fold-{fold}/catalog.json").read_json(), arrays)
        members[int(fold)] = Member(catalog, network, config)
    reads_dialogues = index["judge"] is not None and not name.endswith("/baseline")
    students = safetensors.numpy.load((folder / "students.safetensors").read())
    judge = Judge.model_validate(index["judge"]) if reads_dialogues else None
    return SavedModel(name, members, judge, students["hash"], students["scored_in"])


def _weights_file(folder: Location, fold: int, name: str) -> Location:
    return folder / f"fold-{fold}/{name.replace('/', '-')}.safetensors"
