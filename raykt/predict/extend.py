"""Given rows beside what a run knows: which of them it has learned from, and what came before them."""

from dataclasses import dataclass
from itertools import starmap

import numpy as np
import pyarrow as pa

from raykt.features import Histories, Summing, numbers, with_item_news, with_rows
from raykt.predict.answer import fold_probabilities, last_probabilities, probabilities
from raykt.predict.join import Joined, join, with_scores
from raykt.predict.kept import Kept
from raykt.predict.saved import SavedModel
from raykt.schema import Flags, Floats, Ints, TaskMap, answer_times, student_index, student_starts


@dataclass(frozen=True)
class Extended:
    histories: Histories  # with the items' news
    given_rows: Ints  # where each given row stands. The other rows are the run's own
    is_later: Flags  # the row came after the model's data ended, or is a question

    @property
    def is_given(self) -> Flags:
        return np.bincount(self.given_rows, minlength=len(self.is_later)) > 0


def extend(model: SavedModel, kept: Histories | None, given: Histories, news: bool = True) -> Extended:
    """`kept` is the run's history. Each given student gets all of theirs, and a repeated row counts once."""
    joined, scores = join(Kept(kept) if kept else None, given.attempts), given.scores
    if scores is not None:
        scores = with_rows(scores, joined.given_rows[scores["row"].to_numpy()])
    return mark_later(model, with_scores(joined, scores), news)


def mark_later(model: SavedModel, joined: Joined, news: bool = True) -> Extended:
    histories, attempts = joined.histories, joined.histories.attempts
    answered = attempts["correct"].is_valid().to_numpy()
    is_later = np.zeros(len(attempts), bool)
    is_later[joined.given_rows[~joined.is_repeat]] = True
    if model.data_end is not None and (is_later & answered).any():
        time = answer_times(attempts)
        # A new row with no time follows the kept ones, whose times say nothing of it.
        is_timed = np.bincount(student_index(attempts), is_later & answered & _has_time(attempts)) > 0
        is_old = answered & np.isfinite(time) & (time <= model.data_end)
        is_later &= ~(is_old & is_timed[student_index(attempts)])
    if news and model.served is not None and (is_later & answered).any():
        histories = Histories(with_item_news(attempts, is_later), histories.scores)
    return Extended(histories, joined.given_rows, is_later)


def later_probabilities(model: SavedModel, extended: Extended, map_tasks: TaskMap = starmap) -> Floats:
    """For the rows that are `is_later`."""
    histories, rows = _with_whole_students(extended.histories, extended.is_later)
    return probabilities(model, histories, map_tasks)[rows]


def given_probabilities(model: SavedModel, extended: Extended, summing: Summing | None = None) -> Floats:
    """A given row that the model has learned from gets a fold's answer, which is out of sample."""
    if model.served is None:
        return fold_probabilities(model, extended.histories)[extended.given_rows]
    p = np.zeros(len(extended.is_later), np.float32)
    count, is_one_student = len(extended.given_rows), len(student_starts(extended.histories.attempts)) == 2
    if is_one_student and extended.is_later[-count:].all():
        p[-count:] = last_probabilities(model.served, extended.histories, count, summing)
        return p[extended.given_rows]
    p[extended.is_later] = later_probabilities(model, extended)
    learned = extended.is_given & ~extended.is_later
    if learned.any():
        histories, rows = _with_whole_students(extended.histories, learned)
        p[learned] = fold_probabilities(model, histories)[rows]
    return p[extended.given_rows]


def _with_whole_students(histories: Histories, rows: Flags) -> tuple[Histories, Flags]:
    """The histories of the students who have any of these rows, and where those rows then stand."""
    student = student_index(histories.attempts)
    students = np.bincount(student, rows) > 0
    return histories.of_students(students), rows[students[student]]


def _has_time(attempts: pa.Table) -> Flags:
    return ~np.isnan(numbers(attempts, "timestamp"))
