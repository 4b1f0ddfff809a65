"""What a check reports. It names columns and days, and never a student."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

MOST_IN_A_REASON = 3
ALIKE_WITHIN_FACTOR = 1.5


@dataclass(frozen=True)
class Finding:
    check: Literal["past", "columns", "new_rows", "scores"]
    kind: str
    message: str
    column: str | None = None
    days: list[str] = field(default_factory=list)
    size: float | None = None  # signed, in the kind's own unit; only for a change that may go on

    def continues(self, accepted: "Finding") -> bool:
        """Whether this is more of a change that a person has accepted."""
        if self.size is None or not accepted.size:
            return False
        is_same_kind = (self.kind, self.column) == (accepted.kind, accepted.column)
        return is_same_kind and 0 < self.size / accepted.size <= ALIKE_WITHIN_FACTOR


def refusal_reason(findings: Sequence[Finding], accept_command: str) -> str:
    messages = [finding.message for finding in findings[:MOST_IN_A_REASON]]
    if more := len(findings) - len(messages):
        messages.append(f"`checks` in the run's manifest lists {more} more.")
    return (
        f"The export failed its checks. {' '.join(messages)} Mend the export, and the next night is promoted "
        f"by itself. If the change is real, accept it with `{accept_command}`."
    )
