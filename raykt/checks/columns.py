"""Are the columns that the champion read still there, and in the new rows do they mean the same?"""

import numpy as np

from raykt.checks.days import on_days
from raykt.checks.finding import Finding
from raykt.checks.pairing import Pairing, comparable, positions_in
from raykt.ingest import fingerprint
from raykt.schema import TEXT, Floats, Ints

LEAST_ROWS = 50
USUALLY_FILLED, MOST_FALL_IN_FILLING = 0.5, 0.7
MOST_SCALE_FACTOR = 15  # minutes are 60 times off, and percentages 100
MOST_SHARE_RELABELLED = 0.5
MOST_RISE_IN_CORRELATION, NOISE_SDS = 0.35, 4


def missing_columns(had: list[str], has: list[str]) -> list[Finding]:
    return [
        Finding(
            "columns", "missing", f"The column `{name}`, which the champion read, is missing or blank.", name
        )
        for name in had
        if name not in has
    ]


def check_columns(pairing: Pairing, columns: list[str]) -> list[Finding]:
    findings: list[Finding] = []
    latest = pairing.latest_kept_rows()
    for name in columns:
        if name == "correct":
            continue
        before, now = comparable(pairing.kept.attempts, name), comparable(pairing.tonight.attempts, name)
        findings += _blanked(pairing, name, before, latest, now)
        if pairing.tonight.attempts[name].type != TEXT and name != "timestamp":
            findings += _rescaled(pairing, name, before, latest, now)
    return findings + _follows_answers(pairing) + _relabelled_items(pairing)


def _blanked(pairing: Pairing, name: str, before: Floats, latest: Ints, now: Floats) -> list[Finding]:
    was_filled = ~np.isnan(before)
    usual = min(was_filled.mean(), was_filled[latest].mean())
    if usual < USUALLY_FILLED or (name == "skill_id" and usual < 0.95):  # whole lessons may lack skills
        return []

    def fall(rows: Ints) -> float | None:
        lost = 1 - np.mean(~np.isnan(now[rows])) / usual
        return float(lost) if lost > MOST_FALL_IN_FILLING else None

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        message = (
            f"`{name}` is blank in {np.isnan(now[rows]).mean():.0%} of the new attempts{on_days(days)}, "
            f"against {1 - was_filled.mean():.0%} of the champion's."
        )
        return Finding("columns", "blank", message, name, days, size)

    return pairing.by_day(LEAST_ROWS, fall, describe)


def _rescaled(pairing: Pairing, name: str, before: Floats, latest: Ints, now: Floats) -> list[Finding]:
    usual, recent = _typical_size(before), _typical_size(before[latest])

    def log_factor(rows: Ints) -> float | None:
        size = _typical_size(now[rows])
        nearest = np.fmin(abs(np.log(size / usual)), abs(np.log(size / recent)))
        return float(np.log(size / usual)) if nearest > np.log(MOST_SCALE_FACTOR) else None

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        message = (
            f"`{name}` seems to have changed its unit{on_days(days)}: a typical value is "
            f"{_typical_size(now[rows]):.3g}, and in the champion's data it was {usual:.3g}."
        )
        return Finding("columns", "unit", message, name, days, size)

    return pairing.by_day(LEAST_ROWS, log_factor, describe)


def _typical_size(values: Floats) -> float:
    """The median of those that are neither blank nor zero, without their signs. NaN for too few."""
    sizes = np.abs(values[np.abs(values) > 0])
    return float(np.median(sizes)) if len(sizes) >= LEAST_ROWS / 2 else np.nan


def _relabelled_items(pairing: Pairing) -> list[Finding]:
    """A known item keeps its skills."""
    kept, tonight = pairing.kept.attempts, pairing.tonight.attempts
    if not all("item_id" in table.column_names for table in (kept, tonight)):
        return []
    old_item, item = comparable(kept, "item_id"), comparable(tonight, "item_id")
    old_pair, pair = (
        fingerprint(old_item, comparable(kept, "skill_id")),
        fingerprint(item, comparable(tonight, "skill_id")),
    )
    if len(np.unique(old_pair)) > 1.5 * len(np.unique(old_item)):  # here an item's skills do vary
        return []
    is_known = (positions_in(fingerprint(item), fingerprint(old_item)) >= 0) & ~np.isnan(item)
    is_relabelled = is_known & (positions_in(pair, old_pair) < 0)

    def share(rows: Ints) -> float | None:
        relabelled = is_relabelled[rows].sum()
        if relabelled < LEAST_ROWS or relabelled <= MOST_SHARE_RELABELLED * is_known[rows].sum():
            return None
        return float(relabelled / is_known[rows].sum())

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        message = (
            f"`skill_id` and `item_id` no longer agree{on_days(days)}: {int(is_relabelled[rows].sum()):,} "
            "new attempts give an item skills that it never had in the champion's data."
        )
        return Finding("columns", "relabelled", message, "skill_id", days, size)

    return pairing.by_day(LEAST_ROWS, share, describe)


def _follows_answers(pairing: Pairing) -> list[Finding]:
    stated = {"difficulty", "difficulty_band"} & set(pairing.tonight.attempts.column_names)
    return [finding for name in sorted(stated) for finding in _follows_answer(pairing, name)]


def _follows_answer(pairing: Pairing, name: str) -> list[Finding]:
    """It is known before the attempt, so it cannot tell one student's answer to an item from another's."""
    tonight = pairing.tonight.attempts
    value, correct = comparable(tonight, name), comparable(tonight, "correct")
    if name == "difficulty_band":  # each word stands for its rate of right answers
        _, band = np.unique(value, return_inverse=True)
        value = (np.bincount(band, correct) / np.bincount(band))[band]
    item = np.nan_to_num(comparable(tonight, "item_id"))

    def correlation(rows: Ints) -> tuple[float, int]:
        """Within items, with the number of rows that it rests on."""
        rows = rows[~np.isnan(value[rows])]
        _, group = np.unique(item[rows], return_inverse=True)
        x, y = (
            each - (np.bincount(group, each) / np.bincount(group))[group]
            for each in (value[rows], correct[rows])
        )
        spread = np.sqrt((x @ x) * (y @ y))
        return (abs(x @ y) / spread if spread > 1e-6 else 0.0), len(rows) - int(group.max(initial=-1)) - 1

    had_it = name in pairing.kept.attempts.column_names
    usual = correlation(pairing.paired_rows()[1])[0] if had_it else 0.0

    def rise(rows: Ints) -> float | None:
        now, count = correlation(rows)
        is_clear = now - usual > max(MOST_RISE_IN_CORRELATION, NOISE_SDS / np.sqrt(max(count, 1)))
        return now if is_clear else None

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        message = (
            f"`difficulty` seems to be derived from the answer{on_days(days)}: among attempts at one item, "
            f"its correlation with `correct` is {size:.2f}, against {usual:.2f} in the champion's data."
        )
        return Finding("columns", "follows_answer", message, "difficulty", days, size)

    return pairing.by_day(LEAST_ROWS, rise, describe)
