"""The order of practice, and where questions stand in it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.ingest.attempts.rows import AttemptRows
from raykt.schema import Flags, Floats, Ints


def practice_order(rows: AttemptRows) -> Ints:
    """The kept rows by student, time, `order`, attempt id and file order. No outcome has a say.

    Attempts and questions are ordered apart, so that a question moves nothing else.
    """
    student_rank = _ranks(rows.labels["student_id"])
    is_question = rows.questions()
    attempts, attempt_clock = _in_order(rows, rows.kept & ~is_question, student_rank, are_questions=False)
    if not is_question.any():
        return attempts
    questions, asked_at = _in_order(rows, is_question, student_rank, are_questions=True)

    # A question knows every attempt before it, so it goes before the first that had not yet ended.
    both = np.r_[attempts, questions]
    time = np.r_[np.fmax(attempt_clock, _known_ends(rows)[attempts]), asked_at]
    order = rows.values["order"][both] if "order" in rows.values else np.zeros(len(both))
    in_time = np.lexsort((order, time, student_rank[rows.values["student_id"][both]]))  # attempts win ties
    ended, asked = np.split(np.argsort(in_time), [len(attempts)])
    all_so_far_ended = np.maximum.accumulate(ended)
    return np.insert(attempts, np.searchsorted(all_so_far_ended, asked), questions)


def _known_ends(rows: AttemptRows) -> Floats:
    """Each row's `ended_at`, else its known start plus its response time, else NaN."""
    blank = np.full(len(rows), np.nan)
    start, response_time, end = (
        rows.values.get(name, blank) for name in ("timestamp", "response_time_s", "ended_at")
    )
    return np.where(np.isnan(end) & rows.start_known, start + response_time, end)


def _has_timed_attempts(rows: AttemptRows) -> Flags:
    """By student."""
    timed = rows.kept & rows.has("correct") & ~np.isnan(rows.clock())
    return np.bincount(rows.values["student_id"][timed], minlength=len(rows.labels["student_id"])) > 0


def _in_order(
    rows: AttemptRows, which: Flags, student_rank: Ints, *, are_questions: bool
) -> tuple[Ints, Floats]:
    """These rows in order, and the time that placed each."""
    at = np.flatnonzero(which).astype(np.int32)
    student = student_rank[rows.values["student_id"][at]]
    by_student = _stable_order(student)
    at, student = at[by_student], student[by_student]
    clock = rows.clock()[at]
    timed = ~np.isnan(clock)
    if are_questions:  # one with no time is asked after everything, unless `order` places it
        placed = rows.has("order")[at] & ~_has_timed_attempts(rows)[rows.values["student_id"][at]]
        clock = np.where(timed, clock, np.where(placed, -np.inf, np.inf))
    elif not timed.all():  # an attempt with no time follows the student's row before it
        before = np.maximum.accumulate(np.where(timed, np.arange(len(at)), 0))
        borrowed = np.where(timed[before] & (student[before] == student), clock[before], -np.inf)
        clock = np.where(timed, clock, borrowed)
    same_student = student[1:] == student[:-1]
    if (same_student & (clock[1:] < clock[:-1])).any():
        by_time = np.argsort(clock, kind="stable")
        by_time = by_time[_stable_order(student[by_time])]
        at, clock, timed = at[by_time], clock[by_time], timed[by_time]
    _break_ties(rows, at, same_student & (clock[1:] == clock[:-1]), timed)
    return at, clock


def _stable_order(codes: Ints) -> Ints:
    """`argsort(kind="stable")`, several times faster."""
    return (np.sort(codes.astype(np.int64) << 32 | np.arange(len(codes))) & 0xFFFFFFFF).astype(np.int32)


def _break_ties(rows: AttemptRows, at: Ints, ties_with_next: Flags, timed: Flags) -> None:
    """Reorders, within `at`, each group of a student's rows that share a time."""
    placed = timed | rows.has("order")[at]
    by_id = placed & rows.given_id[at]
    if not ties_with_next.any() or not (by_id.any() or "order" in rows.values or 0 < timed.sum() < len(at)):
        return
    ties_with_previous = np.r_[False, ties_with_next]
    tied = np.flatnonzero(ties_with_previous | np.r_[ties_with_next, False])
    group = np.cumsum(~ties_with_previous[tied])
    # Whole groups, a million rows at a time, so that ids are never all copied at once.
    for chunk in np.split(np.arange(len(tied)), np.searchsorted(group, group[2**20 :: 2**20])):
        where = tied[chunk]
        ids = pc.if_else(by_id[where], rows.ids.take(at[where]), "")
        keys = {
            "group": group[chunk],
            "untimed": ~timed[where],
            "order": rows.values["order"][at[where]] if "order" in rows.values else np.zeros(len(where)),
            "id_length": pc.binary_length(ids),  # so that 9 comes before 10
            "id": ids,
        }
        in_order = pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys])
        at[where] = at[where][in_order.to_numpy()]


def _ranks(labels: pa.Array) -> Ints:
    return pc.rank(labels, tiebreaker="dense").to_numpy().astype(np.int32) - 1
