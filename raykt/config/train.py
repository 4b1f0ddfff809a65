"""The `train` section."""

from raykt.config.base import Settings


class TrainConfig(Settings):
    pass
