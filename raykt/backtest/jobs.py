"""The backtest of a first night, and that of `raykt backtest`."""

import uuid
from contextlib import ExitStack
from datetime import date
from typing import Any

import numpy as np

from raykt import cluster
from raykt.backtest.rehearsal import OnCluster, without_search
from raykt.backtest.replay import backtest
from raykt.backtest.windows import LEAST_TRAINING_ATTEMPTS, Window, evenly_chosen, possible_windows
from raykt.config import Config
from raykt.errors import InputError
from raykt.evaluate import ForwardScore
from raykt.extract import extract
from raykt.features import Histories
from raykt.ingest import find_inputs, read_attempts
from raykt.predict import carried_for_training
from raykt.schema import answer_times, is_synthetic
from raykt.store import Term, make_run_id, mark_format, now, previous_term
from raykt.train import TASKS_FROM_ATTEMPTS, model_names, on_ray, place

DAYS = 7
FIRST_NIGHT_CUTS = 3
LARGE_TERM_ATTEMPTS = 100_000  # its last week alone says enough, and each cut costs a model


def first_night_backtest(
    term: Histories, carried: Histories | None, model: str, config: Config, on_cluster: OnCluster
) -> ForwardScore | None:
    """What stands in for the champion's score until there is one. None where the term has no two days."""
    count = 1 if len(term.attempts) >= LARGE_TERM_ATTEMPTS else FIRST_NIGHT_CUTS
    windows = possible_windows(term.attempts, DAYS, config.ingest.timezone)[-count:]
    if not windows:
        return None
    return backtest(term, carried, windows, [model], without_search(config), on_cluster)


def backtest_term(config: Config, cuts: list[date], count: int, days: int) -> dict[str, Any]:
    """`raykt backtest`: at the named cuts, or else at `count` that are spread over the term."""
    inputs, zone = find_inputs(config), config.ingest.timezone
    attempts = read_attempts(inputs.attempts, config.ingest).table
    if not np.isfinite(answer_times(attempts)).any():
        raise InputError("A backtest cuts a term in time, and these attempts have no `timestamp`. Add one.")
    windows = [Window.of(cut, days, zone) for cut in cuts] or evenly_chosen(
        possible_windows(attempts, days, zone), count
    )
    if not windows:
        raise InputError(
            f"A backtest needs {LEAST_TRAINING_ATTEMPTS} attempts before a midnight, and some after it. "
            "Run it when the term has more days."
        )
    store = Term.of(config.store, config.term or "backtest")
    previous = previous_term(store, config.after)
    with cluster.session(), ExitStack() as cleanup:
        extraction = None
        if inputs.dialogues and config.train.variants != ["baseline"]:
            mark_format(store.store)
            extraction = extract(inputs.dialogues, attempts, config)
        term = Histories(attempts, extraction.scores if extraction else None)
        carried = (
            carried_for_training(previous, extraction.judge if extraction else None) if previous else None
        )
        on_cluster = None
        if len(attempts) >= TASKS_FROM_ATTEMPTS:
            work = store.work / uuid.uuid4().hex
            # A night sweeps away a work folder that has no claim.
            (work / "claims" / make_run_id(now(), "backtest", "0")).write(b"")
            cleanup.callback(work.delete)
            on_cluster = on_ray(place(config.train, len(attempts), cluster.connect(store.store))), work
        names, _ = model_names(config.train, term)
        score = backtest(term, carried, windows, names, config, on_cluster)
    return score.summary | {"synthetic": is_synthetic(attempts)}
