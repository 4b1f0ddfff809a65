"""Is a score suddenly far from the record? A gain is as alarming as a loss.

A score is a mapping with `auc` and the ends of its interval, `auc_low` and `auc_high`, as in a manifest.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from raykt.checks.days import on_days
from raykt.checks.finding import Finding

Score = Mapping[str, Any]

LEAST_LIVE_ATTEMPTS, LEAST_LIVE_STUDENTS = 200, 10
LIVE_MARGIN, MARGIN_FOR_ALL_NEW_ITEMS = 0.1, 0.15
NIGHT_MARGIN, MARGIN_FOR_ALL_NEW_ROWS, MARGIN_FOR_NEW_SETTINGS = 0.02, 0.1, 0.05


def check_live_score(live: Score, record: Sequence[Score], share_on_new_items: float) -> list[Finding]:
    """The champion on the new rows, against its own held-out score and earlier nights' scores in use."""
    if live["attempts"] < LEAST_LIVE_ATTEMPTS or live["students"] < LEAST_LIVE_STUDENTS:
        return []
    known = [score["auc"] for score in record if score["auc"] is not None]
    margin = LIVE_MARGIN + MARGIN_FOR_ALL_NEW_ITEMS * share_on_new_items
    if not known or not (gap := _gap(live, min(known), max(known), margin)):
        return []
    days = sorted({live[key][:10] for key in ("first_at", "last_at") if key in live})
    when = f" from {days[0]} to {days[1]}" if len(days) == 2 else on_days(days)
    message = (
        f"The champion's AUC on the new attempts{when} is {live['auc']:.3f}, far "
        f"{'above' if gap > 0 else 'below'} its record of {min(known):.3f} to {max(known):.3f}."
    )
    return [Finding("scores", "live", message, days=days, size=gap)]


def check_night_score(night: Score, champion: Score, share_new: float, same_settings: bool) -> list[Finding]:
    """Both on held-out students. They mostly share their data, unless a large `share_new` of it is new."""
    if champion["auc_low"] is None or champion["auc_high"] is None:
        return []
    margin = (
        NIGHT_MARGIN + MARGIN_FOR_ALL_NEW_ROWS * share_new + MARGIN_FOR_NEW_SETTINGS * (not same_settings)
    )
    if not (gap := _gap(night, champion["auc_low"], champion["auc_high"], margin)):
        return []
    message = (
        f"Tonight's AUC on held-out students is {night['auc']:.3f}, far {'above' if gap > 0 else 'below'} "
        f"the champion's {champion['auc']:.3f}.{' A column may give the answer away.' * (gap > 0)}"
    )
    return [Finding("scores", "night", message)]


def _gap(score: Score, low: float, high: float, margin: float) -> float:
    """How far the score's interval lies above or below a range, or 0 if that is within the margin."""
    if score["auc_low"] is None or score["auc_high"] is None:
        return 0.0
    gap = max(score["auc_low"] - high, 0) + min(score["auc_high"] - low, 0)
    return gap if abs(gap) > margin else 0.0
