"""The backbones: a module here for each name in the config's `Backbone`.

One is built from a width. It takes (attempts, queries, seen), and returns a state for each query:
[windows, length, width].
"""

from collections.abc import Callable
from importlib import import_module
from typing import get_args

from torch import nn

from raykt.config.train import Backbone

BACKBONES: dict[str, Callable[[int], nn.Module]] = {
    name: import_module(f"{__name__}.{name}").BACKBONE for name in get_args(Backbone)
}
