"""The `rl` variant's conversational logit, and its fusion with the behavioural one."""

import numpy as np
import torch
from torch import Tensor, nn

from raykt.config.train import GateConfig
from raykt.features import INNER_FOLDS, FeatureNames, ModelInputs, fit_logistic
from raykt.models.batch import Batch, Output, log_loss
from raykt.models.gate import Gap, Gate
from raykt.models.regression import EVIDENCE_RIDGE, FREE_RIDGE, ridge_by_size, set_weights
from raykt.schema import Ints

HIDDEN = 16
ROUNDS = 2  # of settling the gate and then fitting the heads through it
LEAST_CHANGE_VARIANCE = 1e-5
# z_conv goes twice as far as the fitted correction. So α = 0.5 is the fit itself, and the gate can trust
# the evidence more than the average student's deserves, as well as less.
REACH = 2.0


class Fusion(nn.Module):
    """z_conv is z_beh plus a correction from the evidence, and z = α·z_beh + (1 − α)·z_conv.

    The correction has a head for each inner fold, which trains on the other folds' students.
    The gate learns from the head that has not seen the student, so it trusts only what carries over.
    In prediction, a student gets the heads' mean.
    """

    gate_columns: Tensor

    def __init__(self, names: FeatureNames, config: GateConfig) -> None:
        super().__init__()
        head_names = [*names.evidence, *names.behaviour, "history_gain"]
        gate_columns = [column for column, name in enumerate(head_names) if name in names.gate]
        self.register_buffer("gate_columns", torch.tensor(gate_columns, dtype=torch.long), persistent=False)
        self.linear = nn.Linear(len(head_names), INNER_FOLDS).requires_grad_(False)
        self.hidden = nn.Linear(len(head_names), INNER_FOLDS * HIDDEN)
        self.out = nn.Parameter(torch.zeros(INNER_FOLDS, HIDDEN))
        self.gate = Gate(len(gate_columns), config)
        self.training_attempts = 1  # which share the gate's prior

    def start_from(
        self, regression: nn.Linear, behaviour: Tensor, evidence: Tensor, inputs: ModelInputs, cohort: Ints
    ) -> None:
        """Fit the heads and the gate in turn. A head is a logistic regression of what z_beh leaves.

        Where the evidence tells the same as the history, the history should count for less. So a head may
        change each behavioural weight in proportion to its size, and hardly takes up an unused feature.
        """
        behaviour_ridge = ridge_by_size(regression.weight[0].numpy(), LEAST_CHANGE_VARIANCE)
        ridge = np.hstack([[EVIDENCE_RIDGE] * evidence.shape[1], behaviour_ridge, FREE_RIDGE, FREE_RIDGE])
        z_beh = regression(behaviour).squeeze(-1)
        x = _head_inputs(evidence, behaviour, z_beh - torch.from_numpy(inputs.difficulty_logit))

        known = np.flatnonzero(inputs.evidence.any(axis=1))
        x, z_beh, correct, inner_fold = (
            x[known],
            z_beh[known],
            inputs.correct[known],
            inputs.inner_fold[known],
        )
        gate_inputs = x[:, self.gate_columns]

        def fit_heads() -> Tensor:
            """Returns each row's correction, by the head that has not seen it."""
            with torch.no_grad():
                _, alpha = self.gate(gate_inputs)
                design = (nn.functional.pad(x, (0, 1), value=1) * _trust(alpha)[:, None]).numpy()
            for head in range(INNER_FOLDS):
                rows = inner_fold != head
                weights = fit_logistic(design[rows], correct[rows], ridge, offset=z_beh.numpy()[rows])
                set_weights(self.linear, head, weights)
            return self.linear(x)[np.arange(len(x)), inner_fold.astype(int)]

        correction = fit_heads()
        for _ in range(ROUNDS):
            curvature = z_beh.sigmoid() * (-z_beh).sigmoid() * (REACH * correction).square()
            gap = _gap(z_beh, correction, torch.from_numpy(correct))
            self.gate.settle(gate_inputs, gap, curvature, torch.from_numpy(cohort[known]).long())
            correction = fit_heads()

    def forward(self, behavioural: Tensor, behaviour: Tensor, evidence: Tensor, batch: Batch) -> Output:
        z_beh, known = behavioural.detach(), batch.evidence.any(-1)
        x = _head_inputs(evidence, behaviour, z_beh - batch.difficulty_logit)
        hidden = self.hidden(x).tanh().unflatten(-1, (INNER_FOLDS, HIDDEN))
        corrections = (self.linear(x) + (hidden * self.out).mean(-1)).float() * known[..., None]
        policy, alpha = self.gate(x[..., self.gate_columns])
        if not self.training:
            return Output(z_beh + _trust(alpha) * corrections.mean(-1), alpha.masked_fill(~known, 1))

        is_unseen = batch.inner_fold[..., None] == torch.arange(INNER_FOLDS, device=x.device)  # by each head
        fused = z_beh[..., None] + _trust(alpha.detach())[..., None] * corrections
        heads_loss = (log_loss(fused, batch.correct[..., None]) * ~is_unseen).sum(-1)
        answers_loss = ((log_loss(behavioural, batch.correct) + heads_loss) * batch.scored).sum()
        gap = _gap(z_beh, (corrections.detach() * is_unseen).sum(-1), batch.correct)
        gate_loss = self.gate.loss(policy, alpha, gap, batch.cohort, batch.scored & known)
        prior_loss = self.gate.prior() * batch.scored.sum() / self.training_attempts
        return Output((fused * is_unseen).sum(-1), alpha, answers_loss + gate_loss + prior_loss)


def _head_inputs(evidence: Tensor, behaviour: Tensor, history_gain: Tensor) -> Tensor:
    """`history_gain` is what the student's history adds to the logit of difficulty alone."""
    return torch.cat([evidence, behaviour, history_gain[..., None]], dim=-1)


def _trust(alpha: Tensor) -> Tensor:
    """The correction's weight in the fused logit."""
    return REACH * (1 - alpha)


def _gap(z_beh: Tensor, correction: Tensor, correct: Tensor) -> Gap:
    alone = log_loss(z_beh, correct)
    return lambda alpha: log_loss(z_beh + _trust(alpha) * correction, correct) - alone
