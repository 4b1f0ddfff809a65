"""Running a trained network over its inputs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from raykt.features import ModelInputs
from raykt.models.batching import Batcher, Windows
from raykt.models.network import Network
from raykt.schema import Floats

SCORING_BATCH = 4096


@dataclass(frozen=True)
class Predictions:
    """For each row. NaN where no window scored it, and α also where there is no gate."""

    logit: Floats
    alpha: Floats

    @classmethod
    def join(cls, blocks: Iterable[Self]) -> Self:
        each = [cls(np.empty(0, np.float32), np.empty(0, np.float32)), *blocks]
        return cls(np.concatenate([one.logit for one in each]), np.concatenate([one.alpha for one in each]))


@torch.no_grad()
def score(network: Network, inputs: ModelInputs, windows: Windows) -> Predictions:
    if network.training:
        network.eval()
    device = network.out.weight.device
    # Places that are not scored are written to a spare last entry.
    logit, alpha = torch.full((2, len(inputs.correct) + 1), torch.nan, device=device)
    for batch, row in Batcher(inputs, windows, SCORING_BATCH, device).batches():
        output, target = network(batch), torch.where(batch.scored, row, -1)
        logit[target] = output.logit
        if output.alpha is not None:
            alpha[target] = output.alpha
    return Predictions(logit[:-1].cpu().numpy(), alpha[:-1].cpu().numpy())


def total_log_loss(logit: Floats, correct: np.ndarray) -> float:
    return float((np.logaddexp(0, logit) - correct * logit).sum(dtype=np.float64))
