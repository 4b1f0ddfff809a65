"""The logistic regression that every network starts from, and which gives most of its accuracy."""

import numpy as np
import torch
from torch import Tensor, nn

from raykt.features import fit_logistic
from raykt.schema import Floats, Ints

BEHAVIOUR_RIDGE = 50.0
EVIDENCE_RIDGE = 300.0  # the scores say much the same thing, so each gets a small weight
FREE_RIDGE = 3.0  # for a weight that may be of any usual size, such as the intercept
RELEVANCE = 0.3  # a behavioural weight's prior variance, as a share of its square in the last fit
LEAST_WEIGHT_VARIANCE = 3e-4
REFITS = 2


class Scaler(nn.Module):
    """Standardises features, held to the range that training saw."""

    low: Tensor
    high: Tensor
    mean: Tensor
    sd: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        for name in ("low", "high", "mean", "sd"):
            self.register_buffer(name, torch.ones(features))

    def fit(self, x: Tensor) -> None:
        self.low, self.high, self.mean = x.amin(0), x.amax(0), x.mean(0)
        self.sd = (x - self.mean).square().mean(0).sqrt().clamp(min=0.25)

    def forward(self, x: Tensor) -> Tensor:
        return (x.clamp(self.low, self.high) - self.mean) / self.sd


def fit_regression(x: Floats, correct: Ints, behavioural: int, offset: Floats) -> Floats:
    """Weights and an intercept, for what `offset` leaves. x has `behavioural` columns, and then evidence.

    In a small term most features are noise. So each refit holds a weight nearer zero the smaller it just was.
    """
    design = np.pad(x, ((0, 0), (0, 1)), constant_values=1)
    ridge = np.hstack(
        [[BEHAVIOUR_RIDGE] * behavioural, [EVIDENCE_RIDGE] * (x.shape[1] - behavioural), FREE_RIDGE]
    )
    weights = fit_logistic(design, correct, ridge, offset)
    for _ in range(REFITS):
        ridge[:behavioural] = ridge_by_size(weights[:behavioural], LEAST_WEIGHT_VARIANCE)
        weights = fit_logistic(design, correct, ridge, offset)
    return weights


def ridge_by_size(weights: Floats, least_variance: float) -> Floats:
    return 1 / (RELEVANCE * weights**2 + least_variance)


def set_weights(layer: nn.Linear, output: int, weights: Floats) -> None:
    """The last of `weights` is the intercept."""
    layer.weight[output], layer.bias[output] = torch.from_numpy(weights[:-1]), float(weights[-1])
