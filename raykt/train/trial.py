"""One trial: a model trained on one fold with one setting, and its result as a file."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from raykt.config.train import ModelConfig
from raykt.models import Predictions, attempt_windows, score
from raykt.store import Location
from raykt.train.loop import WorkerData, fit, gather
from raykt.train.reliance import family_reliance, feature_weights, input_importance
from raykt.train.shards import Shard


@dataclass(frozen=True)
class Trial:
    model: str  # backbone/variant
    shards: list[Shard]  # by worker
    config: ModelConfig
    seed: int
    result: Location
    screening: bool = False  # a short trial that gives its validation loss alone


@dataclass(frozen=True)
class Result:
    facts: dict[str, Any]  # validation_loss; and unless screening, the curve, config and what it leans on
    arrays: dict[str, np.ndarray]  # weights.NAME, and SIDE.logit and SIDE.alpha

    @property
    def loss(self) -> float:
        loss = self.facts["validation_loss"]
        return np.inf if loss is None else loss

    @property
    def weights(self) -> dict[str, np.ndarray]:
        return self._under("weights.")

    def predictions(self, side: str) -> Predictions:
        return Predictions(**self._under(f"{side}."))

    def _under(self, prefix: str) -> dict[str, np.ndarray]:
        return {key.removeprefix(prefix): each for key, each in self.arrays.items() if key.startswith(prefix)}

    def write(self, file: Location) -> None:
        facts = np.frombuffer(json.dumps(self.facts).encode(), np.uint8)
        file.write(safetensors.numpy.save(self.arrays | {"facts": facts}))

    @classmethod
    def read(cls, file: Location) -> "Result | None":
        """None where the file is cut, so that the trial runs again."""
        try:
            arrays = safetensors.numpy.load(file.read())
            return cls(json.loads(arrays.pop("facts").tobytes()), arrays)
        except (safetensors.SafetensorError, ValueError, KeyError):
            return None


def run_trial(trial: Trial, worker: int, device: torch.device) -> Result:
    """Every worker calls this with its own number, and gets the whole result."""
    torch.set_num_threads(1)  # so that the result does not depend on the machine's cores
    shard, config = trial.shards[worker], trial.config
    data = WorkerData.read(shard)
    network, curve = fit(trial.model, data, config, trial.seed, device)
    loss = min((point["validation_loss"] for point in curve if point["validation_loss"]), default=None)
    if trial.screening:
        return Result({"validation_loss": loss}, {})

    arrays = {f"weights.{name}": weight.cpu().numpy() for name, weight in network.state_dict().items()}
    for side in "validation", "scored":
        own = Predictions.join(
            score(network, each, attempt_windows(each, config)) for each in shard.blocks(side)
        )
        arrays |= {f"{side}.{name}": values for name, values in vars(Predictions.join(gather(own))).items()}
    facts = {
        "validation_loss": loss,
        "curve": curve,
        "config": config.model_dump(),
        "importance": input_importance(network, data, config),
        "families": family_reliance(network, data, config),
        "weights": feature_weights(network),
    }
    return Result(facts, arrays)
