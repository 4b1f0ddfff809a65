"""Answering from a term's champion or a named run: what `raykt predict` and the Python API share."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from raykt import cluster
from raykt.config import Config
from raykt.console import say
from raykt.errors import DamagedError, InputError
from raykt.extract import extract
from raykt.features import Histories
from raykt.ingest import Attempts, Inputs, read_attempts
from raykt.predict.answer import NEW, held_out_by, unseen
from raykt.predict.extend import extend, given_probabilities
from raykt.predict.saved import SavedModel, load_model
from raykt.schema import student_starts
from raykt.store import Term, champion, damaged_run_error, manifest_of, model_of, read_history


@dataclass(frozen=True)
class Served:
    run_id: str
    model: SavedModel
    history: Histories | None  # format 2 kept none
    synthetic: bool


def open_model(term: Term, run: str | None, name: str | None) -> Served:
    if run is None:
        current = champion(term)
        if current is None:
            raise InputError(
                f"Term {term.name} has no champion in {term.store}. Check --term and --store, or name a run "
                f"with --run: `raykt runs --term {term.name}` lists them, and says why none was promoted."
            )
        run, name = current.run_id, name or current.model
    manifest = manifest_of(term, run)
    folder = term.runs / manifest["run_id"]
    try:
        model, history = load_model(folder / "models", model_of(manifest, name)), read_history(folder)
    except DamagedError as error:
        raise damaged_run_error(term, manifest["run_id"], str(error)) from None
    return Served(manifest["run_id"], model, history and Histories(*history), manifest["synthetic"])


def predict(served: Served, inputs: Inputs, config: Config) -> tuple[pa.Table, Attempts]:
    """The given rows, with `p` and flags for what the model has not met. A row set aside has nulls there."""
    model, attempts = served.model, read_attempts(inputs.attempts, config.ingest, questions=True)
    table, scores = attempts.table, None
    if model.judge is not None and inputs.dialogues:
        with cluster.session():
            scores = extract(
                inputs.dialogues, table, config, judge=model.judge, where="auto", cache=False
            ).scores
    elif inputs.dialogues:
        say(f"{model.name} does not use dialogues, so they were not read.")
    elif model.judge is not None:
        say(f"No dialogues were given. {model.name} answers better with them.")
    answers = {
        "p": given_probabilities(model, extend(model, served.history, Histories(table, scores))),
        "new_student": np.repeat(held_out_by(model, table) == NEW, np.diff(student_starts(table))),
        "new_item": unseen(model, table, "item_id"),
        "new_skill": unseen(model, table, "skill_id"),
    } | ({"synthetic_model": np.ones(len(table), bool)} if served.synthetic else {})
    given, row = attempts.given, attempts.given_row
    assert given is not None and row is not None
    given = given.drop_columns([name for name in answers if name in given.column_names])
    for name, values in answers.items():
        given = given.append_column(name, pa.array(values[row], mask=row < 0))
    return given, attempts
