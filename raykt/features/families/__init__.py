"""The families of features: a module here, which sets FAMILY, for each name in the config's FAMILY_NAMES."""

from importlib import import_module

from raykt.config.train import FAMILY_NAMES
from raykt.features.family import Family

FAMILIES: dict[str, type[Family]] = {
    name: import_module(f"{__name__}.{name}").FAMILY for name in FAMILY_NAMES
}
