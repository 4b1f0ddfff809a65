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
from raykt.models.logistic import fit_logistic, relevance_ridge
from raykt.models.rows import Rows
from raykt.schema import Floats, Ints

HIDDEN = 16
ROUNDS = 2  # of settling the gate and then fitting the heads through it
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
        self.linear = nn.Linear(before + evidence, PARTS).requires_grad_(False)
        self.hidden = nn.Linear(before + evidence, PARTS * HIDDEN)
        self.out = nn.Parameter(torch.zeros(PARTS, HIDDEN))
        self.gate = Gate(len(steady) + 1, config)
        self.attempts = 1  # in the training term, which share the gate's prior

    def start_from(
        self, behavioural: Floats, before: Tensor, evidence: Tensor, rows: Rows, cohort: Ints
    ) -> None:
        """Fit the heads and the gate in turn. `behavioural` holds the weights of z_beh's logistic regression.

        A head is the step from that regression to one on behaviour and evidence together. Its prior is on
        where the step ends, so it can shed the features that only stood in for what the evidence now says.
        """
        known = np.flatnonzero(rows.evidence.any(axis=1))
        x, context = (each[known] for each in self._inputs(before, evidence))
        correct, part = rows.correct[known], rows.part[known]
        design = nn.functional.pad(x, (0, 1), value=1).numpy()
        origin = np.insert(behavioural, -1, np.zeros(evidence.shape[1]))
        z_beh, ridge = torch.from_numpy(design @ origin), relevance_ridge(design, correct, before.shape[1])

        def fit_heads() -> Tensor:
            trust = _trust(self.gate(context)[1]).detach().numpy()
            trusted, rest = design * trust[:, None], z_beh.numpy() * (1 - trust)
            for head in range(PARTS):
                own = part != head
                start_linear(
                    self.linear, head, fit_logistic(trusted[own], correct[own], ridge, rest[own]) - origin
                )
            return self.linear(x)[np.arange(len(x)), part.astype(int)]

        unseen = fit_heads()
        for _ in range(ROUNDS):
            curvature = z_beh.sigmoid() * (-z_beh).sigmoid() * (REACH * unseen).square()
            gap = _gap(z_beh, unseen, torch.from_numpy(correct))
            self.gate.settle(context, gap, curvature, torch.from_numpy(cohort[known]).long())
            unseen = fit_heads()

    def _inputs(self, before: Tensor, evidence: Tensor) -> tuple[Tensor, Tensor]:
        """The heads', and the gate's."""
        return (
            torch.cat([before, evidence], dim=-1),
            torch.cat([evidence[..., self.steady], before[..., :1]], dim=-1),
        )

    def forward(self, behavioural: Tensor, before: Tensor, evidence: Tensor, batch: Batch) -> Output:
        z_beh, known = behavioural.detach(), batch.evidence.any(-1)
        x, context = self._inputs(before, evidence)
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
