"""Reaching Ray, what it can give, and running tasks on it."""

from raykt.cluster.connection import connect, is_private, session
from raykt.cluster.private import local_gpus
from raykt.cluster.resources import Capacity, capacity, running
from raykt.cluster.tasks import map_tasks

__all__ = [
    "Capacity",
    "capacity",
    "connect",
    "is_private",
    "local_gpus",
    "map_tasks",
    "running",
    "session",
]
