"""Are the new rows copies? Under new ids a copy gives its answer away, and looks like a gain."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from raykt.checks.days import on_days
from raykt.checks.finding import Finding
from raykt.checks.pairing import Pairing, comparable
from raykt.ingest import fingerprint, shared
from raykt.schema import Flags, Ints, steps

LEAST_ROWS = 30
MOST_RISE_IN_SHARE = 0.3
RARE_SHARE = 0.1
RUN_LENGTH = 12  # attempts in a row that no student gives twice by chance, unless most are right


def check_repeats(pairing: Pairing) -> list[Finding]:
    before, now = dict(_repeats(pairing.kept.attempts)), dict(_repeats(pairing.tonight.attempts))
    for what in (what for what in now if what in before):
        if found := _more_often(pairing, what, float(before[what].mean()), now[what]):
            return found
    return []


def _more_often(pairing: Pairing, what: str, usual: float, is_repeat: Flags) -> list[Finding]:
    if usual > RARE_SHARE:  # with a coarse clock or drills, the share follows how busy a day is
        return []

    def rise(rows: Ints) -> float | None:
        more = float(is_repeat[rows].mean() - usual)
        students = len(np.unique(pairing.student[rows[is_repeat[rows]]]))
        return more if more > MOST_RISE_IN_SHARE and students >= 3 else None

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        message = (
            f"Attempts seem to be repeated under new ids: {is_repeat[rows].mean():.0%} of the new "
            f"ones{on_days(days)} {what}, against {usual:.0%} of the champion's."
        )
        return Finding("new_rows", "repeats", message, "attempt_id", days, size)

    return pairing.by_day(LEAST_ROWS, rise, describe)


def _repeats(attempts: pa.Table) -> Iterator[tuple[str, Flags]]:
    """Each way to be a copy that these columns can show, in words, with the rows that are."""
    student, correct = comparable(attempts, "student_id"), comparable(attempts, "correct")
    answer = fingerprint(comparable(attempts, "item_id"), comparable(attempts, "skill_id"), correct)
    own_answer = fingerprint(student, answer)
    if "timestamp" in attempts.column_names:
        time = comparable(attempts, "timestamp")
        is_timed = ~np.isnan(time)
        yield (
            "share their student, time, item and answer with another",
            _is_shared(own_answer, time) & is_timed,
        )
        gap = np.diff(time, prepend=np.nan)
        yield (
            "share their time, item and answer, and the time before, with another student's",
            _is_shared(answer, time, gap) & (gap > 0),
        )
    if "item_id" in attempts.column_names:
        yield "repeat the item and answer just before", np.append(False, own_answer[1:] == own_answer[:-1])
        run, rights = own_answer, correct.copy()
        for back in range(1, RUN_LENGTH):
            run = fingerprint(run, np.roll(answer, back))
            rights += np.roll(correct, back)
        is_mixed = (steps(attempts) >= RUN_LENGTH) & (rights >= 2) & (rights <= RUN_LENGTH - 2)
        yield f"end {RUN_LENGTH} items and answers that their student has twice", _is_shared(run) & is_mixed


def _is_shared(*columns: np.ndarray) -> Flags:
    flags = np.zeros(len(columns[0]), bool)
    flags[shared(fingerprint(*columns))] = True
    return flags
