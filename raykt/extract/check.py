"""Trying the engine on raykt's sample dialogue, in the place where a run would use it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from raykt.config import Config
from raykt.errors import RayktError
from raykt.extract import revision
from raykt.extract.case import KEY, PROBE, Case
from raykt.extract.choose import choose_judge
from raykt.extract.engines import ENGINES
from raykt.extract.index import Problems, Work
from raykt.extract.judge import Judge
from raykt.extract.pool import pool_size, score_on_ray
from raykt.extract.scorer import load_engine


def check_engine(config: Config) -> str:
    """One sentence on the engine that a run would use. It sends no user's dialogue, and stores nothing."""
    config = config.model_copy(update={"extract": config.extract.model_copy(update={"retries": 0})})
    judge = choose_judge(config, on_ray=True, remember=False)
    engine = ENGINES[judge.engine]
    engine.check(judge, config.extract)
    if not engine.holds_weights:
        load_engine(judge, config.extract).close()
        return f"{config.extract.endpoint} answers as {judge.model}, and scored the sample dialogue."
    if not Path(judge.model).is_dir():
        revision.hub_commit(judge.model, config.extract.revision)
    actors = pool_size(judge, config, dialogues=10**9)
    score_sample_on_ray(judge, config)
    return (
        f"The {judge.engine} engine scored the sample dialogue, and can run {judge.model} "
        f"on up to {actors} actor{'s' * (actors > 1)}."
    )


def score_sample_on_ray(judge: Judge, config: Config) -> None:
    """Through a run's own pool, so that the actor gets the same node, GPUs and environment."""
    zero = np.zeros(1, np.int64)
    keys = np.array([PROBE.key], KEY)
    work = _SampleWork([], config.ingest, zero, keys, zero, zero, Problems(zero, zero, [""]))
    (outcome,) = score_on_ray(work, judge, config)
    if failure := outcome.failures[0]:
        raise RayktError(f"The {judge.engine} engine cannot score with {judge.model}: {failure}.")


class _SampleWork(Work):
    def cases(self) -> Iterator[tuple[int, Case]]:
        return ((int(slot), PROBE) for slot in self.slots)
