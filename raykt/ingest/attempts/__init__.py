"""Attempts, from files to the attempts table."""

from raykt.ingest.attempts.read import Attempts, read_attempts

__all__ = ["Attempts", "read_attempts"]
