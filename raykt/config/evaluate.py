"""The `evaluate` section."""

from raykt.config.base import Settings


class EvaluateConfig(Settings):
    pass
