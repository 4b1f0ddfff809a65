"""Knowledge tracing on Ray. `raykt.load(term).predict(attempts)` answers from a term's champion."""

from typing import TYPE_CHECKING, Any

from raykt.errors import InputError, RayktError

if TYPE_CHECKING:
    from raykt.api import Model, RunResult, load, run

__all__ = ["InputError", "Model", "RayktError", "RunResult", "load", "run"]


def __getattr__(name: str) -> Any:
    """The API imports torch, which the command line should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'raykt' has no attribute {name!r}")
    from raykt import api

    return getattr(api, name)
