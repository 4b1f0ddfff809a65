"""Reaching Ray, what it can give, and running tasks on it."""

from raykt.cluster.connection import connect, is_private, session
from raykt.cluster.host import environment_kept, signal_handlers_kept, tune_silenced
from raykt.cluster.ray_internals import run_fixed_pool
from raykt.cluster.resources import Capacity, capacity, local_gpus, off_gpu_nodes, running
from raykt.cluster.tasks import map_tasks

__all__ = [
    "Capacity",
    "capacity",
    "connect",
    "environment_kept",
    "is_private",
    "local_gpus",
    "map_tasks",
    "off_gpu_nodes",
    "run_fixed_pool",
    "running",
    "session",
    "signal_handlers_kept",
    "tune_silenced",
]
