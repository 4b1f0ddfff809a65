"""One typed config, in a section for each stage."""

from raykt.config.load import load_config
from raykt.config.run import Config

__all__ = ["Config", "load_config"]
