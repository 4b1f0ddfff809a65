"""The `ingest` section."""

from raykt.config.base import Settings


class IngestConfig(Settings):
    pass
