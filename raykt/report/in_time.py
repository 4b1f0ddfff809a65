"""A run's figures in time, live or from a backtest, as the page reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import Any, NamedTuple

import pyarrow as pa

from raykt.report.blocks import counted, day
from raykt.store import Manifest


class Interval(NamedTuple):
    """NaN where blank, so that nothing is clearly above or below it."""

    value: float = nan
    low: float = nan
    high: float = nan

    def clearly_below(self, other: "Interval") -> bool:
        """The intervals do not meet, which is cautious however the two figures are correlated."""
        return self.high < other.low


@dataclass(frozen=True)
class CohortScore:
    label: str
    students: int
    attempts: int
    metrics: dict[str, Interval]

    @property
    def beats_guess(self) -> bool:
        return self.metrics["log_loss"].clearly_below(self.metrics["guess_log_loss"])


@dataclass(frozen=True)
class InTime:
    summary: dict[str, Any]  # the manifest's `live` or `backtest`
    is_live: bool
    cohorts: dict[str, list[CohortScore]]  # by cohorting, less the withheld

    @property
    def overall(self) -> CohortScore:
        return self.cohorts["overall"][0]

    def on_items(self, kind: str) -> CohortScore | None:
        """`kind` is "new" or "known"."""
        return next((cohort for cohort in self.cohorts["item"] if cohort.label == kind), None)

    @property
    def source(self) -> str:
        """Whose figures these are, as a sentence."""
        attempts = (
            f"{counted(self.overall.attempts, 'attempt')} by {counted(self.overall.students, 'student')}"
        )
        if "first_at" in self.summary:
            days = dict.fromkeys(day(self.summary[key]) for key in ("first_at", "last_at"))
            attempts += f", {' to '.join(days)}"
        if self.is_live:
            return f"Live score of the model in use before tonight, on what came next: {attempts}."
        return f"Backtest score, from training on earlier days and predicting later ones: {attempts}."


def in_time_of(manifest: Manifest, tables: Sequence[pa.Table]) -> InTime | None:
    """`tables` holds the tidy table of the manifest's `live` or `backtest`."""
    summary = manifest.get("live") or manifest.get("backtest")
    if not summary or not tables:
        return None
    cohorts: dict[str, dict[str, CohortScore]] = {}
    for row in pa.concat_tables(tables).to_pylist():
        if row["students"] is not None:
            empty = CohortScore(row["cohort"], row["students"], row["attempts"], {})
            cohort = cohorts.setdefault(row["cohorting"], {}).setdefault(row["cohort"], empty)
            cohort.metrics[row["metric"]] = Interval(
                *(nan if row[key] is None else row[key] for key in Interval._fields)
            )
    return InTime(
        summary, bool(manifest.get("live")), {name: list(each.values()) for name, each in cohorts.items()}
    )
