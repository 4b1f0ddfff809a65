"""One trial: a model trained on one fold with one setting, and its result as a file."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from raykt.config.train import ModelConfig
from raykt.features import ModelInputs
from raykt.models import Network, Predictions, adapt_to_this_term, attempt_windows, score
from raykt.store import Location
from raykt.train.loop import Trainer, WorkerData, gather
from raykt.train.reliance import family_reliance, feature_weights, input_importance
from raykt.train.shards import Shard

ADAPTATION_ROWS = 50_000  # from each worker


@dataclass(frozen=True)
class Trial:
    model: str  # backbone/variant
    shards: list[Shard]  # by worker
    config: ModelConfig
    seed: int
    result: Location
    serves: bool = False  # it is the served model's, and no fold's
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
    trainer = Trainer(trial.model, data, config, trial.seed, device, trial.serves)
    curve, loss = trainer.train()
    facts: dict[str, Any] = {"validation_loss": loss}
    if trial.screening:
        return Result(facts, {})
    network = trainer.average

    def predict(side: str) -> dict[str, np.ndarray]:
        own = Predictions.join(
            score(network, each, attempt_windows(each, config)) for each in shard.blocks(side)
        )
        return {f"{side}.{name}": values for name, values in vars(Predictions.join(gather(own))).items()}

    facts |= {"curve": curve, "config": config.model_dump()}
    if trial.serves:
        arrays = predict("validation") | predict("scored")
        trainer.learn_from_everyone()
        _adapt(network, data.everyone, config)
    else:
        _adapt(network, data.train, config)
        arrays = predict("validation") | predict("scored")
        facts["importance"] = input_importance(network, data, config)
        facts["families"] = family_reliance(network, data, config)
        facts["weights"] = feature_weights(network)
    weights = {f"weights.{name}": weight.cpu().numpy() for name, weight in network.state_dict().items()}
    return Result(facts, arrays | weights)


def _adapt(network: Network, inputs: ModelInputs, config: ModelConfig) -> None:
    """Where an earlier term was learned from too. The workers pool their samples, and so take one step."""
    if not any(gather(bool(inputs.carried.any()))):
        return
    logit = score(network, inputs, attempt_windows(inputs, config)).logit
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~inputs.carried))[:ADAPTATION_ROWS]
    own = [each[rows] for each in (inputs.behaviour, inputs.evidence, inputs.correct, logit)]
    adapt_to_this_term(network, *(np.concatenate(each) for each in zip(*gather(own), strict=True)))
