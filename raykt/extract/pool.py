"""Scoring on Ray Data: one task streams the unscored dialogues to a pool of actors, each with an engine.

A block is one row, which holds one pickled batch or outcome. Ray then neither merges nor splits batches,
a retried task gives the same blocks, and no schema or sample of the words can reach its logs.
"""

import math
import os
import pickle
from collections.abc import Generator, Iterator
from typing import Any

import pyarrow as pa

from raykt import cluster
from raykt.config import Config
from raykt.config.extract import ExtractConfig
from raykt.errors import RayktError
from raykt.extract.engines import ENGINES
from raykt.extract.index import Work
from raykt.extract.judge import Judge
from raykt.extract.scorer import EngineDownError, Outcome, load_engine, score_batch
from raykt.store import Location


def pool_size(judge: Judge, config: Config, dialogues: int) -> int:
    needs = ENGINES[judge.engine].needs(config.extract)
    capacity = cluster.connect(Location.of(config.store))
    cure = "Add such a node, or change `extract.engine` or `extract.gpus_per_actor`."
    capacity.require(1, f"The {judge.engine} engine", cure, CPU=needs.cpus, GPU=needs.gpus)
    wanted = math.ceil(dialogues / needs.dialogues_per_actor)
    return min(wanted, capacity.fits(CPU=needs.cpus, GPU=needs.gpus), config.extract.max_actors or wanted)


def score_on_ray(work: Work, judge: Judge, config: Config) -> Generator[Outcome, None, None]:
    settings = config.extract
    needs, actors = ENGINES[judge.engine].needs(settings), pool_size(judge, config, len(work.slots))
    import ray
    import ray.data

    size = settings.batch_dialogues or needs.batch_dialogues
    dataset = ray.data.from_arrow(_block(work))
    dataset.context.target_max_block_size = 1
    dataset = dataset.map_batches(
        _read,
        fn_args=(size, judge.max_dialogue_bytes),
        batch_size=None,
        batch_format="pyarrow",
        # It takes no CPU, since the actors may hold them all, and runs where the files are known to be.
        num_cpus=0,
        label_selector={"ray.io/node-id": ray.get_runtime_context().get_node_id()},
    ).map_batches(
        _Scorer,
        fn_constructor_args=(judge, settings),
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=2),
        num_cpus=needs.cpus,
        num_gpus=needs.gpus,
        max_restarts=settings.retries,
        max_task_retries=settings.retries,
    )
    for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        if isinstance(outcome := _content(block), RayktError):
            raise outcome
        yield outcome


def _read(block: pa.Table, dialogues: int, max_dialogue_bytes: int) -> Iterator[pa.Table]:
    try:
        yield from map(_block, _content(block).batches(dialogues, max_dialogue_bytes))
    except RayktError as error:
        yield _block(error)


class _Scorer:
    """Errors travel as values: Ray would retry a raised one, and wrap it in a traceback."""

    def __init__(self, judge: Judge, settings: ExtractConfig) -> None:
        self.error = None
        try:
            self.engine = load_engine(judge, settings)
        except RayktError as error:
            self.error = error

    def __call__(self, block: pa.Table) -> pa.Table:
        batch = self.error or _content(block)
        try:
            return _block(batch if isinstance(batch, RayktError) else score_batch(self.engine, batch))
        except EngineDownError:
            os._exit(1)  # Ray starts another actor, and hands it this batch
        except RayktError as error:
            return _block(error)


def _block(content: Any) -> pa.Table:
    return pa.table({"content": pa.array([pickle.dumps(content)], pa.large_binary())})


def _content(block: pa.Table) -> Any:
    (content,) = block["content"]
    return pickle.loads(content.as_py())
