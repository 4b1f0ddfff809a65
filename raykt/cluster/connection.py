"""Joining a Ray cluster or starting a private one."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from raykt.cluster import host, private_ray, ray_internals
from raykt.cluster.resources import Capacity, capacity
from raykt.console import say
from raykt.errors import InputError, RayktError
from raykt.store import Location

# Ray's C++ code would catch SIGTERM, and print a stack. It reads this when it is imported.
NO_STACK_ON_SIGTERM = {"RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1"}

_lock = threading.RLock()
_open_sessions = 0
_disconnect = ExitStack()  # undoes what `connect` did, and so holds nothing if the caller had connected


@contextmanager
def session() -> Iterator[None]:
    """Ray starts only if something inside calls `connect`. It stops when the last open session ends."""
    global _open_sessions
    with _lock:
        _open_sessions += 1
    try:
        yield
    finally:
        with _lock:
            _open_sessions -= 1
            if not _open_sessions:
                _disconnect.close()


def is_private() -> bool:
    """Whether there is no cluster to join."""
    return _address() == "local"


def connect(store: Location) -> Capacity:
    """Join the Ray cluster that is found, or start a private one. A connection that is open is reused."""
    with _lock, host.environment_kept(NO_STACK_ON_SIGTERM):
        import ray

        if not ray.is_initialized():
            _disconnect.enter_context(_connection())
    whole = capacity()
    if store.is_local and whole.nodes > 1:
        raise InputError(
            f"The store {store} is a folder on one machine, and this cluster has several nodes. "
            "Give them a store that all can reach: --store s3://BUCKET/PREFIX."
        )
    return whole


def _address() -> str:
    """Where `ray.init` looks: in RAY_ADDRESS, and then in the file that `ray start` leaves."""
    if address := os.environ.get("RAY_ADDRESS"):
        return address
    temporary = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
    file = Path(temporary, "ray", "ray_current_cluster")
    return file.read_text().strip() if file.exists() else "local"


@contextmanager
def _connection() -> Iterator[None]:
    with ExitStack() as undo:
        undo.enter_context(ray_internals.no_worker_messages())
        if is_private():
            say("Starting a private Ray")
            undo.enter_context(private_ray.nothing_left_behind(_shut_down))
            with private_ray.kept_to_this_machine():
                _init(address="local", include_dashboard=False)
        else:
            say("Joining the Ray cluster")
            undo.callback(_shut_down)
            try:
                _init()
            except ConnectionError:
                raise RayktError(
                    f"No Ray cluster answers at {_address()}. "
                    "Start it, or set RAY_ADDRESS=local for a private one."
                ) from None
        yield


def _init(**options: Any) -> None:
    import ray

    try:
        with host.signal_handlers_kept(), host.ray_logger_kept():
            ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
    except SystemExit as exit:
        if exit.code == signal.SIGTERM:  # it reached Ray's handler, and was meant for the caller's
            signal.raise_signal(signal.SIGTERM)
        raise


def _shut_down() -> None:
    import ray

    with host.signal_handlers_kept():
        ray.shutdown()
