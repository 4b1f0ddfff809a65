"""The Python API: data frames in and out."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import datetime
from functools import cached_property
from typing import Any

import pandas as pd

from raykt import cluster, console
from raykt.config import Config, load_config
from raykt.environment import LIBRARY_DEFAULTS
from raykt.ingest import Frame, Inputs
from raykt.mastery import RunModels
from raykt.mastery.service import mastery_frame, run_models
from raykt.pipeline import run_pipeline
from raykt.predict import Served, open_model, predict
from raykt.store import File, Term


class Model:
    """A trained model and its students' histories, held in memory. Get one from `raykt.load`."""

    def __init__(self, served: Served, config: Config) -> None:
        self._served, self._config = served.for_many_calls(), config
        self.run_id, self.name = served.run_id, served.model.name

    def predict(self, attempts: pd.DataFrame, dialogues: pd.DataFrame | None = None) -> pd.DataFrame:
        """`attempts` with `p`, `new_student`, `new_item` and `new_skill`. A blank `correct` is a question.

        Empty `dialogues` say that the given attempts had none.
        """
        inputs = Inputs([Frame.from_pandas(attempts, "attempts")], _unless_empty(dialogues, "dialogues"))
        with console.quiet():
            table, _ = predict(self._served, inputs, self._config, no_dialogues=dialogues is not None)
        added = table.column_names[table.column_names.index("p") :]
        answers = {name: table[name].to_numpy() for name in added}
        if not answers.keys().isdisjoint(attempts.columns):
            return attempts.assign(**answers)
        return pd.concat([attempts, pd.DataFrame(answers, attempts.index)], axis=1)  # which is quicker

    def mastery(self, attempts: pd.DataFrame | None = None, at: datetime | str | None = None) -> pd.DataFrame:
        """The table of `mastery.parquet` at a time (by default the last attempt's), with further attempts."""
        with console.quiet():
            further = _unless_empty(attempts, "attempts")
            return mastery_frame(self._served, self._mastery_models, self._config, further, at)

    @cached_property
    def _mastery_models(self) -> RunModels:
        return run_models(Term.of(self._config.store, self._config.term), self._served)


class RunResult(dict[str, Any]):
    """How `raykt.run` ended: the keys of `raykt pipeline --json`."""

    def __init__(self, summary: dict[str, Any], config: Config) -> None:
        super().__init__(summary)
        self.run_id: str = summary["run_id"]
        self._config = config

    def load(self, model: str | None = None) -> Model:
        """This run's chosen model, or a named one, whether or not the run was promoted."""
        term = Term.of(self._config.store, self._config.term)
        return Model(open_model(term, self.run_id, model), self._config)


def load(
    term: str,
    store: str | os.PathLike[str] | None = None,
    *,
    run: str | None = None,
    model: str | None = None,
    config: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Model:
    """The term's champion, or a named run and model. `config` is a file; `settings` has dotted keys."""
    loaded = _config(config, settings, term=term, store=store and os.fspath(store))
    return Model(open_model(Term.of(loaded.store, loaded.term), run, model), loaded)


def run(
    term: str,
    attempts: pd.DataFrame,
    dialogues: pd.DataFrame | None = None,
    *,
    store: str | os.PathLike[str] | None = None,
    after: str | None = None,
    config: str | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = True,
) -> RunResult:
    """`raykt pipeline`, on data frames. Unless `quiet`, it tells its progress on standard error."""
    loaded = _config(config, settings, term=term, store=store and os.fspath(store), after=after)
    inputs = Inputs([Frame.from_pandas(attempts, "attempts")], _unless_empty(dialogues, "dialogues"))
    with (
        console.quiet() if quiet else nullcontext(),
        cluster.environment_kept(LIBRARY_DEFAULTS),
        cluster.tune_silenced(),
    ):
        return RunResult(run_pipeline(loaded, inputs).as_json(), loaded)


def _config(file: str | None, settings: Mapping[str, Any] | None, **arguments: object) -> Config:
    given = {name: value for name, value in arguments.items() if value is not None}
    return load_config(file, flags=dict(settings or {}) | given)


def _unless_empty(frame: pd.DataFrame | None, kind: str) -> list[File]:
    return [] if frame is None or not len(frame) else [Frame.from_pandas(frame, kind)]
