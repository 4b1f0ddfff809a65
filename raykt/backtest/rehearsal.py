"""Training a model that is only to be tried, and never published."""

import tempfile
import uuid
from contextlib import ExitStack

from raykt.config import Config
from raykt.evaluate import Forecast
from raykt.features import Histories
from raykt.predict import SavedModel, forecast, served_in_memory
from raykt.store import Location
from raykt.train import HERE, TASKS_FROM_ATTEMPTS, Runner, served_only, train

OnCluster = tuple[Runner, Location]  # with a folder that its workers can reach


def rehearse(
    learned: Histories, asked: Histories, names: list[str], config: Config, on_cluster: OnCluster | None
) -> tuple[SavedModel, Forecast]:
    """The model that a night would choose among `names`, and its predictions for the rows that it lacks.

    A small one trains in this process, which is quicker than starting trials for it.
    """
    with ExitStack() as cleanup:
        if on_cluster and len(learned.attempts) >= TASKS_FROM_ATTEMPTS:
            runner, work = on_cluster[0], on_cluster[1] / f"backtest-{uuid.uuid4().hex}"
            cleanup.callback(work.delete)
        else:
            runner, work = (
                HERE,
                Location.of(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="raykt-"))),
            )
        split = served_only(learned.attempts, config.train.split)
        model = served_in_memory(train(learned, split, names, config.train, config.seed, work, runner))
    return model, forecast(model, learned, asked, runner.map_tasks)


def without_search(config: Config) -> Config:
    return config.model_copy(update={"train": config.train.model_copy(update={"trials": 1})})
