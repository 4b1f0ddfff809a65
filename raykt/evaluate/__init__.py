"""Cohorts, metrics with intervals, and the promotion rule: arrays in, tables out."""

from raykt.evaluate.cohorts import cohort_sizes, volume_cohorts
from raykt.evaluate.metrics import auc_interval

__all__ = ["auc_interval", "cohort_sizes", "volume_cohorts"]
