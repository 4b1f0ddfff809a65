"""The `encoder` engine: a sentence encoder, and linear heads fitted on the rubric's examples."""

import numpy as np

from raykt.config.extract import ExtractConfig
from raykt.extract.case import Case
from raykt.extract.engines.base import Engine, Needs, Verdict
from raykt.extract.judge import Judge


class Encoder(Engine):
    default_model = "sentence-transformers/all-MiniLM-L6-v2"
    version = 0

    @staticmethod
    def needs(settings: ExtractConfig) -> Needs:
        return Needs(cpus=1, gpus=settings.gpus_per_actor or 0, batch_dialogues=128, dialogues_per_actor=500)

    def __init__(self, judge: Judge, settings: ExtractConfig) -> None:
        from raykt.extract.engines.embed import Embedder

        super().__init__(judge, settings)
        self.embed = Embedder(judge.model, judge.revision)
        self.memo: dict[str, np.ndarray] = {}
        self.heads = {}
        for item in judge.rubric.items:
            for speaker in item.yes:
                x = self.embed([*item.yes[speaker], *item.no[speaker]]).astype(float)
                y = np.repeat([2.0, -2.0], [len(item.yes[speaker]), len(item.no[speaker])])
                centre = x.mean(0)
                x -= centre
                w = x.T @ np.linalg.solve(x @ x.T + 0.5 * np.eye(len(x)), y)
                self.heads[item.name, speaker] = w, -centre @ w

    def score(self, cases: list[Case]) -> list[Verdict]:
        if len(self.memo) > 50_000:
            self.memo.clear()
        if new := list({text for case in cases for _, text in case.turns} - self.memo.keys()):
            self.memo.update(zip(new, self.embed(new), strict=True))
        verdicts = []
        for case in cases:
            scores = []
            for item in self.judge.rubric.items:
                logits = [
                    self.memo[text] @ head[0] + head[1]
                    for speaker, text in case.turns
                    if (head := self.heads.get((item.name, speaker)))
                ] or [0.0]
                logit = max(logits) if item.over_turns == "any" else np.mean(logits)
                scores.append(float(1 / (1 + np.exp(-logit))))
            verdicts.append(Verdict(scores))
        return verdicts
