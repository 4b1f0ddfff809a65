"""The `rl` variant's conversational logit, and its fusion with the behavioural one."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from raykt.config.train import GateConfig
from raykt.models.batch import Batch, Output
from raykt.models.catalog import PARTS
from raykt.models.evidence import evidence_width, steady_columns
from raykt.models.gate import Gate
from raykt.models.logistic import fit_logistic
from raykt.models.rows import Rows
from raykt.schema import Floats

HIDDEN = 16
EVIDENCE_RIDGE = 300.0  # the scores say much the same thing, so each gets a small weight
# z_conv goes twice as far as the fitted correction. So α = 0.5 is the fit itself, and the gate can trust
# the evidence more than the average student's deserves, as well as less.
REACH = 2.0


def log_loss(logit: Tensor, correct: Tensor) -> Tensor:
    return softplus(logit) - correct * logit


def start_linear(layer: nn.Linear, output: int, weights: Floats) -> None:
    """The last of `weights` is the intercept."""
    layer.weight[output], layer.bias[output] = torch.from_numpy(weights[:-1]), float(weights[-1])


class Fusion(nn.Module):
    """z_conv is z_beh plus a correction from the evidence, and z = α·z_beh + (1 − α)·z_conv.

    The correction has a head for each part of the training students, which trains on the other parts.
    The gate learns from the head that has not seen the student, so it trusts only what carries over.
    A new student gets the heads' mean.
    """

    steady: Tensor

    def __init__(self, sources: list[int], config: GateConfig) -> None:
        super().__init__()
        evidence, steady = evidence_width(sources), steady_columns(sources)
        self.register_buffer("steady", torch.tensor(steady, dtype=torch.long), persistent=False)
        self.linear = nn.Linear(evidence + 2, PARTS).requires_grad_(False)
        self.hidden = nn.Linear(evidence + 2, PARTS * HIDDEN)
        self.out = nn.Parameter(torch.zeros(PARTS, HIDDEN))
        self.gate = Gate(len(steady) + 1, config)

    def start_from(self, logit: Tensor, evidence: Tensor, experience: Tensor, rows: Rows) -> None:
        """Each head begins as a logistic regression of what the behavioural logit leaves."""
        x = np.column_stack([evidence, experience, logit.numpy() - rows.prior, np.ones_like(rows.prior)])
        ridge = np.append(np.full(x.shape[1] - 2, EVIDENCE_RIDGE), [3, 3])
        for part in range(PARTS):
            own = rows.evidence.any(axis=1) & (rows.part != part)
            start_linear(
                self.linear, part, fit_logistic(x[own], rows.correct[own], ridge, logit.numpy()[own])
            )

    def forward(self, behavioural: Tensor, evidence: Tensor, experience: Tensor, batch: Batch) -> Output:
        z_beh, known = behavioural.detach(), batch.evidence.any(-1)
        x = torch.cat([evidence, experience[..., None], (z_beh - batch.prior)[..., None]], dim=-1)
        hidden = self.hidden(x).tanh().unflatten(-1, (PARTS, HIDDEN))
        corrections = (self.linear(x) + (hidden * self.out).sum(-1)).float() * known[..., None]
        policy, alpha = self.gate(torch.cat([evidence[..., self.steady], experience[..., None]], dim=-1))
        if not self.training:
            return Output(z_beh + (1 - alpha) * REACH * corrections.mean(-1), alpha.masked_fill(~known, 1))

        own = batch.part[..., None] == torch.arange(PARTS, device=x.device)
        heads = log_loss(z_beh[..., None] + corrections, batch.correct[..., None]) * ~own
        unseen, alone = REACH * (corrections.detach() * own).sum(-1), log_loss(z_beh, batch.correct)

        def gap(alpha: Tensor) -> Tensor:
            return log_loss(z_beh + (1 - alpha) * unseen, batch.correct) - alone

        loss = ((log_loss(behavioural, batch.correct) + heads.sum(-1)) * batch.scored).sum()
        loss = loss + self.gate.loss(policy, alpha, gap, batch.cohort, batch.scored & known)
        return Output(z_beh + (1 - alpha) * unseen, alpha, loss)
