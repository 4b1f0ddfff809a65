"""The evaluation stage: every model, in every cohort."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.config.evaluate import EvaluateConfig
from raykt.errors import RayktError
from raykt.evaluate import thresholds
from raykt.evaluate.cohorts import Cohorting, cohortings, count_students, short_and_rest, student_index
from raykt.evaluate.diagnostics import GateSlices, Reliability, gate_slices, reliability
from raykt.evaluate.jackknife import MIN_STUDENTS, Cells, Estimate, Resampled, units
from raykt.evaluate.metrics import auc, mean, measure, number, ranks
from raykt.evaluate.spread import Spread, first, spread
from raykt.evaluate.table import NO_INTERVAL, Rows, reasons, tidy
from raykt.schema import REFERENCE, Flags, Floats, Ints, Scored, student_starts

METRICS = "auc", "acc", "log_loss", "brier", "ece"
BINNED = "volume", "progress"  # the published cohortings

Key = tuple[str, str, str]  # model, cohorting, metric


@dataclass
class Evaluation:
    models: list[str]  # the reference is last
    cohortings: dict[str, Cohorting]  # with "history": short histories, then the rest
    min_group_students: int
    estimates: dict[Key, Estimate] = field(default_factory=dict)
    spreads: dict[Key, Spread] = field(default_factory=dict)
    reliability: dict[str, Reliability] = field(default_factory=dict)
    gate: dict[str, GateSlices] = field(default_factory=dict)
    rows: list[Rows] = field(default_factory=list)

    @cached_property
    def metrics(self) -> pa.Table:
        return tidy(sorted(self.rows, key=lambda rows: self.models.index(rows.model)))

    @property
    def headline(self) -> dict[str, dict[str, float | None]]:
        result = {}
        for model in self.models:
            _, low, high = first(self.estimates[model, "overall", "auc"])
            values = {metric: self.estimates[model, "overall", metric].value[0] for metric in METRICS}
            result[model] = {k: number(v) for k, v in {**values, "auc_low": low, "auc_high": high}.items()}
        return result


def evaluate(test: Scored, validation: Scored, config: EvaluateConfig, seed: int) -> Evaluation:
    if not len(test.attempts):
        raise RayktError("There are no scored attempts to evaluate.")
    for model, p in test.p.items():
        if not ((p >= 0) & (p <= 1)).all():
            raise RayktError(
                f"{model} gave predictions that are not probabilities, so it cannot be evaluated."
            )
    models = sorted(test.p, key=lambda model: (model == REFERENCE, model))
    test = replace(test, p={model: test.p[model].astype(np.float64) for model in models})
    correct, unit = _correct(test), units(student_index(test.attempts), seed)
    rank = {model: ranks(p) for model, p in test.p.items()}
    unseen = _not_among(test.attempts, validation.attempts)
    divisions = cohortings(test.attempts, config)
    result = Evaluation(models, {each.name: each for each in divisions}, config.min_group_students)

    for cohorting in divisions:
        cells = Cells(cohorting.index, len(cohorting.labels), unit)
        measured = {model: measure(cells, correct, test.p[model], rank[model]) for model in models}
        _record(result, (REFERENCE, cohorting.name, "correct_rate"), mean(cells, correct))
        for model in models:
            for metric, resampled in _with_differences(model, measured):
                resampled = _record(result, (model, cohorting.name, metric), resampled)
                if cohorting.name in BINNED and metric in ("auc", "acc", "auc_vs_reference"):
                    _record_spread(result, (model, cohorting.name, metric), spread(resampled, seed))
            if model in test.alpha:
                _record(result, (model, cohorting.name, "alpha"), mean(cells, test.alpha[model]))
        _record_thresholds(result, cohorting, cells, test, validation, unseen)

    _record_short_histories(result, short_and_rest(test.attempts), correct, rank, unit)
    result.reliability = {model: reliability(correct, p, unit) for model, p in test.p.items()}
    result.gate = gate_slices(test, unit, max(config.min_group_students, MIN_STUDENTS))
    return result


def _with_differences(
    model: str, measured: dict[str, dict[str, Resampled]]
) -> Iterator[tuple[str, Resampled]]:
    own = measured[model]
    yield from own.items()
    if model == REFERENCE:
        return
    backbone, variant = model.split("/")
    yield "auc_vs_reference", own["auc"] - measured[REFERENCE]["auc"]
    for other in {"features": ["baseline"], "rl": ["baseline", "features"]}.get(variant, []):
        for metric, theirs in measured.get(f"{backbone}/{other}", {}).items():
            yield f"{metric}_vs_{other}", own[metric] - theirs


def _hidden(result: Evaluation, cohorting: Cohorting, metric: str) -> list[tuple[Flags, str]]:
    """The cohorts whose figure is not given, and why."""
    covers = np.isin(np.arange(len(cohorting.labels)), cohorting.covering)
    return [
        (cohorting.withheld, f"withheld: groups of fewer than {result.min_group_students} students"),
        (covers & (not metric.startswith("auc")), "withheld: it would give a smaller group's figure away"),
        (
            (cohorting.students < MIN_STUDENTS) & (cohorting.name != "overall"),
            f"fewer than {MIN_STUDENTS} students",
        ),
    ]


def _record(result: Evaluation, key: Key, resampled: Resampled, *hide: tuple[Flags, str]) -> Resampled:
    """Keep a figure, less the cohorts where it is not given. All that is published passes through here."""
    model, name, metric = key
    cohorting = result.cohortings[name]
    cases = [*_hidden(result, cohorting, metric), *hide]
    estimate = result.estimates[key] = resampled.estimate.without(np.any([mask for mask, _ in cases], 0))
    undefined = {"precision": "no attempt is flagged", "recall": "no wrong answers"}
    why = reasons(
        len(cohorting.labels),
        *cases,
        (
            np.isnan(estimate.value),
            undefined.get(metric, "one class: the answers are all right or all wrong"),
        ),
        (np.isnan(estimate.se), NO_INTERVAL),
    )
    result.rows.append(Rows(model, cohorting, metric, estimate.value, *estimate.interval(), why))
    return replace(resampled, estimate=estimate)


def _record_summary(
    result: Evaluation, model: str, metric: str, figure: tuple[float, float, float], note: str | None = None
) -> None:
    value, low, high = np.array(figure)[:, None]
    why = reasons(1, (np.isnan(value), "too few cohorts have a value"), (np.isnan(low), NO_INTERVAL))
    why[0] = "; ".join(filter(None, [note, why[0]])) or None
    result.rows.append(Rows(model, result.cohortings["overall"], metric, value, low, high, why))


def _record_spread(result: Evaluation, key: Key, across: Spread) -> None:
    model, name, metric = key
    result.spreads[key] = across
    worst = None if across.worst is None else f"worst cohort: {result.cohortings[name].labels[across.worst]}"
    for statistic, figure in across.figures.items() if metric in METRICS else ():
        _record_summary(
            result, model, f"{name}_{metric}_{statistic}", figure, worst if statistic == "min" else None
        )


def _record_short_histories(
    result: Evaluation, history: Cohorting, correct: Flags, rank: dict[str, Ints], unit: Ints
) -> None:
    """One comparison fixed in advance, which has more power than any single decile."""
    result.cohortings[history.name] = history
    if len(history.labels) < 2 or history.students.min() < MIN_STUDENTS:
        return
    cells = Cells(history.index, 2, unit)
    measured = {model: auc(cells, correct, rank[model]) for model in result.models}
    for model, own in measured.items():
        for metric, resampled in ("auc", own), ("auc_vs_reference", own - measured[REFERENCE]):
            result.estimates[model, history.name, metric] = resampled.estimate
            result.estimates[model, history.name, f"{metric}_gap"] = resampled.contrast(
                np.array([[1.0, -1.0]])
            )
        gap = first(result.estimates[model, history.name, "auc_gap"])
        _record_summary(result, model, "short_history_auc_gap", gap, f"short: {history.labels[0]} attempts")


def _record_thresholds(
    result: Evaluation, cohorting: Cohorting, cells: Cells, test: Scored, validation: Scored, unseen: Flags
) -> None:
    count = len(cohorting.labels)
    least = max(result.min_group_students * cohorting.is_group, MIN_STUDENTS)
    few = count_students(cohorting.index[unseen], student_index(test.attempts)[unseen], count) < least
    if len(validation.attempts):
        index = cohorting.place(validation.attempts)
        placed = index >= 0
        students = count_students(index[placed], student_index(validation.attempts)[placed], count)
    for model, p in test.p.items():
        own: Floats = np.full(count, np.nan)
        if len(validation.attempts) and model in validation.p:
            own = thresholds.choose(
                index, students, _correct(validation), validation.p[model].astype(np.float64)
            )
        overall = result.estimates.get((model, "overall", "threshold"))
        hidden = _hidden(result, cohorting, "threshold")
        chosen = np.where(np.isnan(own), overall.value[0] if overall else np.nan, own)
        unset = np.isnan(chosen), "too few validation students and answers to choose a threshold"
        shared = np.isnan(own), "the overall threshold: too few validation answers in this cohort"
        blank = np.full(count, np.nan)
        estimate = Estimate(chosen, blank, np.ones(count)).without(np.any([mask for mask, _ in hidden], 0))
        result.estimates[model, cohorting.name, "threshold"] = estimate
        why = reasons(count, *hidden, unset, shared)
        result.rows.append(Rows(model, cohorting, "threshold", estimate.value, blank, blank, why))
        for metric, resampled in thresholds.score(cells, chosen, _correct(test), p, unseen).items():
            scarce = few, f"fewer than {least} students apart from those who chose the threshold"
            _record(result, (model, cohorting.name, metric), resampled, unset, scarce)


def _correct(scored: Scored) -> Flags:
    return scored.attempts["correct"].to_numpy() == 1


def _not_among(attempts: pa.Table, others: pa.Table) -> Flags:
    """The rows of students who are not in `others`."""
    if not len(others):
        return np.ones(len(attempts), bool)
    ours, theirs = (
        t["student_id"].take(student_starts(t)[:-1]).cast(pa.string()) for t in (attempts, others)
    )
    return ~pc.is_in(ours, theirs.combine_chunks()).to_numpy()[student_index(attempts)]
