"""Scores in time: a model's predictions for attempts that came after its data ended."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from raykt.config.evaluate import EvaluateConfig
from raykt.evaluate.cohorts import cohortings, item_novelty
from raykt.evaluate.jackknife import Cells, units
from raykt.evaluate.metrics import log_loss, mean, measure, number, outcomes, ranks
from raykt.evaluate.result import Evaluation
from raykt.evaluate.withholding import covers
from raykt.schema import Flags, Floats, Ints, answer_times, student_index

MOST_KEPT_COHORTS = 100  # of one cohorting, in the summary; the table has all


@dataclass(frozen=True)
class Forecast:
    """Predictions for some rows of a term."""

    attempts: pa.Table  # the whole term, which sets each row's cohorts
    rows: Ints  # ascending; the other arrays have an entry for each
    p: Floats
    new_item: Flags
    earlier_rate: Floats  # of right answers in the model's data: the guess that it must beat


@dataclass(frozen=True)
class ForwardScore:
    metrics: pa.Table  # as in metrics.csv
    summary: dict[str, Any]  # for the manifest


def score_forecast(name: str, forecast: Forecast, config: EvaluateConfig, seed: int) -> ForwardScore:
    """`name` stands in the table's `model` column."""
    attempts, rows, p = forecast.attempts, forecast.rows, forecast.p.astype(np.float64)
    correct, student = outcomes(attempts)[rows], student_index(attempts)[rows]
    divisions = [*cohortings(attempts, config, rows), item_novelty(forecast.new_item, student)]
    least, unit, rank = config.min_group_students, units(student, seed), ranks(p)
    result = Evaluation(
        [name], {each.name: each for each in divisions}, least, covers(divisions, student, least)
    )
    for cohorting in divisions:
        cells = Cells(cohorting.index, len(cohorting.labels), unit)
        measured = measure(cells, correct, p, rank) | {
            "correct_rate": mean(cells, correct),
            "mean_p": mean(cells, p),
            "guess_log_loss": log_loss(cells, correct, forecast.earlier_rate),
        }
        for metric, resampled in measured.items():
            result.add((name, cohorting.name, metric), resampled.estimate)

    by_cohorting = {each.name: _figures(result, name, each.name, list(measured)) for each in divisions}
    (overall,) = by_cohorting.pop("overall")
    del overall["cohort"]
    times = answer_times(attempts)[rows]
    times = times[np.isfinite(times)]
    span = {"first_at": _iso(times.min()), "last_at": _iso(times.max())} if len(times) else {}
    return ForwardScore(result.metrics, overall | span | {"cohorts": by_cohorting})


def _figures(result: Evaluation, name: str, cohorting_name: str, metrics: list[str]) -> list[dict[str, Any]]:
    cohorting = result.cohortings[cohorting_name]
    figures = {metric: result.estimates[name, cohorting_name, metric].value for metric in metrics}
    figures["auc_low"], figures["auc_high"] = result.estimates[name, cohorting_name, "auc"].interval()
    return [
        {
            "cohort": cohorting.labels[at],
            "students": int(cohorting.students[at]),
            "attempts": int(cohorting.attempts[at]),
        }
        | {metric: number(values[at]) for metric, values in figures.items()}
        for at in np.flatnonzero(~cohorting.withheld)[:MOST_KEPT_COHORTS]
    ]


def _iso(epoch_s: float) -> str:
    return datetime.fromtimestamp(epoch_s, UTC).isoformat(timespec="seconds")
