"""Where features are built and trials run: on Ray, or in this process."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import Any

import torch

from raykt import cluster
from raykt.schema import TaskMap
from raykt.train.placement import Placement
from raykt.train.trial import Trial, run_trial


@dataclass(frozen=True)
class Runner:
    workers: int
    map_tasks: TaskMap
    run: Callable[[str, list[Trial]], None]


def on_ray(placement: Placement) -> Runner:
    from raykt.train.tuning import run_trials

    def map_tasks(function: Callable[..., Any], jobs: Iterable[tuple]) -> Iterator[Any]:
        return cluster.map_tasks(function, jobs, placement.nodes())

    run = partial(run_trials, placement=placement)
    return Runner(placement.workers, map_tasks if placement.uses_tasks else starmap, run)


def _run_here(label: str, trials: list[Trial]) -> None:
    threads = torch.get_num_threads()
    with torch.random.fork_rng(devices=[]):  # a trial sets both, and they are the caller's
        for trial in trials:
            run_trial(trial, 0, torch.device("cpu")).write(trial.result)
    torch.set_num_threads(threads)


HERE = Runner(1, starmap, _run_here)
