"""Tonight's export against what the champion knew. docs/checks.md states each check and its limits."""

from raykt.checks.columns import missing_columns
from raykt.checks.export import check_export
from raykt.checks.finding import Finding, refusal_reason
from raykt.checks.listed import check_after_listed, check_listed_past
from raykt.checks.scores import check_live_score, check_night_score

__all__ = [
    "Finding",
    "check_after_listed",
    "check_export",
    "check_listed_past",
    "check_live_score",
    "check_night_score",
    "missing_columns",
    "refusal_reason",
]
