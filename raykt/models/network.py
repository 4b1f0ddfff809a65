"""One network for all six models: a backbone over attempts, and a head that scores the asked item."""

import numpy as np
import torch
from torch import Tensor, nn

from raykt.config.train import ModelConfig
from raykt.features import FeatureNames, ModelInputs
from raykt.models.backbones import BACKBONES
from raykt.models.batch import Batch, Output, log_loss
from raykt.models.fusion import Fusion
from raykt.models.regression import Scaler, fit_regression, set_weights
from raykt.schema import Floats, Ints

SAMPLE_ROWS = 50_000  # for the regression


class Network(nn.Module):
    def __init__(self, name: str, names: FeatureNames, config: ModelConfig) -> None:
        """`name` is backbone/variant."""
        super().__init__()
        backbone, self.variant = name.split("/")
        width, self.dropout = config.width, config.dropout
        self.feature_names = names.behaviour + names.evidence * (self.variant == "features")
        self._usual_weights = names.usual_weights
        self.scale_behaviour = Scaler(len(names.behaviour))
        self.scale_evidence = Scaler(0 if self.variant == "baseline" else len(names.evidence))
        # Each label has one vector for being asked, and one for being answered right rather than wrong.
        self.skill = nn.Embedding(names.skill_embeddings, 2 * width, padding_idx=0)
        self.item = nn.Embedding(names.item_embeddings, 2 * width, padding_idx=0)
        with torch.no_grad():
            self.skill.weight *= 0.1
            self.item.weight *= 0.02
        self.ask = nn.Linear(len(self.feature_names), width)
        self.answer = nn.Linear(3, width, bias=False)  # its sign, its residual and its response time
        self.backbone = BACKBONES[backbone](width)
        self.hidden = nn.Linear(3 * width, 2 * width)
        self.out = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.out.weight)
        self.linear = nn.Linear(len(self.feature_names), 1).requires_grad_(False)
        self.fusion = Fusion(names, config.gate) if self.variant == "rl" else None

    def start_from(self, inputs: ModelInputs, cohort: Ints) -> None:
        """Begin as a logistic regression on the features, so that the network learns only the rest."""
        rows = np.random.default_rng(0).permutation(len(inputs.correct))[:SAMPLE_ROWS]
        sample = ModelInputs(
            inputs.starts[:0], **{name: each[rows] for name, each in inputs.by_row().items()}
        )
        behaviour, evidence = (torch.from_numpy(each).float() for each in (sample.behaviour, sample.evidence))
        self.scale_behaviour.fit(behaviour)
        if self.variant != "baseline":
            self.scale_evidence.fit(evidence)
        features = self.features(behaviour, evidence)
        usual = self._usual_regression()
        offset = features.numpy() @ usual[:-1] + usual[-1]
        change = fit_regression(features.numpy(), sample.correct, behaviour.shape[1], offset)
        set_weights(self.linear, 0, usual + change)
        if self.fusion is not None:
            self.fusion.training_attempts = len(cohort)
            self.fusion.start_from(self.linear, features, self.scale_evidence(evidence), sample, cohort[rows])

    def _usual_regression(self) -> Floats:
        """The weights and intercept that a term with little data stays near, for the scaled features."""
        unscaled = np.array([self._usual_weights.get(name, 0) for name in self.feature_names], np.float32)
        mean, sd = self.scale_behaviour.mean.numpy(), self.scale_behaviour.sd.numpy()
        scaled = np.pad(unscaled[: len(sd)] * sd, (0, len(unscaled) - len(sd)))
        return np.append(scaled, unscaled[: len(sd)] @ mean)

    def features(self, behaviour: Tensor, evidence: Tensor) -> Tensor:
        scaled = self.scale_behaviour(behaviour)
        if self.variant == "features":
            return torch.cat([scaled, self.scale_evidence(evidence)], dim=-1)
        return scaled

    def forward(self, batch: Batch) -> Output:
        features = self.features(batch.behaviour, batch.evidence)
        item = batch.item
        if self.training:  # hide some items, as an unseen one would be
            item = item * (torch.rand(item.shape, device=item.device) >= self.dropout)
        skill_count = (batch.skills > 0).sum(-1, keepdim=True).clamp(min=1)
        embedded = self.skill(batch.skills).sum(-2) / skill_count + self.item(item)
        as_asked, as_answered = embedded.chunk(2, dim=-1)

        queries = self.ask(features) + as_asked
        sign = 2 * batch.correct.clamp(min=0) - 1
        outcome = torch.stack([sign, batch.residual, batch.response_time], dim=-1)
        attempts = queries + self.answer(outcome) + as_answered * sign[..., None]
        states = self.backbone(attempts, queries, batch.seen)

        switch, value = self.hidden(torch.cat([states, queries, states * queries], dim=-1)).chunk(2, dim=-1)
        correction = self.out(nn.functional.silu(switch) * value)
        logit = (correction.float() + self.linear(features).float()).squeeze(-1)
        if self.fusion is not None:
            return self.fusion(logit, features, self.scale_evidence(batch.evidence), batch)
        return Output(logit, loss=(log_loss(logit, batch.correct) * batch.scored).sum())
