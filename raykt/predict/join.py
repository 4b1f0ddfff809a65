"""Given rows, joined to their students' kept histories."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.features import Histories, numbers, start_known, with_rows
from raykt.predict import fill
from raykt.predict.kept import Kept
from raykt.predict.repeats import find_repeats
from raykt.schema import Flags, Ints, codes, is_carried, latest_so_far, sortable_pairs


@dataclass(frozen=True)
class Joined:
    histories: Histories
    given_rows: Ints  # where each given row stands in `histories`
    is_repeat: Flags  # for each given row: the run has kept it


def join(kept: Kept | None, given: pa.Table, excerpt: Histories | None = None) -> Joined:
    """The attempts, with the kept dialogue scores. Where a row is in both, the given version wins.

    An `excerpt` stands for the kept history, where all the given rows are known to be new.
    """
    if kept is None:
        return Joined(Histories(given), np.arange(len(given)), np.zeros(len(given), bool))
    students = given["student_id"].combine_chunks()
    known = excerpt or kept.of_students(students.dictionary.take(pc.unique(students.indices)))
    count = len(known.attempts)
    both = pa.concat_tables([known.attempts, given], promote_options="default").combine_chunks()
    kept_row = np.full(len(given), -1) if excerpt else find_repeats(both, count)
    given_rows, is_repeat = count + np.arange(len(given)), kept_row >= 0
    both = fill.from_repeats(both, given.column_names, given_rows[is_repeat], kept_row[is_repeat])
    both = fill.from_items(both, given_rows[~is_repeat], kept)

    order = _practice_order(both, count, kept_row)
    new_row = np.full(len(both), -1)
    new_row[order] = np.arange(len(order))
    # Of a row that is in both, one version is left. A question about a kept attempt is that attempt.
    versions = given_rows[is_repeat], kept_row[is_repeat]
    new_row[versions[0]] = new_row[versions[1]] = np.maximum(new_row[versions[0]], new_row[versions[1]])
    scores = known.scores
    if scores is not None:
        row = new_row[scores["row"].to_numpy()]
        by_row = np.argsort(row, kind="stable")[(row < 0).sum() :]
        scores = with_rows(scores.take(by_row), row[by_row])
    return Joined(Histories(fill.units_of_skills(both.take(order)), scores), new_row[count:], is_repeat)


def with_scores(joined: Joined, given: pa.Table | None) -> Joined:
    """Adds scores for the joined rows. One replaces its attempt's kept ones, unless their ends differ."""
    attempts, kept = joined.histories.attempts, joined.histories.scores
    if given is None or kept is None:
        return replace(joined, histories=Histories(attempts, kept if given is None else given))
    (kept_row, kept_end), (row, end) = (
        (scores["row"].to_numpy(), np.round(numbers(scores, "ended_at"), 3)) for scores in (kept, given)
    )
    replaced = np.isin(kept_row, row[np.isnan(end)]) | (np.isnan(kept_end) & np.isin(kept_row, row))
    timed = np.flatnonzero(~np.isnan(kept_end))
    replaced[timed] |= np.isin(
        sortable_pairs(kept_row, kept_end)[timed], sortable_pairs(row, end)[~np.isnan(end)]
    )
    scores = pa.concat_tables([kept.filter(~replaced), given], promote_options="default").combine_chunks()
    scores = scores.sort_by([("row", "ascending"), ("ended_at", "ascending")])
    return replace(joined, histories=Histories(attempts, scores))


def _practice_order(both: pa.Table, count: int, kept_row: Ints) -> Ints:
    """The rows of `both` that are left, in order. Its first `count` are the kept ones."""
    code, ids = codes(both["student_id"])
    student = pc.rank(ids).to_numpy().astype(np.int64)[code]
    stamp, answered = numbers(both, "timestamp"), both["correct"].is_valid().to_numpy()
    given = count + np.flatnonzero(answered[count:])
    repeated = kept_row[given - count]

    # A given answer goes where its kept version stood, or else by its time, or else last.
    time = sortable_pairs(student[given], np.where(np.isnan(stamp[given]), np.inf, stamp[given]))
    before = np.searchsorted(latest_so_far(student[:count], stamp[:count]), time, side="right")
    has_moved = np.abs(stamp[given] - stamp[repeated]) > 0
    before = np.where((repeated >= 0) & ~has_moved, repeated, before)
    before = np.minimum.accumulate(before[::-1])[::-1]  # the given answers keep their order
    answers = np.insert(np.arange(count), before, given)

    is_left = ~_held_again(both, student, answered)
    is_left[repeated[repeated >= 0]] = False
    answers = answers[is_left[answers]]

    # A question goes before the first attempt that had not ended, and before the given ones that follow it.
    questions = count + np.flatnonzero(~answered[count:] & (kept_row < 0))
    if not len(questions):
        return answers
    end = numbers(both, "ended_at")
    end = np.where(np.isnan(end) & start_known(both), stamp + numbers(both, "response_time_s"), end)
    ended = latest_so_far(student[answers], np.fmax(stamp, end)[answers])
    asked = sortable_pairs(student[questions], np.where(np.isnan(stamp[questions]), np.inf, stamp[questions]))
    place = np.full(len(both) + 1, len(answers))
    place[answers] = np.arange(len(answers))
    next_given = np.append(given, -1)[np.searchsorted(given, questions)]
    before = np.minimum(np.searchsorted(ended, asked, side="right"), place[next_given])
    return np.insert(answers, before, questions)


def _held_again(both: pa.Table, student: Ints, answered: Flags) -> Flags:
    """Rows of the term before, from after their student's first attempt in this one: its export has them."""
    carried = is_carried(both)
    if not carried.any():
        return carried
    time = np.fmax(numbers(both, "timestamp"), numbers(both, "ended_at"))
    first_time = np.full(student.max() + 1, np.inf)
    np.fmin.at(first_time, student[answered & ~carried], time[answered & ~carried])
    is_late = carried.copy()
    is_late[carried] = latest_so_far(student[carried], time[carried]).imag >= first_time[student[carried]]
    return is_late
