"""Searching settings by successive halving, on validation students alone."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from raykt.config.train import ModelConfig
from raykt.train.trial import Result, Trial

THINNING = 3  # every setting trains for a third of its epochs, and the best third then trains in full

RunTrials = Callable[[str, list[Trial]], list[Result]]


def settings(default: ModelConfig, count: int, seed: int) -> list[ModelConfig]:
    """The default, then random neighbours of it. Every model gets the same ones."""
    rng = np.random.default_rng(seed)

    def neighbour() -> ModelConfig:
        changes = {
            "learning_rate": default.learning_rate * 2 ** rng.uniform(-1.5, 1),
            "weight_decay": default.weight_decay * 2 ** rng.uniform(-2, 2),
            "dropout": rng.uniform(0, 0.6),
            "width": max(8, 4 * round(default.width * 2 ** rng.uniform(-1, 1) / 4)),
            "batch_attempts": max(16, round(default.batch_attempts * 2 ** rng.uniform(-1, 1))),
        }
        return ModelConfig.model_validate(default.model_dump() | changes)

    return [default, *(neighbour() for _ in range(count - 1))]


def search(contests: list[list[Trial]], run: RunTrials) -> list[Result]:
    """The best result of each contest: one model's trials on one fold, the default first.

    The rounds wait for all their trials, so which are stopped does not depend on the order they finish in.
    """

    def run_all(label: str, groups: list[list[Trial]]) -> list[list[Result]]:
        results = iter(run(label, [trial for group in groups for trial in group]))
        return [[next(results) for _ in group] for group in groups]

    if len(contests[0]) > 2:  # the default always goes on, as the mark to beat
        screened = run_all("Screening settings", [[_short(trial) for trial in rest] for _, *rest in contests])
        contests = [
            [default, *(rest[i] for i in np.argsort([result.loss for result in results], kind="stable"))]
            for (default, *rest), results in zip(contests, screened, strict=True)
        ]
        contests = [trials[: 1 + math.ceil((len(trials) - 1) / THINNING)] for trials in contests]
    return [min(results, key=lambda result: result.loss) for results in run_all("Training", contests)]


def _short(trial: Trial) -> Trial:
    config = trial.config.model_copy(update={"epochs": math.ceil(trial.config.epochs / THINNING)})
    return replace(
        trial, config=config, screening=True, result=replace(trial.result, uri=f"{trial.result}.short")
    )
