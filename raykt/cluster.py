"""Joining a Ray cluster or starting a private one, and what that cluster can give."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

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
_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_HOST_IP": "127.0.0.1",
}


@dataclass(frozen=True)
class Capacity:
    """The most that the cluster can give, counting nodes that its autoscaler may add."""

    groups: tuple[tuple[dict[str, float], int], ...]  # one node's resources, and how many such nodes

    def total(self, resource: str) -> float:
        return sum(node.get(resource, 0) * count for node, count in self.groups)

    def fits(self, **bundle: float) -> int:
        """How many workers that each need `bundle` (CPU=1, GPU=1) can run at once."""
        return sum(
            count * min(int(node.get(name, 0) / need + 1e-9) for name, need in bundle.items() if need)
            for node, count in self.groups
        )

    def require(self, workers: int, purpose: str, cure: str, **bundle: float) -> None:
        """Refuse a request that Ray would wait on for ever."""
        if self.fits(**bundle) < workers:
            needs = " and ".join(f"{need:g} {name}" for name, need in bundle.items() if need)
            raise InputError(
                f"{purpose} needs {workers} × ({needs}), and this cluster can give at most "
                f"{self.fits(**bundle)}: it has {self.total('CPU'):g} CPU and {self.total('GPU'):g} GPU. "
                + cure
            )


@contextmanager
def session() -> Iterator[None]:
    """Ray starts only if something inside calls `connect`, and then stops on the way out."""
    global _connected
    try:
        yield
    finally:
        if _connected:
            import ray

            _connected = False
            ray.shutdown()
            logging.disable(logging.NOTSET)
            for name in _added_env:
                os.environ.pop(name, None)
            _added_env.clear()


_connected = False
_added_env: list[str] = []
_PRIVATE_TOKEN = secrets.token_hex(32)  # Ray caches its token, so a process keeps one


def connect(store: Location) -> Capacity:
    """Join the Ray cluster that is found, or start a private one. Later calls reuse the connection."""
    global _connected
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    import ray

    if not ray.is_initialized():
        _connected = True
        _init()
    whole = capacity()
    if store.is_local and sum(count for _, count in whole.groups) > 1:
        raise InputError(
            f"The store {store} is a folder on one machine, and this cluster has several nodes. "
            "Give them a store that all can reach: --store s3://BUCKET/PREFIX."
        )
    return whole


def _init() -> None:
    import ray
    from ray._private import node, ray_constants, services

    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    address = services.get_ray_address_from_environment(None, None)
    if address not in (None, "local"):
        say("Joining the Ray cluster")
        try:
            ray.init(**quiet)
        except ConnectionError:
            raise RayktError(
                f"No Ray cluster answers at {address}. Start it, or set RAY_ADDRESS=local for a private one."
            ) from None
    else:
        say("Starting a private Ray")
        # Without a token in the environment, Ray writes one into the user's home.
        private = _LOOPBACK | {"RAY_AUTH_TOKEN": _PRIVATE_TOKEN}
        _added_env.extend(private.keys() - os.environ.keys())
        os.environ.update(private | {name: os.environ[name] for name in private if name in os.environ})
        # Even with no dashboard, Ray starts an API server whose one task is usage statistics, and which
        # asks cloud metadata addresses where it runs. No public option leaves it out.
        with (
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            mock.patch.object(
                node.Node, "start_api_server", lambda self, **_: setattr(self, "_webui_url", "")
            ),
        ):
            ray.init(address="local", include_dashboard=False, **quiet)
    # Each Ray library resets its own logger's level on import. Their failures reach us as exceptions.
    logging.disable(logging.CRITICAL)


def capacity() -> Capacity:
    import ray
    from ray._private.state import state

    config = state.get_cluster_config()
    if config and config.node_group_configs:
        unlimited = 1000
        return Capacity(
            tuple(
                (dict(group.resources), unlimited if group.max_count < 0 else group.max_count)
                for group in config.node_group_configs
            )
        )
    return Capacity(tuple((node["Resources"], 1) for node in ray.nodes() if node["Alive"]))
