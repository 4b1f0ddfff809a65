"""Given rows beside what a run knows: which of them it has learned from, and what came before them."""

from dataclasses import dataclass
from itertools import starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.features import Histories, join_terms, with_item_news
from raykt.predict.answer import fold_probabilities, probabilities
from raykt.predict.saved import SavedModel
from raykt.schema import Flags, Floats, TaskMap, answer_times, is_carried, student_index


@dataclass(frozen=True)
class Extended:
    histories: Histories  # with the items' news
    is_given: Flags  # the other rows are the run's own
    is_later: Flags  # the row came after the model's data ended, or is a question


def extend(model: SavedModel, kept: Histories | None, given: Histories, news: bool = True) -> Extended:
    """`kept` is the run's history. A returning student's rows from the term before come first."""
    histories, learned = given, np.zeros(len(given.attempts), bool)
    if kept is not None:
        students = pc.unique(given.attempts["student_id"].cast(pa.string()))
        known = kept.take(np.flatnonzero(pc.is_in(kept.attempts["student_id"], students).to_numpy()))
        carried = is_carried(known.attempts)
        learned = pc.is_in(_row_keys(given.attempts), _row_keys(known.attempts).filter(~carried)).to_numpy()
        if carried.any():
            histories = join_terms(known.take(np.flatnonzero(carried)), given)
    if model.data_end is not None:
        time = answer_times(given.attempts)
        learned = learned | (
            given.attempts["correct"].is_valid().to_numpy() & np.isfinite(time) & (time <= model.data_end)
        )
    is_given = ~is_carried(histories.attempts)
    is_later = is_given.copy()
    is_later[is_given] = ~learned
    if news and model.served is not None:
        histories = Histories(with_item_news(histories.attempts, is_later), histories.scores)
    return Extended(histories, is_given, is_later)


def later_probabilities(model: SavedModel, extended: Extended, map_tasks: TaskMap = starmap) -> Floats:
    """For the rows that are `is_later`."""
    histories, rows = _with_whole_students(extended.histories, extended.is_later)
    return probabilities(model, histories, map_tasks)[rows]


def given_probabilities(model: SavedModel, extended: Extended) -> Floats:
    """A given row that the model has learned from gets a fold's answer, which is out of sample."""
    if model.served is None:
        return fold_probabilities(model, extended.histories)[extended.is_given]
    p = np.zeros(len(extended.is_given), np.float32)
    p[extended.is_later] = later_probabilities(model, extended)
    learned = extended.is_given & ~extended.is_later
    histories, rows = _with_whole_students(extended.histories, learned)
    p[learned] = fold_probabilities(model, histories)[rows]
    return p[extended.is_given]


def _with_whole_students(histories: Histories, rows: Flags) -> tuple[Histories, Flags]:
    """The histories of the students who have any of these rows, and where those rows then stand."""
    student = student_index(histories.attempts)
    students = np.bincount(student, rows) > 0
    return histories.of_students(students), rows[students[student]]


def _row_keys(attempts: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(attempts["student_id"].cast(pa.string()), attempts["attempt_id"], "\0")
