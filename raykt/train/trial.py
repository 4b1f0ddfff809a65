"""One trial: a model trained on one fold with one setting, and its result as a file."""

import json
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from raykt.config.train import ModelConfig
from raykt.models import Network, attempt_windows, score, value_columns
from raykt.schema import Floats
from raykt.store import Location
from raykt.train.loop import Share, fit, gather, validation_loss
from raykt.train.shards import Shard


@dataclass(frozen=True)
class Trial:
    model: str  # backbone/variant
    shards: list[Shard]  # by worker
    config: ModelConfig
    seed: int
    result: Location
    screening: bool = False  # a short run that gives its validation loss alone


@dataclass(frozen=True)
class Result:
    facts: dict[str, Any]  # validation_loss; and unless screening, curve, importance, sizes and config
    arrays: dict[str, np.ndarray]  # weights.*; and [logit, alpha] for the validation and scored rows

    @property
    def loss(self) -> float:
        loss = self.facts["validation_loss"]
        return np.inf if loss is None else loss

    @property
    def weights(self) -> dict[str, np.ndarray]:
        prefix = "weights."
        return {
            name.removeprefix(prefix): each for name, each in self.arrays.items() if name.startswith(prefix)
        }

    def write(self, file: Location) -> None:
        facts = np.frombuffer(json.dumps(self.facts).encode(), np.uint8)
        file.write(safetensors.numpy.save(self.arrays | {"facts": facts}))

    @classmethod
    def read(cls, file: Location) -> "Result":
        arrays = safetensors.numpy.load(file.read())
        return cls(json.loads(arrays.pop("facts").tobytes()), arrays)


def run_trial(trial: Trial, worker: int, device: torch.device) -> Result:
    """Every worker calls this with its own number, and gets the whole result."""
    torch.set_num_threads(1)  # so that the result does not depend on the machine's cores
    shard = trial.shards[worker]
    share = Share.read(shard)
    network, curve = fit(trial.model, share, trial.config, trial.seed, device)
    loss = min((point["validation_loss"] for point in curve if point["validation_loss"]), default=None)
    if trial.screening:
        return Result({"validation_loss": loss}, {})

    def outputs(side: str) -> Floats:
        own = (score(network, rows, attempt_windows(rows, trial.config)) for rows in shard.blocks(side))
        return np.hstack(gather(np.hstack([np.zeros((2, 0), np.float32), *map(np.stack, own)])))

    arrays = {f"weights.{name}": weight.cpu().numpy() for name, weight in network.state_dict().items()}
    arrays |= {side: outputs(side) for side in ("validation", "scored")}
    facts = {
        "validation_loss": loss,
        "curve": curve,
        "sizes": share.sizes,
        "config": trial.config.model_dump(),
    }
    return Result(facts | {"importance": _importance(network, shard, share, trial.config, loss)}, arrays)


def _importance(
    network: Network, shard: Shard, share: Share, config: ModelConfig, loss: float | None
) -> dict[str, float]:
    """How far the validation loss rises when a rubric item or aux_ value is replaced by its mean."""
    if network.variant == "baseline" or loss is None:
        return {}
    rises = {}
    for name, columns in zip(chain(*shard.evidence), value_columns(share.sizes["sources"]), strict=True):
        rows = share.validation
        if rows is not None:
            rows = replace(rows, evidence=rows.evidence.copy())
            rows.evidence[:, columns] = 0
        rises[name] = (validation_loss(network, rows, config) or loss) - loss
    return rises
