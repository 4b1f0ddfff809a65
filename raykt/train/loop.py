"""The one training loop. It runs alone, or as one worker of a torch process group."""

import copy
import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import distributed, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from raykt.config.train import ModelConfig
from raykt.errors import RayktError
from raykt.features import FeatureNames, ModelInputs
from raykt.models import Batcher, Network, attempt_windows, log_loss, score, total_log_loss
from raykt.schema import Ints
from raykt.train.shards import Shard

T = TypeVar("T")
MIN_STEPS_PER_EPOCH = 30
ADAM_BETAS = 0.8, 0.98  # short memories, as most terms train in under a thousand steps
ITEM_DECAY = 20
WARM_UP_STEPS = 100
AVERAGE_RECENCY = 4  # step n weighs 4/n in the running average of the weights
PATIENCE_EPOCHS = 3
LEAST_GAIN_NATS = 2.0  # over all validation attempts, for a served network to be trusted over its regression

Curve = list[dict[str, float | None]]


@dataclass(frozen=True)
class WorkerData:
    """What one worker trains and validates on, in memory."""

    everyone: ModelInputs  # the training students, and then the validation students
    cohort: Ints  # each of those rows' volume cohort
    training_students: int
    names: FeatureNames

    @classmethod
    def read(cls, shard: Shard) -> "WorkerData":
        everyone = shard.inputs("train", "validation")
        cohorts = np.append(shard.cohorts["train"], shard.cohorts["validation"])
        cohort = np.repeat(cohorts, np.diff(everyone.starts))
        return cls(everyone, cohort, len(shard.cohorts["train"]), shard.names)

    @property
    def train(self) -> ModelInputs:
        return self.everyone.of_students(slice(0, self.training_students))

    @property
    def validation(self) -> ModelInputs:
        return self.everyone.of_students(slice(self.training_students, None))


def _workers() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def gather(value: T) -> list[T]:
    """Every worker's value, in rank order."""
    if _workers() == 1:
        return [value]
    values = [value] * _workers()
    distributed.all_gather_object(values, value)
    return values


class Trainer:
    """Trains one network. `average` is the model: a running average of that network's weights."""

    def __init__(
        self,
        name: str,
        data: WorkerData,
        config: ModelConfig,
        seed: int,
        device: torch.device,
        serves: bool = False,
    ) -> None:
        """A network that `serves` goes on to learn from the validation students too."""
        self._name, self._data, self._config, self._device, self._serves = name, data, config, device, serves
        torch.manual_seed(seed)
        self._rng = np.random.default_rng(seed)
        self._network = network = Network(name, data.names, config)
        first_inputs = data.everyone if serves else data.train
        network.start_from(first_inputs, data.cohort[: len(first_inputs.correct)])
        network.to(device)
        # Wrapping gives every worker the first one's start, and averages their gradients.
        self._model = nn.parallel.DistributedDataParallel(network) if _workers() > 1 else network
        self.average = copy.deepcopy(network).to(device)  # `to` lays an LSTM's copied weights out for cuDNN
        most_attempts = max(gather(len(data.train.correct)))
        self._budget = min(config.batch_attempts, max(16, most_attempts // MIN_STEPS_PER_EPOCH))
        self._optimizer = _optimizer(network, config)
        self._steps_taken = self._best_epoch = 0

    def train(self) -> tuple[Curve, float | None]:
        """Leaves `average` at its best epoch on the validation students. Returns the curve and that loss."""
        batcher, steps = self._batcher(self._data.train)
        warm_up = min(steps // 2, WARM_UP_STEPS)
        self._schedule = torch.optim.lr_scheduler.LinearLR(self._optimizer, 0.05, total_iters=warm_up)
        best_loss, best_weights = None, copy.deepcopy(self.average.state_dict())
        loss_to_beat = math.inf
        if self._serves:
            total, count = _validation_totals(self.average, self._data.validation, self._config)
            if not count:
                return [], None
            best_loss, loss_to_beat = total / count, (total - LEAST_GAIN_NATS) / count
        curve: Curve = []
        for epoch in range(1, self._config.epochs + 1):
            train_loss = self._epoch(batcher, steps)
            loss = validation_loss(self.average, self._data.validation, self._config)
            curve.append({"epoch": epoch, "train_loss": train_loss, "validation_loss": loss})
            if loss is None or loss < loss_to_beat:
                best_loss, loss_to_beat = loss, loss or math.inf
                self._best_epoch, best_weights = epoch, copy.deepcopy(self.average.state_dict())
            elif epoch - self._best_epoch >= PATIENCE_EPOCHS:
                break
        self.average.load_state_dict(best_weights)
        return curve, best_loss

    def learn_from_everyone(self) -> None:
        """One more epoch, with the validation students. The regression has had them from the start."""
        if self._best_epoch:
            self._network.load_state_dict(self.average.state_dict())
            self._epoch(*self._batcher(self._data.everyone))

    def _batcher(self, inputs: ModelInputs) -> tuple[Batcher, int]:
        """And the steps in an epoch. Workers step together, however unevenly the students divide."""
        windows = attempt_windows(inputs, self._config)
        batcher = Batcher(
            inputs, windows, self._budget, self._device, self._data.cohort[: len(inputs.correct)]
        )
        return batcher, max(gather(len(batcher)))

    def _epoch(self, batcher: Batcher, steps: int) -> float:
        """Returns the mean training loss."""
        self._model.train()
        weights, averages = list(self._network.parameters()), list(self.average.parameters())
        totals = torch.zeros(2, device=self._device)
        for batch, _ in batcher.batches(self._rng, steps):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._device.type == "cuda"):
                output = self._model(batch)
            self._optimizer.zero_grad()
            (output.loss / self._budget).backward()  # a fixed divisor weighs all attempts alike
            self._optimizer.step()
            self._schedule.step()
            self._steps_taken += 1
            # Not through AveragedModel, which makes the host wait for the GPU at every step.
            decay = max(0.0, 1 - AVERAGE_RECENCY / self._steps_taken)
            get_ema_multi_avg_fn(decay)(averages, weights, None)
            losses = log_loss(output.logit.detach(), batch.correct)
            totals += torch.stack([(losses * batch.scored).sum(), batch.scored.sum()])
        loss_sum, attempts = np.sum(gather(totals.tolist()), axis=0)
        if not math.isfinite(loss_sum):
            raise RayktError(f"Training {self._name} diverged. Lower train.model.learning_rate.")
        return float(loss_sum / attempts)


def _optimizer(network: Network, config: ModelConfig) -> torch.optim.Optimizer:
    items = network.item.weight  # each is met by few students, so these overfit first
    rest = [weight for weight in network.parameters() if weight.requires_grad and weight is not items]
    groups: list[dict] = [
        {"params": rest},
        {"params": [items], "weight_decay": ITEM_DECAY * config.weight_decay},
    ]
    return torch.optim.AdamW(
        groups, config.learning_rate, ADAM_BETAS, weight_decay=config.weight_decay, fused=True
    )


def validation_loss(network: Network, inputs: ModelInputs, config: ModelConfig) -> float | None:
    """The mean log loss over all workers' validation rows, if there are any."""
    total, count = _validation_totals(network, inputs, config)
    return total / count if count else None


def _validation_totals(network: Network, inputs: ModelInputs, config: ModelConfig) -> tuple[float, float]:
    logit, this_term = score(network, inputs, attempt_windows(inputs, config)).logit, ~inputs.carried
    own = total_log_loss(logit[this_term], inputs.correct[this_term]), this_term.sum()
    total, count = np.sum(gather(own), axis=0).tolist()
    return total, count
