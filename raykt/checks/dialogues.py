"""Do the dialogues' scores stand where they did, and do the new ones look like them? One judge gave both."""

import numpy as np
import pyarrow as pa

from raykt.checks.companions import Pairs, check_relation, with_answers
from raykt.checks.days import on_days
from raykt.checks.finding import Finding
from raykt.checks.pairing import Pairing
from raykt.config.evaluate import PromotionConfig
from raykt.features import Histories
from raykt.schema import Floats, Ints, rubric_items, student_index

LEAST_DIALOGUES = 50
SCORE_TOLERANCE, LEAST_SHARE_CHANGED = 0.05, 0.1  # a dialogue that goes on after an export is scored again
LEAST_COVERAGE_LEFT = 0.2
MOST_SHIFT_SDS, LEAST_SD, NOISE_SDS = 0.6, 0.05, 3.5


def check_dialogues(pairing: Pairing, config: PromotionConfig) -> list[Finding]:
    if not pairing.kept.scores:
        return []
    items = rubric_items(pairing.kept.scores)
    before, now = (_by_attempt(each, items) for each in (pairing.kept, pairing.tonight))
    if found := _changed_past(pairing, before, now, config) or _stopped(pairing, before[0], now[0]):
        return found
    if (~np.isnan(before[0])).sum() < LEAST_DIALOGUES:
        return []
    found = _shifted(pairing, items, before, now)
    for item, old, new in zip(items, before, now, strict=True):
        found = found or _unrelated(pairing, item, old, new)
    return found


def _by_attempt(histories: Histories, items: list[str]) -> Floats:
    """[items, attempts]: the mean score of each attempt's dialogues, or NaN."""
    means = np.full((len(items), len(histories.attempts)), np.nan, np.float32)
    if histories.scores:
        row = histories.scores["row"].to_numpy()
        count = np.bincount(row)[row]
        for at, item in enumerate(items):
            means[at, row] = np.bincount(row, histories.scores[item].to_numpy())[row] / count
    return means


def _changed_past(pairing: Pairing, before: Floats, now: Floats, config: PromotionConfig) -> list[Finding]:
    kept_rows, tonight_rows = pairing.paired_rows()
    had_one = ~np.isnan(before[0, kept_rows])
    before, now = before[:, kept_rows[had_one]], now[:, tonight_rows[had_one]]
    total, lost = int(had_one.sum()), int(np.isnan(now[0]).sum())
    changed = int((np.abs(now - before) > SCORE_TOLERANCE).any(axis=0).sum())
    if changed > max(10, max(LEAST_SHARE_CHANGED, config.max_past_change) * total):
        message = (
            f"The dialogues of {changed:,} of the champion's {total:,} attempts with one now score "
            "differently. Their roles may be swapped, or they may be on the wrong attempts."
        )
        return [Finding("past", "changed", message, "dialogues")]
    if lost > max(10, config.max_shrink * total):
        message = (
            f"The dialogues shrank: {lost:,} of the champion's {total:,} attempts with one have lost it."
        )
        return [Finding("past", "missing", message, "dialogues")]
    return []


def _stopped(pairing: Pairing, before: Floats, now: Floats) -> list[Finding]:
    """All the new rows count together, as dialogues may come a little later than their attempts."""
    had_one, rows = ~np.isnan(before), pairing.new_rows
    expected = min(had_one.mean(), had_one[pairing.latest_kept_rows()].mean()) * len(rows)
    found = int((~np.isnan(now[rows])).sum())
    if expected < LEAST_DIALOGUES or found >= LEAST_COVERAGE_LEFT * expected:
        return []
    message = (
        f"Only {found:,} of {len(rows):,} new attempts have a dialogue, where {expected:,.0f} would be usual."
    )
    return [Finding("columns", "blank", message, "dialogues", size=1 - found / expected)]


def _shifted(pairing: Pairing, items: list[str], before: Floats, now: Floats) -> list[Finding]:
    """Most of the rubric has moved. A new topic may move one item far, and wrong answers move them all."""
    old_correct, correct = (each.attempts["correct"].to_numpy() for each in (pairing.kept, pairing.tonight))
    had_one = ~np.isnan(before[0])
    before, old_correct = before[:, had_one], old_correct[had_one]
    usual, sd = before.mean(axis=1), np.maximum(before.std(axis=1), LEAST_SD)
    totals = np.array([np.bincount(old_correct, scores, 2) for scores in before])
    usual_by_answer = (totals + usual[:, None]) / (np.bincount(old_correct, minlength=2) + 1)  # [items, 2]

    def shifts_in_sds(rows: Ints) -> Floats:
        return np.abs(np.nanmean(now[:, rows] - usual_by_answer[:, correct[rows]], axis=1)) / sd

    def median_shift(rows: Ints) -> float | None:
        rows = rows[~np.isnan(now[0, rows])]
        if len(rows) < LEAST_DIALOGUES:
            return None
        shift, students = float(np.median(shifts_in_sds(rows))), len(np.unique(pairing.student[rows]))
        return shift if shift > max(MOST_SHIFT_SDS, NOISE_SDS / np.sqrt(students)) else None

    def describe(rows: Ints, days: list[str], size: float) -> Finding:
        furthest = int(shifts_in_sds(rows).argmax())
        message = (
            f"The new dialogues{on_days(days)} are unlike the champion's: their mean `{items[furthest]}` is "
            f"{np.nanmean(now[furthest, rows]):.2f}, against {usual[furthest]:.2f}. "
            "Their roles may be swapped."
        )
        return Finding("new_rows", "level", message, "dialogues", days, size)

    return pairing.by_day(LEAST_DIALOGUES, median_shift, describe)


def _unrelated(pairing: Pairing, item: str, before: Floats, now: Floats) -> list[Finding]:
    cause = "They may be on the wrong attempts, or their roles swapped."
    for other, paired in (
        ("`correct`", with_answers),
        ("the same student's in the one before", _with_previous),
    ):
        old, new = paired(pairing.kept.attempts, before), paired(pairing.tonight.attempts, now)
        if found := check_relation(
            pairing, "dialogues", f"a dialogue's `{item}` with {other}", old, new, cause
        ):
            return found
    return []


def _with_previous(attempts: pa.Table, score: Floats) -> Pairs:
    rows = np.flatnonzero(~np.isnan(score))
    follows = np.diff(student_index(attempts)[rows]) == 0
    previous = np.full_like(score, np.nan)
    previous[rows[1:][follows]] = score[rows[:-1][follows]]
    return score, previous
