"""Whether the night's model replaces the champion."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from raykt.config.evaluate import EvaluateConfig, PromotionConfig
from raykt.evaluate.cohorts import Cohorting, cohortings
from raykt.evaluate.jackknife import ALPHA, Cells, Estimate, units
from raykt.evaluate.metrics import auc, auc_interval, log_loss, number, outcomes, ranks
from raykt.schema import Floats, student_index

MAX_LISTED = 10


@dataclass(frozen=True)
class Decision:
    promote: bool
    reason: str
    details: dict[str, Any]


def decide(
    attempts: pa.Table,
    p: Floats,
    champion_p: Floats | None,
    config: PromotionConfig,
    seed: int,
    evaluate: EvaluateConfig | None = None,
) -> Decision:
    """`attempts` holds students whom neither model trained on. `evaluate` says which groups may be named."""
    student, correct = student_index(attempts), outcomes(attempts)
    students = int(student.max(initial=-1)) + 1
    value, low, high = auc_interval(correct, p, student, seed)
    details: dict[str, Any] = {
        "students": students,
        "attempts": len(attempts),
        "auc": value,
        "auc_low": low,
        "auc_high": high,
    }
    held_out = f"{students:,} held-out student{'s' * (students != 1)}"
    if not np.isfinite(p).all():
        return Decision(False, "Some of its predictions are not numbers.", details)
    if value is None or low is None or high is None:
        return Decision(False, f"There is too little to show that it beats chance: {held_out}.", details)
    measured = f"AUC {value:.3f} (95% interval {low:.3f} to {high:.3f}) on {held_out}"
    if low <= 0.5:
        return Decision(False, f"It does not clearly beat chance: {measured}.", details)
    if champion_p is None:
        return Decision(True, f"It beats chance, with no champion to compare it with: {measured}.", details)
    if not np.isfinite(champion_p).all():
        return Decision(
            True, f"It beats chance, and the champion's predictions are not numbers: {measured}.", details
        )

    unit, rank, champion_rank = units(student, seed), ranks(p), ranks(champion_p)
    divisions = cohortings(attempts, evaluate or EvaluateConfig())
    worse = []
    for cohorting in divisions:
        cells = Cells(cohorting.index, len(cohorting.labels), unit)
        losses = {  # positive where the night's model is worse
            "auc": (auc(cells, correct, champion_rank) - auc(cells, correct, rank)).estimate,
            "log_loss": (log_loss(cells, correct, p) - log_loss(cells, correct, champion_p)).estimate,
        }
        # Half of the risk of a false refusal goes to the overall figures; the cohortings share the rest.
        risk, factor = ALPHA / 2 / (len(divisions) - 1), config.cohort_margin_factor
        if cohorting.name == "overall":
            risk, factor = ALPHA / 2, 1
            details["auc_change"] = number(-losses["auc"].value[0])
            details["log_loss_change"] = number(losses["log_loss"].value[0])
        for metric, margin in ("auc", config.margin_auc), ("log_loss", config.margin_log_loss):
            worse += _beyond(cohorting, metric, losses[metric], margin * factor, risk / len(losses))

    details["worse"] = worse[:MAX_LISTED]
    if worse:
        return Decision(False, _refusal(worse, held_out), details)
    return Decision(
        True,
        "It is not worse than the champion beyond the margin and noise, overall or in any cohort: "
        f"AUC {details['auc_change']:+.3f} against it on {held_out}.",
        details,
    )


def _beyond(
    cohorting: Cohorting, metric: str, loss: Estimate, margin: float, risk: float
) -> list[dict[str, Any]]:
    """The cohorts that lose more than the margin, with a one-sided `risk` of naming any by mistake."""
    loss = loss.without(cohorting.withheld)
    least, _ = loss.interval(2 * risk / max(np.isfinite(loss.se).sum(), 1))
    return [
        {
            "cohorting": cohorting.name,
            "cohort": cohorting.labels[i],
            "metric": metric,
            "worse_by": float(loss.value[i]),
            "at_least": float(least[i]),
            "margin": margin,
        }
        for i in np.flatnonzero(least > margin)
    ]


def _refusal(worse: list[dict[str, Any]], held_out: str) -> str:
    case = worse[0]
    where = "overall" if case["cohorting"] == "overall" else f"for {case['cohorting']} {case['cohort']}"
    metric = {"auc": "AUC is lower", "log_loss": "log loss is higher"}[case["metric"]]
    return (
        f"It is worse than the champion {where}: on {held_out}, its {metric} by {case['worse_by']:.3f} "
        f"(at least {case['at_least']:.3f}, allowing for noise; the margin is {case['margin']:.3g})."
    )
