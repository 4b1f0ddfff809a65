"""Cohorts, metrics with intervals, and the promotion rule: arrays in, tables out."""

from raykt.evaluate.cohorts import BINNED, Cohorting, cohort_sizes, volume_cohorts
from raykt.evaluate.evaluation import evaluate
from raykt.evaluate.forward import Forecast, ForwardScore, score_forecast
from raykt.evaluate.inputs import drift, profile, shrinkage
from raykt.evaluate.jackknife import Estimate
from raykt.evaluate.metrics import METRICS, auc_interval
from raykt.evaluate.promotion import Decision, decide
from raykt.evaluate.result import Evaluation

__all__ = [
    "BINNED",
    "METRICS",
    "Cohorting",
    "Decision",
    "Estimate",
    "Evaluation",
    "Forecast",
    "ForwardScore",
    "auc_interval",
    "cohort_sizes",
    "decide",
    "drift",
    "evaluate",
    "profile",
    "score_forecast",
    "shrinkage",
    "volume_cohorts",
]
