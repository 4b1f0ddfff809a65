"""One network for all six models: a backbone over attempts, and a head that scores the asked item."""

from dataclasses import replace
from typing import TypedDict

import numpy as np
import torch
from torch import Tensor, nn

from raykt.config.train import ModelConfig
from raykt.models.backbones import BACKBONES
from raykt.models.batch import Batch, Output
from raykt.models.evidence import evidence_width
from raykt.models.fusion import EVIDENCE_RIDGE, FREE_RIDGE, RELEVANCE, Fusion, log_loss, start_linear
from raykt.models.logistic import fit_logistic
from raykt.models.rows import Rows
from raykt.schema import Ints

SAMPLE_ROWS = 50_000
BEHAVIOUR_RIDGE = 50.0
LEAST_WEIGHT_VARIANCE = 3e-4


class Sizes(TypedDict):
    before: int  # behavioural features
    sources: list[int]  # the values in each source of evidence
    skills: int  # embeddings
    items: int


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


class Network(nn.Module):
    def __init__(self, name: str, sizes: Sizes, config: ModelConfig) -> None:
        """`name` is backbone/variant."""
        super().__init__()
        backbone, self.variant = name.split("/")
        width, self.dropout = config.width, config.dropout
        evidence = evidence_width(sizes["sources"])
        inputs = sizes["before"] + evidence * (self.variant == "features")
        self.scale_before = Scaler(sizes["before"])
        self.scale_evidence = Scaler(evidence * (self.variant != "baseline"))
        # Each label has one vector for being asked, and one for being answered right rather than wrong.
        self.skill = nn.Embedding(sizes["skills"], 2 * width, padding_idx=0)
        self.item = nn.Embedding(sizes["items"], 2 * width, padding_idx=0)
        with torch.no_grad():
            self.skill.weight *= 0.1
            self.item.weight *= 0.02
        self.ask = nn.Linear(inputs, width)
        self.answer = nn.Linear(3, width, bias=False)
        self.backbone = BACKBONES[backbone](width)
        self.hidden = nn.Linear(3 * width, 2 * width)
        self.out = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.out.weight)
        self.linear = nn.Linear(inputs, 1).requires_grad_(False)
        self.fusion = Fusion(sizes["before"], sizes["sources"], config.gate) if self.variant == "rl" else None

    def start_from(self, rows: Rows, cohort: Ints) -> None:
        """Begin as a logistic regression on the features, so that the network learns only the rest."""
        sample = np.random.default_rng(0).permutation(len(rows.correct))[:SAMPLE_ROWS]
        rows = replace(rows, **{name: each[sample] for name, each in vars(rows).items() if name != "starts"})
        before, evidence = (torch.from_numpy(each).float() for each in (rows.before, rows.evidence))
        self.scale_before.fit(before)
        if self.variant != "baseline":
            self.scale_evidence.fit(evidence)
        x = self._inputs(before, evidence)
        ridge = np.full(x.shape[1] + 1, BEHAVIOUR_RIDGE)
        ridge[before.shape[1] :], ridge[-1] = EVIDENCE_RIDGE, FREE_RIDGE
        design = np.pad(x.numpy(), ((0, 0), (0, 1)), constant_values=1)
        weights = fit_logistic(design, rows.correct, ridge)
        for _ in range(2):  # in a small term most features are noise, so each weight's prior follows its size
            variance = RELEVANCE * weights[: before.shape[1]] ** 2 + LEAST_WEIGHT_VARIANCE
            ridge[: before.shape[1]] = 1 / variance
            weights = fit_logistic(design, rows.correct, ridge)
        start_linear(self.linear, 0, weights)
        if self.fusion is not None:
            self.fusion.attempts = len(cohort)
            self.fusion.start_from(self.linear, x, self.scale_evidence(evidence), rows, cohort[sample])

    def _inputs(self, before: Tensor, evidence: Tensor) -> Tensor:
        x = self.scale_before(before)
        return torch.cat([x, self.scale_evidence(evidence)], dim=-1) if self.variant == "features" else x

    def forward(self, batch: Batch) -> Output:
        x = self._inputs(batch.before, batch.evidence)
        item = batch.item
        if self.training:  # as an unseen item would be
            item = item * (torch.rand(item.shape, device=x.device) >= self.dropout)
        skills = (batch.skills > 0).sum(-1, keepdim=True).clamp(min=1)
        asked, answered = (self.skill(batch.skills).sum(-2) / skills + self.item(item)).chunk(2, dim=-1)
        queries = self.ask(x) + asked
        attempts = queries + self.answer(batch.outcome) + answered * batch.outcome[..., :1]
        states = self.backbone(attempts, queries, batch.seen)
        switch, value = self.hidden(torch.cat([states, queries, states * queries], dim=-1)).chunk(2, dim=-1)
        hidden = nn.functional.silu(switch) * value
        logit = (self.out(hidden).float() + self.linear(x).float())[..., 0]
        if self.fusion is not None:
            return self.fusion(logit, x, self.scale_evidence(batch.evidence), batch)
        return Output(logit, loss=(log_loss(logit, batch.correct) * batch.scored).sum())
