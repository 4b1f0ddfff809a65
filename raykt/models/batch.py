"""What a network reads and returns."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Batch:
    """Windows of rows: [windows, length, …]. See `Rows` for the fields that they share."""

    correct: Tensor
    prior: Tensor
    before: Tensor
    outcome: Tensor
    evidence: Tensor
    skills: Tensor
    item: Tensor
    part: Tensor
    scored: Tensor  # False for context and padding
    seen: Tensor | None  # how many of the window's places each place may see; None for all before it
    cohort: Tensor  # for the gate's reward alone


@dataclass(frozen=True)
class Output:
    """[windows, length]"""

    logit: Tensor
    alpha: Tensor | None = None
    loss: Tensor | None = None  # in training: what to minimise, summed over the scored places
