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


@dataclass(frozen=True)
class WorkerData:
    """What one worker trains and validates on, in memory."""

    train: ModelInputs
    cohort: Ints  # each training row's volume cohort
    validation: ModelInputs | None
    names: FeatureNames

    @classmethod
    def read(cls, shard: Shard) -> "WorkerData":
        train = shard.inputs("train")
        assert train is not None
        cohort = np.repeat(shard.cohorts, np.diff(train.starts))
        return cls(train, cohort, shard.inputs("validation"), shard.names)


def _workers() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def gather(value: T) -> list[T]:
    """Every worker's value, in rank order."""
    if _workers() == 1:
        return [value]
    values = [value] * _workers()
    distributed.all_gather_object(values, value)
    return values


def fit(
    name: str, data: WorkerData, config: ModelConfig, seed: int, device: torch.device
) -> tuple[Network, list[dict[str, float | None]]]:
    """The averaged weights at their best epoch on the validation students, and the training curve."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    network = Network(name, data.names, config)
    network.start_from(data.train, data.cohort)
    network.to(device)
    # Wrapping gives every worker the first one's start, and averages their gradients.
    model = nn.parallel.DistributedDataParallel(network) if _workers() > 1 else network
    average = copy.deepcopy(network).to(device)  # `to` lays an LSTM's copied weights out for cuDNN

    counts = gather(len(data.train.correct))
    budget = min(config.batch_attempts, max(16, max(counts) // MIN_STEPS_PER_EPOCH))
    batcher = Batcher(data.train, attempt_windows(data.train, config), budget, device, data.cohort)
    steps = max(gather(len(batcher)))  # workers step together, however unevenly the students divide
    on_gpu = device.type == "cuda"
    optimizer = _optimizer(network, config)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 0.05, total_iters=min(steps // 2, WARM_UP_STEPS))
    weights, averages = list(network.parameters()), list(average.parameters())
    steps_taken = 0

    curve: list[dict[str, float | None]] = []
    best_loss, best_epoch, best = math.inf, 0, average.state_dict()
    for epoch in range(1, config.epochs + 1):
        model.train()
        totals = torch.zeros(2, device=device)
        for batch, _ in batcher.batches(rng, steps):
            with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu):
                output = model(batch)
            optimizer.zero_grad()
            (output.loss / budget).backward()  # a fixed divisor weighs all attempts alike
            optimizer.step()
            schedule.step()
            steps_taken += 1
            # Not through AveragedModel, which makes the host wait for the GPU at every step.
            get_ema_multi_avg_fn(decay=max(0.0, 1 - AVERAGE_RECENCY / steps_taken))(averages, weights, None)
            losses = log_loss(output.logit.detach(), batch.correct)
            totals += torch.stack([(losses * batch.scored).sum(), batch.scored.sum()])
        loss_sum, attempts = np.sum(gather(totals.tolist()), axis=0)
        if not math.isfinite(loss_sum):
            raise RayktError(f"Training {name} diverged. Lower train.model.learning_rate.")
        loss = validation_loss(average, data.validation, config)
        curve.append({"epoch": epoch, "train_loss": float(loss_sum / attempts), "validation_loss": loss})
        if loss is None or loss < best_loss:
            best_loss, best_epoch, best = loss or math.inf, epoch, copy.deepcopy(average.state_dict())
        elif epoch - best_epoch >= PATIENCE_EPOCHS:
            break
    average.load_state_dict(best)
    return average, curve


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


def validation_loss(network: Network, inputs: ModelInputs | None, config: ModelConfig) -> float | None:
    """The mean log loss over all workers' validation rows, if there are any."""
    own = (0.0, 0)
    if inputs is not None:
        logit = score(network, inputs, attempt_windows(inputs, config)).logit
        own = total_log_loss(logit, inputs.correct), len(logit)
    total, count = np.sum(gather(own), axis=0)
    return float(total / count) if count else None
