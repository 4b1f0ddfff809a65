"""Where trials run: on Ray, or in this process for tests and benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from raykt.train.folds import Share
from raykt.train.placement import Placement
from raykt.train.trial import Trial, run_trial


@dataclass(frozen=True)
class Runner:
    workers: int
    put: Callable[[Share], Any]  # keeps a share where its worker can get it
    run: Callable[[str, list[Trial], dict[int, list[Any]]], None]  # given what `put` gave, by fold and worker


def on_ray(placement: Placement) -> Runner:
    import ray

    from raykt.train.tuning import run_trials

    return Runner(placement.workers, ray.put, partial(run_trials, placement=placement))


def _run_here(label: str, trials: list[Trial], shares: dict[int, list[Share]]) -> None:
    for trial in trials:
        run_trial(trial, shares[trial.fold][0], torch.device("cpu")).write(trial.result)


HERE = Runner(1, lambda share: share, _run_here)
