"""Mastery from a published run: the table at any time, with any further attempts."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raykt.config import Config
from raykt.errors import DamagedError, InputError
from raykt.features import Histories, numbers, with_rows
from raykt.ingest import read_attempts
from raykt.mastery.saved import load_mastery, require_mastery
from raykt.mastery.table import RunModels, mastery_table
from raykt.predict import Served
from raykt.schema import answer_times, codes
from raykt.store import File, Term, manifest_of


def served_mastery(
    term: Term, served: Served, further: Histories | None = None, at: float | None = None
) -> Iterator[pa.Table]:
    """The table in blocks. `further` stands in for the run's own histories."""
    manifest, folder = manifest_of(term, served.run_id), term.runs / served.run_id
    require_mastery(manifest)
    if served.history is None:
        raise DamagedError(f"{folder}/history is missing.")
    all_skills = manifest["config"]["mastery_of_all_skills"]
    models = RunModels(served.run_id, served.model, load_mastery(folder), all_skills)
    return mastery_table(models, further or served.history, at)


def mastery_frame(
    served: Served, config: Config, files: list[File], at: datetime | str | None
) -> pd.DataFrame:
    """`files` hold further attempts."""
    seconds = None if at is None else _epoch_seconds(at, config.ingest.timezone)
    histories = None
    if files and served.history:
        histories = _with_further(served.history, read_attempts(files, config.ingest, questions=True).table)
    blocks = served_mastery(Term.of(config.store, config.term), served, histories, seconds)
    return pa.concat_tables(blocks).to_pandas()


def _epoch_seconds(at: datetime | str, zone: str) -> float:
    """A time with no zone is read as the attempts' times are."""
    try:
        time = pd.NaT if pd.api.types.is_number(at) else pd.Timestamp(at)
    except (ValueError, TypeError):
        time = pd.NaT
    if time is pd.NaT:
        raise InputError(f"at={at!r} is no time. Give one such as pd.Timestamp('2024-11-05 09:00').")
    if time.tzinfo is None:
        time = time.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    return time.timestamp()


def _with_further(kept: Histories, given: pa.Table) -> Histories:
    """The given answers among the run's, by time. One that the run has counts once."""

    def keys(table: pa.Table) -> pa.ChunkedArray:
        return pc.binary_join_element_wise(table["student_id"].cast(pa.string()), table["attempt_id"], "\0")

    given = given.filter(pc.and_not(given["correct"].is_valid(), pc.is_in(keys(given), keys(kept.attempts))))
    attempts = pa.concat_tables([kept.attempts, given], promote_options="default")
    attempts = attempts.unify_dictionaries().combine_chunks()
    student, ids = codes(attempts["student_id"])
    given_times = np.nan_to_num(numbers(given, "timestamp"), nan=np.inf)
    times = np.append(
        answer_times(
            kept.attempts.drop_columns([n for n in ["ended_at"] if n in kept.attempts.column_names])
        ),
        given_times,
    )
    order = np.lexsort((times, pc.rank(ids).to_numpy()[student]))
    scores = kept.scores and with_rows(kept.scores, np.argsort(order)[kept.scores["row"].to_numpy()])
    return Histories(attempts.take(order), scores)
