"""Answering from a term's champion or a named run: what `raykt predict` and the Python API share."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from raykt.config import Config
from raykt.console import say
from raykt.errors import DamagedError, InputError
from raykt.features import Histories, numbers
from raykt.ingest import Attempts, Inputs, with_times_settled
from raykt.predict import refusals
from raykt.predict.answer import NEW, held_out_by, unseen
from raykt.predict.dialogues import score_dialogues, with_dialogues
from raykt.predict.extend import given_probabilities, mark_later
from raykt.predict.join import Joined, join, with_scores
from raykt.predict.kept import Kept
from raykt.predict.reading import given_columns, read_rows, settings_of_run
from raykt.predict.saved import SavedModel, load_model
from raykt.predict.shortcut import Excerpt, Shortcut
from raykt.schema import is_carried, student_index
from raykt.store import (
    File,
    Location,
    Manifest,
    StoredHistory,
    Term,
    champion,
    damaged_run_error,
    manifest_of,
    model_of,
    read_history,
)


@dataclass(frozen=True)
class Served:
    run_id: str
    model: SavedModel
    kept: Kept | None  # format 2 kept no history
    manifest: Manifest
    shortcut: Shortcut | None = None

    def for_many_calls(self) -> "Served":
        """With indexes, and a memory of long histories, which one call would not repay."""
        if self.kept is None or self.model.served is None:
            return self
        self.kept.build_indexes()
        self.model.served.featurizer.vocabulary.build_indexes()
        return replace(self, shortcut=Shortcut(self.model.served, self.kept))

    @property
    def history(self) -> Histories | None:
        return self.kept.histories if self.kept else None

    @property
    def synthetic(self) -> bool:
        return self.manifest["synthetic"]

    def config_for(self, config: Config) -> Config:
        """With the `ingest` settings that the run was read with, where the caller has set none."""
        if self.kept is None:
            return config
        return config.model_copy(update={"ingest": settings_of_run(config.ingest, self.manifest, self.kept)})


def open_model(term: Term, run: str | None, name: str | None, in_memory: bool = True) -> Served:
    """Unless it is `in_memory`, the history stays in the store, and a call reads what it needs of it."""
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
        model = load_model(folder / "models", model_of(manifest, name))
        kept = None if manifest["format"] == 2 else _open_history(folder, manifest, in_memory)
    except DamagedError as error:
        raise damaged_run_error(term, manifest["run_id"], str(error)) from None
    return Served(manifest["run_id"], model, kept, manifest)


def _open_history(folder: Location, manifest: Manifest, in_memory: bool) -> Kept:
    had_item_text = any("item_text" in file["columns"] for file in manifest["data"]["files"])
    try:
        if not in_memory:
            return Kept(StoredHistory(folder), had_item_text)
        if history := read_history(folder):
            return Kept(Histories(*history), had_item_text)
    except FileNotFoundError:
        pass
    raise DamagedError(f"{folder}/history is missing.")


def predict(
    served: Served, inputs: Inputs, config: Config, no_dialogues: bool = False
) -> tuple[pa.Table, Attempts]:
    """The given rows, with `p` and flags for what the model has not met. A row set aside has nulls there.

    `no_dialogues` is the caller's word that the given answers had none.
    """
    model = served.model
    attempts = read_given(served, inputs.attempts, config)
    excerpt = None if inputs.dialogues and model.judge else _excerpt(served, attempts)
    joined = _join(served, attempts, config, excerpt)
    if model.judge is None:
        if inputs.dialogues:
            say(f"{model.name} does not use dialogues, so they were not read.")
    elif served.kept is None:
        if inputs.dialogues:
            joined = with_scores(
                joined, score_dialogues(model.judge, inputs.dialogues, attempts.table, config)
            )
        else:
            say(f"No dialogues were given. {model.name} answers better with them.")
    elif inputs.dialogues:
        lacks_text = "item_text" not in given_columns(attempts)
        settings = served.config_for(config)
        joined = with_dialogues(model.judge, served.kept, joined, inputs.dialogues, settings, lacks_text)
    elif not no_dialogues:
        refusals.refuse_missing_dialogues(model, attempts, joined)

    table, rows = joined.histories.attempts, joined.given_rows
    answers = {
        "p": given_probabilities(model, mark_later(model, joined), excerpt.summing if excerpt else None),
        "new_student": (held_out_by(model, table) == NEW)[student_index(table)[rows]],
        "new_item": unseen(model, table, "item_id")[rows],
        "new_skill": unseen(model, table, "skill_id")[rows],
    } | ({"synthetic_model": np.ones(len(rows), bool)} if served.synthetic else {})
    given, row = attempts.given, attempts.given_row
    assert given is not None and row is not None
    given = given.drop_columns([name for name in answers if name in given.column_names])
    for name, values in answers.items():
        given = given.append_column(name, pa.array(values[row], mask=row < 0))
    return given, attempts


def join_given(served: Served, files: list[File], config: Config) -> tuple[Attempts, Joined]:
    """Reads rows as the run read its own, joins them to its history, and refuses what cannot be right."""
    attempts = read_given(served, files, config)
    return attempts, _join(served, attempts, config, None)


def read_given(served: Served, files: list[File], config: Config) -> Attempts:
    return read_rows(files, served.config_for(config).ingest, config.ingest, served.manifest)


def _excerpt(served: Served, attempts: Attempts) -> Excerpt | None:
    """Only where the served model answers for every row, and no row's start depends on another's end."""
    table, columns, data_end = attempts.table, given_columns(attempts), served.model.data_end
    if served.shortcut is None or ("ended_at" in columns and "timestamp" not in columns):
        return None
    answered = table["correct"].is_valid().to_numpy()
    if data_end is not None and (numbers(table, "timestamp")[answered] <= data_end).any():
        return None
    return served.shortcut.excerpt(table)


def _join(served: Served, attempts: Attempts, config: Config, excerpt: Excerpt | None) -> Joined:
    kept, columns = served.kept, given_columns(attempts)
    joined, file = (
        join(kept, attempts.table, excerpt.histories if excerpt else None),
        attempts.summary["files"][0]["name"],
    )
    if kept is None:
        if "skill_id" not in columns:
            raise InputError(f"{file} has no `skill_id` column, and this run kept no items' skills. Add it.")
        return joined
    refusals.refuse_altered_ids(kept, attempts, joined)
    refusals.refuse_missing_columns(served.model, kept, attempts, joined)
    refusals.refuse_bare_dates(attempts, joined, served.config_for(config).ingest.timezone)
    if "ended_at" in columns or attempts.table["correct"].null_count < len(attempts.table):
        run_had_starts = any("timestamp" in file["columns"] for file in served.manifest["data"]["files"])
        is_own = ~is_carried(joined.histories.attempts)
        unstarted = (refusals.new_rows(joined) if run_had_starts else is_own) & ("timestamp" not in columns)
        settled = with_times_settled(joined.histories.attempts, unstarted)
        joined = replace(joined, histories=Histories(settled, joined.histories.scores))
    return joined
