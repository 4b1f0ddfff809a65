"""Splitting students, the one training loop, and its Ray Tune and Ray Train drivers."""

from raykt.train.placement import place
from raykt.train.runners import HERE, on_ray
from raykt.train.split import Split, split_students
from raykt.train.stage import Trained, model_names, train

__all__ = ["HERE", "Split", "Trained", "model_names", "on_ray", "place", "split_students", "train"]
