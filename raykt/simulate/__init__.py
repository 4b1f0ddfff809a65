"""A seeded, synthetic term."""

from raykt.simulate.write import simulate

__all__ = ["simulate"]
