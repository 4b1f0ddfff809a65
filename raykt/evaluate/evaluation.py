"""The evaluation stage: every model, in every cohort."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from raykt.config.evaluate import EvaluateConfig
from raykt.errors import RayktError
from raykt.evaluate.cohorts import BINNED, Cohorting, cohortings, short_and_rest
from raykt.evaluate.diagnostics import gate_slices, reliability
from raykt.evaluate.jackknife import MIN_STUDENTS, Cells, Resampled, units
from raykt.evaluate.metrics import auc, mean, measure, outcomes, ranks
from raykt.evaluate.result import Evaluation, Key
from raykt.evaluate.spread import BinSpread, spread_across_bins
from raykt.evaluate.thresholds import add_thresholds
from raykt.evaluate.withholding import covers
from raykt.schema import REFERENCE, Flags, Ints, Scored, student_index

COMPARED_WITH = {"features": ["baseline"], "rl": ["baseline", "features"]}


def evaluate(test: Scored, validation: Scored, config: EvaluateConfig, seed: int) -> Evaluation:
    """Measure the predictions in `test`. Those in `validation` only choose the operating thresholds."""
    if not len(test.attempts):
        raise RayktError("There are no scored attempts to evaluate.")
    for model, p in test.p.items():
        if not ((p >= 0) & (p <= 1)).all():
            raise RayktError(f"{model} cannot be evaluated: some of its predictions are not probabilities.")
    models = sorted(test.p, key=lambda model: (model == REFERENCE, model))
    test = replace(test, p={model: test.p[model].astype(np.float64) for model in models})
    correct, student = outcomes(test.attempts), student_index(test.attempts)
    unit = units(student, seed)
    rank = {model: ranks(p) for model, p in test.p.items()}
    divisions, history = cohortings(test.attempts, config), short_and_rest(test.attempts)
    least = config.min_group_students
    by_name = {each.name: each for each in (*divisions, history)}
    result = Evaluation(models, by_name, least, covers(divisions, student, least))

    for cohorting in divisions:
        name, cells = cohorting.name, Cells(cohorting.index, len(cohorting.labels), unit)
        measured = {model: measure(cells, correct, test.p[model], rank[model]) for model in models}
        result.add((REFERENCE, name, "correct_rate"), mean(cells, correct).estimate)
        for model in models:
            for metric, resampled in _with_differences(model, measured):
                key = model, name, metric
                given = result.add(key, resampled.estimate)
                if name in BINNED and metric in ("auc", "acc"):
                    _add_spread(result, key, spread_across_bins(replace(resampled, estimate=given), seed))
            if model in test.alpha:
                result.add((model, name, "alpha"), mean(cells, test.alpha[model], "clipped").estimate)
        add_thresholds(result, cohorting, cells, test, validation)

    _add_short_histories(result, history, correct, rank, unit)
    result.reliability = {model: reliability(correct, p, unit) for model, p in test.p.items()}
    result.gate = gate_slices(test, unit, max(least, MIN_STUDENTS))
    return result


def _with_differences(
    model: str, measured: dict[str, dict[str, Resampled]]
) -> Iterator[tuple[str, Resampled]]:
    own = measured[model]
    yield from own.items()
    if model == REFERENCE:
        return
    yield "auc_vs_reference", own["auc"] - measured[REFERENCE]["auc"]
    backbone, variant = model.split("/")
    for other in COMPARED_WITH.get(variant, []):
        for metric, theirs in measured.get(f"{backbone}/{other}", {}).items():
            yield f"{metric}_vs_{other}", own[metric] - theirs


def _add_spread(result: Evaluation, key: Key, across: BinSpread) -> None:
    model, name, metric = key
    result.spreads[key] = across
    for statistic, figure in across.figures.items():
        note = (
            f"worst cohort: {result.cohortings[name].labels[across.worst]}"
            if statistic == "min" and across.worst is not None
            else ""
        )
        result.add_summary(model, f"{name}_{metric}_{statistic}", figure, note)


def _add_short_histories(
    result: Evaluation, history: Cohorting, correct: Flags, rank: dict[str, Ints], unit: Ints
) -> None:
    """One comparison fixed in advance, which has more power than any single decile."""
    if len(history.labels) < 2 or history.students.min() < MIN_STUDENTS:
        return
    cells, short_less_rest = Cells(history.index, 2, unit), np.array([[1.0, -1.0]])
    measured = {model: {"auc": auc(cells, correct, rank[model])} for model in result.models}
    for model in result.models:
        for metric, resampled in _with_differences(model, measured):
            result.estimates[model, history.name, metric] = resampled.estimate
            result.estimates[model, history.name, f"{metric}_gap"] = resampled.contrast(short_less_rest)
        gap = result.estimates[model, history.name, "auc_gap"].first()
        result.add_summary(model, "short_history_auc_gap", gap, f"short: {history.labels[0]} attempts")
