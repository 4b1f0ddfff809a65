"""What a network reads and returns."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import softplus


@dataclass(frozen=True)
class Batch:
    """Windows of rows: [windows, length, …]. `ModelInputs` describes the fields that they share."""

    correct: Tensor
    inner_fold: Tensor
    difficulty_logit: Tensor
    behaviour: Tensor
    evidence: Tensor
    skills: Tensor
    item: Tensor
    residual: Tensor
    response_time: Tensor
    scored: Tensor  # False for a window's lead-in and its padding
    seen: Tensor | None  # how many of the window's places each place may see; None for all before it
    cohort: Tensor  # for the gate's reward alone


@dataclass(frozen=True)
class Output:
    """[windows, length]"""

    logit: Tensor
    alpha: Tensor | None = None
    loss: Tensor | None = None  # in training: what to minimise, summed over the scored places


def log_loss(logit: Tensor, correct: Tensor) -> Tensor:
    return softplus(logit) - correct * logit
