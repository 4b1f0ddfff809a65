"""Answering for one student from a few rows of a long history, with the same result as from all."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from raykt.features import Histories, Recording, Resuming, memberships, numbers, row_label_pairs
from raykt.predict.fill import is_blank
from raykt.predict.kept import Kept, with_own_labels
from raykt.predict.saved import Predictor
from raykt.schema import SKILL_SEPARATOR, Ints, codes

LEAST_ATTEMPTS = 200  # a shorter history is as quick to read whole
STUDENTS_REMEMBERED = 64
CHOSEN_BY_LABEL = "skill_id", "item_id"  # the other levels have few labels, and all their rows are taken


@dataclass(frozen=True)
class Excerpt:
    histories: Histories
    summing: Resuming


@dataclass(frozen=True)
class _Student:
    histories: Histories
    recording: Recording
    ids: frozenset[str]
    last_time: float  # NaN where the history has no times
    always_read: Ints
    rows_by_label: dict[tuple[str, str], list[int]]  # what a row with this (level, label) reads too


class Shortcut:
    """A student's first call reads their whole history, and remembers its running sums for later calls."""

    def __init__(self, predictor: Predictor, kept: Kept) -> None:
        self._predictor, self._kept = predictor, kept
        self._student = lru_cache(STUDENTS_REMEMBERED)(self._record)

    def __reduce__(self) -> tuple[type, tuple[Predictor, Kept]]:
        return Shortcut, (self._predictor, self._kept)

    def excerpt(self, given: pa.Table) -> Excerpt | None:
        """The kept rows that the given ones read. None unless they are one student's, and all come later."""
        ids = codes(given["student_id"])[1]
        if len(ids) > 1 or self._kept.attempts_of(ids)[0] < LEAST_ATTEMPTS:
            return None
        student = self._student(ids[0].as_py())
        if student is None or not _follow(student, given):
            return None
        wanted = np.zeros(len(student.histories.attempts), bool)
        wanted[student.always_read] = True
        for label in self._labels(given):
            wanted[student.rows_by_label.get(label, [])] = True
        # The network's windows are cut at fixed steps, so only whole windows may be left out.
        left_out = np.flatnonzero(~wanted)
        wanted[left_out[: len(left_out) % self._predictor.config.window_steps]] = True
        rows = np.flatnonzero(wanted)
        taken = student.histories.take(rows)
        histories = Histories(with_own_labels(taken.attempts), taken.scores)
        return Excerpt(histories, Resuming(student.recording, rows))

    def _labels(self, given: pa.Table) -> set[tuple[str, str]]:
        skill_sets, labels = codes(given["skill_id"])[1].to_pylist(), set()
        if "item_id" in given.column_names:
            items = codes(given["item_id"])[1]
            labels = {("item_id", item) for item in items.to_pylist()}
            if is_blank(given, "skill_id").any() and "item_id" in self._kept.column_names:
                skill_sets += codes(self._kept.item_facts(items)["skill_id"])[1].to_pylist()
        return labels | {("skill_id", skill) for each in skill_sets for skill in each.split(SKILL_SEPARATOR)}

    def _record(self, student_id: str) -> _Student | None:
        """None where only some rows have times, as the others take theirs from their neighbours."""
        histories = self._kept.of_students(pa.array([student_id]))
        attempts, featurizer, config = histories.attempts, self._predictor.featurizer, self._predictor.config
        stamp, end = numbers(attempts, "timestamp"), numbers(attempts, "ended_at")
        if not (np.isnan(stamp).all() or (np.diff(stamp) >= 0).all()):
            return None
        featurizer.transform(histories, summing=(recording := Recording()))

        window_start = len(attempts) // config.window_steps * config.window_steps
        first_row = max(window_start - config.context_steps - 1, 0)  # of those that the network reads
        always_read: list[Ints] = [np.arange(max(first_row - recording.look_back, 0), len(attempts))]
        read_by_level: dict[str | None, list[Ints]] = defaultdict(list)
        for level, rows in recording.rows_read_from(first_row):
            (read_by_level[level] if level in CHOSEN_BY_LABEL else always_read).append(rows)
        rows_by_label: dict[tuple[str, str], list[int]] = defaultdict(list)
        for level in CHOSEN_BY_LABEL:
            weights, labels = memberships(attempts, level)
            row, label = row_label_pairs(weights)
            names, is_read = labels.to_pylist(), np.isin(row, np.concatenate([[], *read_by_level[level]]))
            for one_row, one_label in zip(row[is_read].tolist(), label[is_read].tolist(), strict=True):
                rows_by_label[level, names[one_label]].append(one_row)
            always_read.append(row[is_read & np.isin(label, label[row >= first_row])])

        last_time = np.fmax.reduce(np.fmax(end, stamp + np.nan_to_num(numbers(attempts, "response_time_s"))))
        ids = frozenset(attempts["attempt_id"].to_pylist())
        return _Student(histories, recording, ids, last_time, np.concatenate(always_read), rows_by_label)


def _follow(student: _Student, given: pa.Table) -> bool:
    """Whether each given row is surely new, and after the whole history."""
    stamp, is_question = numbers(given, "timestamp"), given["correct"].is_null().to_numpy()
    is_after = (stamp > student.last_time) | (is_question & (np.isnan(stamp) | np.isnan(student.last_time)))
    may_be_all_again = (~is_question).sum() >= len(student.ids) / 2
    return is_after.all() and not may_be_all_again and student.ids.isdisjoint(given["attempt_id"].to_pylist())
