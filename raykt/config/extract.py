"""The `extract` section."""

from raykt.config.base import Settings


class ExtractConfig(Settings):
    pass
