"""One trial: a model trained on one fold with one setting, and its result as a file."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from raykt.config.train import ModelConfig
from raykt.models import Network, Rows, attempt_windows, score
from raykt.schema import Floats
from raykt.store import Location
from raykt.train.folds import Share
from raykt.train.loop import fit, gather, validation_loss


@dataclass(frozen=True)
class Trial:
    model: str  # backbone/variant
    fold: int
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


def run_trial(trial: Trial, share: Share, device: torch.device) -> Result:
    """Every worker calls this with its own share, and gets the whole result."""
    torch.set_num_threads(1)  # so that the result does not depend on the machine's cores
    network, curve = fit(trial.model, share, trial.config, trial.seed, device)
    loss = min((point["validation_loss"] for point in curve if point["validation_loss"]), default=None)
    if trial.screening:
        return Result({"validation_loss": loss}, {})

    def outputs(rows: Rows | None) -> Floats:
        own = np.zeros((2, 0), np.float32)
        if rows is not None:
            own = np.stack(score(network, rows, attempt_windows(rows, trial.config)))
        return np.hstack(gather(own))

    arrays = {f"weights.{name}": weight.cpu().numpy() for name, weight in network.state_dict().items()}
    arrays |= {"validation": outputs(share.validation), "scored": outputs(share.scored)}
    facts = {
        "validation_loss": loss,
        "curve": curve,
        "sizes": share.sizes,
        "config": trial.config.model_dump(),
    }
    return Result(facts | {"importance": _importance(network, share, trial.config, loss)}, arrays)


def _importance(network: Network, share: Share, config: ModelConfig, loss: float | None) -> dict[str, float]:
    """How far the validation loss rises when a rubric item or aux_ value is replaced by its mean."""
    if network.variant == "baseline" or loss is None:
        return {}
    rises = {}
    for name, columns in share.evidence.items():
        rows = share.validation
        if rows is not None:
            rows = replace(rows, evidence=rows.evidence.copy())
            rows.evidence[:, columns] = 0
        rises[name] = (validation_loss(network, rows, config) or loss) - loss
    return rises
