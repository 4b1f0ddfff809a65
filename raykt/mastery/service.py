"""Mastery from a published run: the table at any time, with any further attempts."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raykt.config import Config
from raykt.errors import InputError
from raykt.features import Histories, join_terms
from raykt.mastery.saved import load_mastery, require_mastery
from raykt.mastery.table import RunModels, mastery_table
from raykt.predict import Served, join_given
from raykt.store import File, Term


def run_models(term: Term, served: Served) -> RunModels:
    require_mastery(served.manifest)
    all_skills = served.manifest["config"]["mastery_of_all_skills"]
    return RunModels(served.run_id, served.model, load_mastery(term.runs / served.run_id), all_skills)


def served_mastery(term: Term, served: Served) -> Iterator[pa.Table]:
    """The run's table in blocks, with the `p` of this model."""
    models = run_models(term, served)
    assert served.history is not None
    return mastery_table(models, served.history)


def mastery_frame(
    served: Served, models: RunModels, config: Config, further: list[File], at: datetime | str | None
) -> pd.DataFrame:
    seconds = None if at is None else _epoch_seconds(at, served.config_for(config).ingest.timezone)
    histories = served.history
    assert histories is not None
    if further:
        histories = _with_students_replaced(histories, join_given(served, further, config)[1].histories)
    return pa.concat_tables(mastery_table(models, histories, seconds)).to_pandas()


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


def _with_students_replaced(kept: Histories, extended: Histories) -> Histories:
    """`extended` has some students' whole histories. Its questions tell nothing, and are left out."""
    extended = extended.take(np.flatnonzero(extended.attempts["correct"].is_valid()))
    if not len(extended.attempts):
        return kept
    students = pc.unique(extended.attempts["student_id"].cast(pa.string()))
    others = kept.take(np.flatnonzero(pc.invert(pc.is_in(kept.attempts["student_id"], students))))
    return join_terms(others, extended) if len(others.attempts) else extended
