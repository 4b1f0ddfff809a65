"""Joining a Ray cluster or starting a private one."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

from raykt.cluster.private import private_ray
from raykt.cluster.resources import Capacity, capacity
from raykt.console import say
from raykt.errors import InputError, RayktError
from raykt.store import Location

# Ray and the model libraries read these on import, in the driver and in each worker.
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_DISABLE_IMPORT_WARNING": "1",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "VLLM_NO_USAGE_STATS": "1",
}


@contextmanager
def session() -> Iterator[None]:
    """Ray starts only if something inside calls `connect`, and then stops on the way out."""
    with _undo:
        yield


_undo = ExitStack()  # all that `connect` did to this process


def is_private() -> bool:
    """Whether there is no cluster to join."""
    return _address() in (None, "local")


def connect(store: Location) -> Capacity:
    """Join the Ray cluster that is found, or start a private one. Later calls reuse the connection."""
    address = _address()
    import ray

    if not ray.is_initialized():
        _init(address)
    whole = capacity()
    if store.is_local and whole.nodes > 1:
        raise InputError(
            f"The store {store} is a folder on one machine, and this cluster has several nodes. "
            "Give them a store that all can reach: --store s3://BUCKET/PREFIX."
        )
    return whole


def _address() -> str | None:
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    from ray._private import services

    return services.get_ray_address_from_environment(None, None)  # type: ignore[arg-type]


def _init(address: str | None) -> None:
    import ray
    from ray._private import worker

    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    _undo.callback(logging.disable, logging.NOTSET)
    _undo.enter_context(mock.patch.object(worker, "print_to_stdstream", _notice))
    if is_private():
        say("Starting a private Ray")
        _undo.enter_context(private_ray(quiet))
    else:
        say("Joining the Ray cluster")
        _undo.callback(ray.shutdown)
        try:
            ray.init(**quiet)
        except ConnectionError:
            raise RayktError(
                f"No Ray cluster answers at {address}. Start it, or set RAY_ADDRESS=local for a private one."
            ) from None
    # Each Ray library resets its own logger's level on import. Their failures reach us as exceptions.
    logging.disable(logging.CRITICAL)


def _notice(message: dict[str, Any], ignore_prefix: bool) -> None:
    """Ray prints its nodes' notices whatever `log_to_driver` says, and they may quote a worker's error."""
    if lost := re.search(r"address: (\S+) .* has been marked dead", "".join(message["lines"])):
        say(f"Lost the node at {lost[1]}")
