"""Scoring on Ray Data: one task streams the unscored dialogues to a pool of actors, each with an engine.

A block is one row, which holds one pickled batch or its scores. Ray then neither merges nor splits batches,
a retried task gives the same blocks, and no schema or sample of the words can reach its logs.
"""

import math
import os
import pickle
import warnings
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from raykt import cluster
from raykt.config import Config
from raykt.config.extract import ExtractConfig
from raykt.console import say
from raykt.errors import RayktError
from raykt.extract.engines import ENGINES
from raykt.extract.index import Work
from raykt.extract.judge import Judge
from raykt.extract.scorer import BatchScores, EngineDownError, load_engine, score_batch
from raykt.ingest import Frame
from raykt.store import Location

QUEUED_BYTES = 4_000_000  # for each actor
NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "VLLM_NO_USAGE_STATS": "1"}


def pool_size(judge: Judge, config: Config, dialogues: int) -> int:
    needs = ENGINES[judge.engine].needs(config.extract)
    capacity = cluster.connect(Location.of(config.store))
    cure = "Add such a node, or change `extract.engine` or `extract.gpus_per_actor`."
    capacity.require(1, f"The {judge.engine} engine", cure, CPU=needs.cpus, GPU=needs.gpus)
    if capacity.can_spare_gpu_nodes(1, CPU=needs.cpus, GPU=needs.gpus):
        capacity = capacity.without_gpu_nodes()
    # With n actors, starting costs n and waiting costs work / n. Their sum is least at the square root.
    wanted = math.ceil(math.sqrt(dialogues / needs.dialogues_per_start))
    return min(wanted, capacity.fits(CPU=needs.cpus, GPU=needs.gpus), config.extract.max_actors or wanted)


def score_on_ray(work: Work, judge: Judge, config: Config) -> Generator[BatchScores, None, None]:
    """Each slot's scores, once.

    Ray replaces a dead actor and drops its batches. They go round again in smaller batches, until a
    dialogue that kills its actor stands alone.
    """
    settings = config.extract
    size = settings.batch_dialogues or ENGINES[judge.engine].needs(settings).batch_dialogues
    # Sized once: on a retry, a lost node may not have been replaced yet.
    most_actors = pool_size(judge, config, len(work.slots))
    for retry in range(1 + settings.retries):
        if retry:
            say(f"An actor was lost. Trying {len(work.slots):,} dialogues again")
            size = 1 if retry == settings.retries else math.ceil(min(size, len(work.slots)) / 8)
        pending = np.zeros(work.slots.max() + 1, bool)
        pending[work.slots] = True
        with closing(_score_round(work, judge, settings, most_actors, size, retry)) as batches:
            for scored in batches:
                if pending[scored.slots].all():  # Ray repeats a task whose output it lost with a node
                    pending[scored.slots] = False
                    yield scored
        work = work.take(np.flatnonzero(pending[work.slots]))
        if not (left := len(work.slots)):
            return
    values = np.full((left, len(judge.items)), np.nan, np.float32)
    failure = "the actor died on each try; look for a want of memory in Ray's logs"
    yield BatchScores(work.slots, values, np.zeros(left, bool), [failure] * left, Counter())


def _score_round(
    work: Work, judge: Judge, settings: ExtractConfig, most_actors: int, size: int, retry: int
) -> Generator[BatchScores, None, None]:
    needs, batches = ENGINES[judge.engine].needs(settings), math.ceil(len(work.slots) / size)
    actors = min(most_actors, batches)
    spares_gpu_nodes = cluster.capacity().can_spare_gpu_nodes(1, CPU=needs.cpus, GPU=needs.gpus)
    import ray
    import ray.data

    dataset = _batches_dataset(work, size, judge.max_dialogue_bytes, backwards=retry % 2 == 1)
    context = dataset.context
    context.enable_progress_bars = False
    context.target_max_block_size = 1
    context.max_errored_blocks = 8 * actors + batches // 20
    context.max_consecutive_actor_init_deaths = actors
    # Little text waits in the object store, which would spill it to disk if it filled.
    context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(
        object_store_memory=QUEUED_BYTES * (actors + 8)
    )
    with warnings.catch_warnings(action="ignore"):  # `max_restarts` is deprecated, with nothing in its place
        dataset = dataset.map_batches(
            _Scorer,
            fn_constructor_args=(judge, settings),
            batch_size=1,
            batch_format="pyarrow",
            # A batch that waits behind another dies with it, so none waits on a retry.
            compute=ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=1 if retry else 2),
            num_cpus=needs.cpus,
            num_gpus=needs.gpus,
            label_selector=cluster.off_gpu_nodes() if spares_gpu_nodes else None,
            runtime_env={"env_vars": NO_TELEMETRY},
            max_restarts=0,  # by default Ray restarts an actor, and repeats its task, for ever
        )
    answered = False
    try:
        with cluster.run_fixed_pool(dataset, _Scorer) as blocks:
            for block in blocks:
                if isinstance(scored := _content(block), RayktError):
                    raise scored
                answered = True
                yield scored
    except ray.data.exceptions.ExecutionTimeoutError:
        raise RayktError(
            f"No dialogue was scored for {context.execution_no_progress_timeout_s / 60:g} minutes. "
            "Check that the cluster can start the nodes, and run again: the scores so far are kept."
        ) from None
    except ray.exceptions.RayError as error:
        if not (answered or retry):
            raise RayktError(
                f"The {judge.engine} engine's actors keep dying ({type(error).__name__}). Check that "
                f"each node has this raykt, and the memory for {judge.model}. Ray's logs say more."
            ) from None


def _batches_dataset(work: Work, dialogues: int, max_dialogue_bytes: int, backwards: bool) -> Any:
    import ray
    import ray.data

    if any(isinstance(file, Frame) for file in work.files):  # a task would need a copy of the whole frame
        return ray.data.from_blocks(list(_read(work, dialogues, max_dialogue_bytes, backwards)))

    def read_dialogues(_: pa.Table, stored_work: Any) -> Iterator[pa.Table]:
        yield from _read(ray.get(stored_work), dialogues, max_dialogue_bytes, backwards)

    dataset: Any = ray.data.from_blocks([_block(None)])
    return dataset.map_batches(
        read_dialogues,
        fn_args=(ray.put(work),),
        batch_format="pyarrow",
        # It takes no CPU, since the actors may hold them all, and runs where the files are known to be.
        num_cpus=0,
        label_selector={"ray.io/node-id": ray.get_runtime_context().get_node_id()},
    )


def _read(work: Work, dialogues: int, max_dialogue_bytes: int, backwards: bool) -> Iterator[pa.Table]:
    """The batch after a deadly one may be sent to the dead actor, so retries take turns going backwards."""
    try:
        blocks = map(_block, work.batches(dialogues, max_dialogue_bytes))
        while some := list(islice(blocks, 64 if backwards else 1)):
            yield from reversed(some)
    except RayktError as error:
        yield _block(error)
    except Exception as error:  # its message may quote a dialogue
        yield _block(RayktError(f"A Ray worker could not read the dialogues ({type(error).__name__})."))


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
            os._exit(1)  # Ray starts another actor
        except RayktError as error:
            return _block(error)


def _block(content: Any) -> pa.Table:
    return pa.table({"content": pa.array([pickle.dumps(content)], pa.large_binary())})


def _content(block: pa.Table) -> Any:
    (content,) = block["content"]
    return pickle.loads(content.as_py())
