"""What an evaluation holds. Every figure enters through it, so nothing withheld can be published."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from raykt.evaluate.cohorts import Cohorting
from raykt.evaluate.diagnostics import GateSlices, Reliability
from raykt.evaluate.jackknife import MIN_STUDENTS, Estimate
from raykt.evaluate.metrics import METRICS, number
from raykt.evaluate.spread import BinSpread
from raykt.schema import Flags

Key = tuple[str, str, str]  # model, cohorting, metric
Case = tuple[Flags, str]  # some cohorts, and what to say of them

NO_INTERVAL = "no interval: too few students carry this figure"
ONE_CLASS = "one class: the answers are all right or all wrong"
UNDEFINED = {"precision": "no attempt is flagged", "recall": "no wrong answers"}


@dataclass
class Evaluation:
    models: list[str]  # the reference is last
    cohortings: dict[str, Cohorting]  # with "history": short histories, then the rest
    min_group_students: int
    covers: dict[str, Flags]  # by cohorting, the cohorts whose sums would give a withheld group away
    estimates: dict[Key, Estimate] = field(default_factory=dict)
    spreads: dict[Key, BinSpread] = field(default_factory=dict)
    reliability: dict[str, Reliability] = field(default_factory=dict)
    gate: dict[str, GateSlices] = field(default_factory=dict)
    _rows: dict[str, list[pa.Table]] = field(default_factory=dict)  # by model

    @property
    def metrics(self) -> pa.Table:
        """The tidy table."""
        return pa.concat_tables(rows for model in self.models for rows in self._rows[model]).combine_chunks()

    @property
    def headline(self) -> dict[str, dict[str, float | None]]:
        result = {}
        for model in self.models:
            _, low, high = self.estimates[model, "overall", "auc"].first()
            values = {metric: self.estimates[model, "overall", metric].value[0] for metric in METRICS}
            result[model] = {k: number(v) for k, v in {**values, "auc_low": low, "auc_high": high}.items()}
        return result

    def add(self, key: Key, estimate: Estimate, *hide: Case, remark: Case | None = None) -> Estimate:
        """Keep a figure, less the cohorts where it is not given. One with a `remark` needs no interval."""
        _, name, metric = key
        hidden = [*self._hidden(self.cohortings[name], metric), *hide]
        estimate = self.estimates[key] = estimate.without(np.any([cohorts for cohorts, _ in hidden], 0))
        undefined = np.isnan(estimate.value), UNDEFINED.get(metric, ONE_CLASS)
        cases = [*hidden, undefined, remark or (np.isnan(estimate.se), NO_INTERVAL)]
        self._write(key, np.array([estimate.value, *estimate.interval()]), cases)
        return estimate

    def add_summary(
        self, model: str, metric: str, figure: tuple[float, float, float], note: str = ""
    ) -> None:
        """Keep one figure that is about several cohorts."""
        value, low, _ = column = np.array(figure)[:, None]
        cases = [
            (np.isnan(value), "too few cohorts have a value"),
            (np.isnan(low), f"{note}; {NO_INTERVAL}" if note else NO_INTERVAL),
            (np.array([bool(note)]), note),
        ]
        self._write((model, "overall", metric), column, cases)

    def _hidden(self, cohorting: Cohorting, metric: str) -> list[Case]:
        covers = self.covers[cohorting.name]
        tiny = (cohorting.students < MIN_STUDENTS) & (cohorting.name != "overall")
        return [
            (cohorting.withheld, f"withheld: groups of fewer than {self.min_group_students} students"),
            # A group's AUC is no part of a sum, so it gives nothing away.
            (
                covers & (not metric.startswith("auc")),
                "withheld: it would give a smaller group's figure away",
            ),
            (tiny, f"fewer than {MIN_STUDENTS} students"),
        ]

    def _write(self, key: Key, figures: np.ndarray, cases: list[Case]) -> None:
        """`figures` is [value, low, high] by cohort. A cohort's reason is the first case that holds."""
        model, name, metric = key
        cohorting, count = self.cohortings[name], figures.shape[1]
        reason = np.full(count, None)
        for cohorts, text in reversed(cases):
            reason[cohorts] = text
        value, low, high = (pa.array(each, mask=np.isnan(each)) for each in figures)
        rows = {
            "model": pa.repeat(model, count),
            "cohorting": pa.repeat(name, count),
            "cohort": pa.array(cohorting.labels, pa.string()),
            "students": pa.array(cohorting.students, mask=cohorting.withheld),
            "attempts": pa.array(cohorting.attempts, mask=cohorting.withheld),
            "metric": pa.repeat(metric, count),
            "value": value,
            "low": low,
            "high": high,
            "reason": pa.array(reason, pa.string()),
        }
        self._rows.setdefault(model, []).append(pa.table(rows))
