"""Reaching Ray, what it can give, and running tasks on it."""

from raykt.cluster.connection import connect, session
from raykt.cluster.resources import Capacity, capacity, running
from raykt.cluster.tasks import spread

__all__ = ["Capacity", "capacity", "connect", "running", "session", "spread"]
