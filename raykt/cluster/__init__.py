"""Reaching Ray, and what it can give."""

from raykt.cluster.connection import connect, session
from raykt.cluster.resources import Capacity, capacity, running

__all__ = ["Capacity", "capacity", "connect", "running", "session"]
