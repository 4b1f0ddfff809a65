"""Is the past still the same? A few regraded rows and a few erased students are normal."""

import numpy as np

from raykt.checks.days import NO_DAY, dates, on_days
from raykt.checks.finding import Finding
from raykt.checks.pairing import Pairing, comparable
from raykt.config.evaluate import PromotionConfig
from raykt.features.columns import signed_log
from raykt.schema import TEXT, Flags, Floats, student_index, student_starts

FEW_ROWS, FEW_STUDENTS = 10, 5
LEAST_ROWS_OF_A_DAY, MOST_SHARE_OF_A_DAY = 30, 0.3
MOST_ITEMS_REGRADED = 2  # on one day: an answer key may be mended for everyone
MOST_SHARE_BACKDATED = 0.25
MOST_SHARE_OF_SPLIT_MOVED = 0.2
TIME_TOLERANCE_S, NUMBER_TOLERANCE_SDS = 60, 0.5  # a difficulty may be estimated afresh each night


def renamed_students(pairing: Pairing) -> Finding | None:
    """Most of the champion's students are gone, and as many strangers have come."""
    before, now = (
        comparable(each.attempts, "student_id")[student_starts(each.attempts)[:-1]]
        for each in (pairing.kept, pairing.tonight)
    )
    gone, strangers = int((~np.isin(before, now)).sum()), int((~np.isin(now, before)).sum())
    if gone <= len(before) / 2 or strangers < gone / 2:
        return None
    message = (
        f"The ids in `student_id` have changed: {gone:,} of the champion's {len(before):,} students "
        f"are missing, and {strangers:,} unknown ones have come."
    )
    return Finding("past", "students_renamed", message, "student_id")


def check_past(pairing: Pairing, columns: list[str], config: PromotionConfig) -> list[Finding]:
    found = [
        *(_changed(pairing, name, config) for name in columns),
        _missing(pairing, config),
        _backdated(pairing),
        _moved_split(pairing),
    ]
    return [finding for finding in found if finding]


def _changed(pairing: Pairing, name: str, config: PromotionConfig) -> Finding | None:
    kept_rows, tonight_rows = pairing.paired_rows()
    before = comparable(pairing.kept.attempts, name)[kept_rows]
    now = comparable(pairing.tonight.attempts, name)[tonight_rows]
    if np.isnan(before).all():
        return None
    if name == "correct" or pairing.kept.attempts[name].type == TEXT:
        is_same = before == now
    else:
        is_same = _are_close(name, before, now)
    changed = np.zeros(len(pairing.tonight_row), bool)
    changed[kept_rows] = ~is_same & ~np.isnan(before)  # a blank may be filled in later
    days = _days_mostly(pairing, changed) if name == "correct" else []
    if not _is_too_many(changed, config.max_past_change) and not (days and config.max_past_change < 1):
        return None
    message = f"`{name}` has changed in {_of_the_champions(changed)}{_above_all(days)}."
    return Finding("past", "changed", message, name, days)


def _are_close(name: str, before: Floats, now: Floats) -> Flags:
    if name == "timestamp":
        return np.abs(now - before) <= TIME_TOLERANCE_S
    before, now = signed_log(before), signed_log(now)
    return np.abs(now - before) <= NUMBER_TOLERANCE_SDS * np.nanstd(before)


def _missing(pairing: Pairing, config: PromotionConfig) -> Finding | None:
    """Erasure takes whole students. A cut or filtered export takes rows from students who remain."""
    if config.max_shrink == 1:
        return None
    missing, student = pairing.tonight_row < 0, student_index(pairing.kept.attempts)
    student_remains = np.bincount(student, ~missing) > 0
    are_few_erased = (~student_remains).sum() <= min(FEW_STUDENTS, config.max_shrink * len(student_remains))
    lost_students = not are_few_erased and _is_too_many(missing, config.max_shrink)
    if not lost_students and not _is_too_many(missing & student_remains[student], config.max_past_change):
        return None
    days = _days_mostly(pairing, missing)
    message = f"The past shrank: {_of_the_champions(missing)} are missing{_above_all(days)}."
    return Finding("past", "missing", message, days=days)


def _backdated(pairing: Pairing) -> Finding | None:
    """A new student may bring a past along, and a device may report late. Few others gain one."""
    _, paired = pairing.paired_rows()
    student, day, rows = pairing.student, pairing.day, pairing.new_rows
    last_known_row = np.full(student[-1] + 1, -1)
    np.maximum.at(last_known_row, student[paired], paired)
    backdated = rows[rows < last_known_row[student[rows]]]
    if len(backdated) <= max(FEW_ROWS, MOST_SHARE_BACKDATED * len(paired)):
        return None
    days = dates(day[backdated])
    message = (
        f"{len(backdated):,} attempts{on_days(days)} have appeared among the {len(paired):,} that the "
        "champion knew, in the same students' pasts."
    )
    return Finding("past", "backdated", message, days=days)


def _moved_split(pairing: Pairing) -> Finding | None:
    kept_rows, tonight_rows = pairing.paired_rows()
    is_first_of_student = np.diff(pairing.student[tonight_rows], prepend=-1) != 0
    before = comparable(pairing.kept.attempts, "split")[kept_rows[is_first_of_student]]
    now = comparable(pairing.tonight.attempts, "split")[tonight_rows[is_first_of_student]]
    has_both = ~np.isnan(before + now)
    moved = int((has_both & (before != now)).sum())
    if not moved:
        return None
    smallest_side = np.unique(before[has_both], return_counts=True)[1].min()
    if moved <= max(2, min(MOST_SHARE_OF_SPLIT_MOVED * has_both.sum(), smallest_side)):
        return None
    message = (
        f"`split` has changed for {moved:,} of the champion's {int(has_both.sum()):,} students, "
        "so the two models cannot be compared on students whom both held out."
    )
    return Finding("past", "split_moved", message, "split")


def _is_too_many(affected: Flags, most_share: float) -> bool:
    return bool(affected.sum() > max(FEW_ROWS, most_share * len(affected)))


def _of_the_champions(affected: Flags) -> str:
    return f"{int(affected.sum()):,} of the champion's {len(affected):,} attempts ({affected.mean():.0%})"


def _above_all(days: list[str]) -> str:
    return f", above all{on_days(days)}" if days else ""


def _days_mostly(pairing: Pairing, affected: Flags) -> list[str]:
    """The champion's days on which much is affected, across more than a couple of items."""
    is_timed = pairing.kept_day != NO_DAY
    if not (affected & is_timed).any():
        return []
    days, day = np.unique(pairing.kept_day, return_inverse=True)
    count = np.bincount(day, affected)
    is_odd = (count >= LEAST_ROWS_OF_A_DAY) & (count > MOST_SHARE_OF_A_DAY * np.bincount(day))
    items = comparable(pairing.kept.attempts, "item_id")[affected & is_odd[day]]
    if not np.isnan(items).any() and len(np.unique(items)) <= MOST_ITEMS_REGRADED:
        return []
    return dates(days[is_odd])
