"""The engines that score dialogues: a module here for each name in the config's `EngineName`."""

from importlib import import_module
from typing import get_args

from raykt.config.extract import EngineName
from raykt.extract.engines.base import Engine

ENGINES: dict[str, type[Engine]] = {
    name: import_module(f"{__name__}.{name}").ENGINE for name in get_args(EngineName)
}
