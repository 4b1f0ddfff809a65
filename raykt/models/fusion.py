"""The `rl` variant's conversational logit, and its fusion with the behavioural one."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from raykt.config.train import GateConfig
from raykt.models.batch import Batch, Output
from raykt.models.catalog import PARTS
from raykt.models.evidence import evidence_width, steady_columns
from raykt.models.gate import Gap, Gate
from raykt.models.logistic import fit_logistic
from raykt.models.rows import Rows
from raykt.schema import Floats, Ints

HIDDEN = 16
ROUNDS = 2  # of settling the gate and then fitting the heads through it
EVIDENCE_RIDGE = 300.0  # the scores say much the same thing, so each gets a small weight
RELEVANCE = 0.3  # a behavioural weight's prior variance, as a share of its square in the last fit
LEAST_CHANGE_VARIANCE = 1e-5
FREE_RIDGE = 3.0  # the intercept, and the weight of the history as a whole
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

    def __init__(self, before: int, sources: list[int], config: GateConfig) -> None:
        super().__init__()
        evidence, steady = evidence_width(sources), steady_columns(sources)
        self.register_buffer("steady", torch.tensor(steady, dtype=torch.long), persistent=False)
        self.linear = nn.Linear(evidence + before + 1, PARTS).requires_grad_(False)
        self.hidden = nn.Linear(evidence + before + 1, PARTS * HIDDEN)
        self.out = nn.Parameter(torch.zeros(PARTS, HIDDEN))
        self.gate = Gate(len(steady) + 1, config)
        self.attempts = 1  # in the training term, which share the gate's prior

    def start_from(
        self, behavioural: nn.Linear, before: Tensor, evidence: Tensor, rows: Rows, cohort: Ints
    ) -> None:
        """Fit the heads and the gate in turn. A head is a logistic regression of what z_beh leaves.

        Where the evidence tells the same as the history, the history should count for less. So a head may
        change each behavioural weight in proportion to its size, and hardly takes up an unused feature.
        """
        reweighing = 1 / (RELEVANCE * behavioural.weight[0].numpy() ** 2 + LEAST_CHANGE_VARIANCE)
        ridge = np.hstack([[EVIDENCE_RIDGE] * evidence.shape[1], reweighing, [FREE_RIDGE] * 2])
        z_beh = behavioural(before)[:, 0]
        known = np.flatnonzero(rows.evidence.any(axis=1))
        x, context = (
            each[known] for each in self._inputs(z_beh - torch.from_numpy(rows.prior), before, evidence)
        )
        z_beh, correct, part = z_beh[known], rows.correct[known], rows.part[known]

        def fit_heads() -> Tensor:
            with torch.no_grad():
                design = (
                    nn.functional.pad(x, (0, 1), value=1) * _trust(self.gate(context)[1])[:, None]
                ).numpy()
            for head in range(PARTS):
                own = part != head
                weights = fit_logistic(design[own], correct[own], ridge, z_beh.numpy()[own])
                start_linear(self.linear, head, weights)
            return self.linear(x)[np.arange(len(x)), part.astype(int)]

        unseen = fit_heads()
        for _ in range(ROUNDS):
            curvature = z_beh.sigmoid() * (-z_beh).sigmoid() * (REACH * unseen).square()
            gap = _gap(z_beh, unseen, torch.from_numpy(correct))
            self.gate.settle(context, gap, curvature, torch.from_numpy(cohort[known]).long())
            unseen = fit_heads()

    def _inputs(self, gain: Tensor, before: Tensor, evidence: Tensor) -> tuple[Tensor, Tensor]:
        """The heads', and the gate's. `gain` is what the student's history adds to the item's difficulty."""
        return (
            torch.cat([evidence, before, gain[..., None]], dim=-1),
            torch.cat([evidence[..., self.steady], before[..., :1]], dim=-1),
        )

    def forward(self, behavioural: Tensor, before: Tensor, evidence: Tensor, batch: Batch) -> Output:
        z_beh, known = behavioural.detach(), batch.evidence.any(-1)
        x, context = self._inputs(z_beh - batch.prior, before, evidence)
        hidden = self.hidden(x).tanh().unflatten(-1, (PARTS, HIDDEN))
        corrections = (self.linear(x) + (hidden * self.out).mean(-1)).float() * known[..., None]
        policy, alpha = self.gate(context)
        if not self.training:
            return Output(z_beh + _trust(alpha) * corrections.mean(-1), alpha.masked_fill(~known, 1))

        own = batch.part[..., None] == torch.arange(PARTS, device=x.device)
        fused = z_beh[..., None] + _trust(alpha.detach())[..., None] * corrections
        heads = (log_loss(fused, batch.correct[..., None]) * ~own).sum(-1)
        loss = ((log_loss(behavioural, batch.correct) + heads) * batch.scored).sum()
        gap = _gap(z_beh, (corrections.detach() * own).sum(-1), batch.correct)
        loss = loss + self.gate.loss(policy, alpha, gap, batch.cohort, batch.scored & known)
        loss = loss + self.gate.prior() * batch.scored.sum() / self.attempts
        return Output((fused * own).sum(-1), alpha, loss)


def _trust(alpha: Tensor) -> Tensor:
    """The correction's weight in the fused logit."""
    return REACH * (1 - alpha)


def _gap(z_beh: Tensor, correction: Tensor, correct: Tensor) -> Gap:
    alone = log_loss(z_beh, correct)
    return lambda alpha: log_loss(z_beh + _trust(alpha) * correction, correct) - alone
