"""Splitting students, the one training loop, and its Ray Tune and Ray Train drivers."""

from raykt.train.choice import is_clear_gain, row_losses
from raykt.train.placement import TASKS_FROM_ATTEMPTS, place
from raykt.train.runners import HERE, Runner, on_ray
from raykt.train.split import SERVED, Split, fold_name, served_only, split_students
from raykt.train.stage import Trained, model_names, train

__all__ = [
    "HERE",
    "SERVED",
    "TASKS_FROM_ATTEMPTS",
    "Runner",
    "Split",
    "Trained",
    "fold_name",
    "is_clear_gain",
    "model_names",
    "on_ray",
    "place",
    "row_losses",
    "served_only",
    "split_students",
    "train",
]
