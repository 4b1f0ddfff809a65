"""Tonight's export against what the champion knew. docs/checks.md states each check and its limits."""

from raykt.checks.export import check_export
from raykt.checks.finding import Finding, refusal_reason
from raykt.checks.scores import check_live_score, check_night_score

__all__ = ["Finding", "check_export", "check_live_score", "check_night_score", "refusal_reason"]
