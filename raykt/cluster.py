"""Joining a Ray cluster or starting a private one, and what that cluster can give."""

import logging
import os
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest import mock

import yaml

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
    autoscales: bool = False

    @classmethod
    def of_autoscaler(cls, config: dict[str, Any]) -> "Capacity":
        """From a cluster launcher's file, or what Ray makes of a RayCluster."""
        most = config.get("max_workers", sys.maxsize)
        groups = []
        for name, kind in config["available_node_types"].items():
            is_head = name == config["head_node_type"]
            workers = min(kind.get("max_workers", 0 if is_head else most), most)
            groups.append((kind.get("resources", {}), workers + is_head))
        return cls(tuple(groups), autoscales=True)

    def without_gpu_nodes(self) -> "Capacity":
        return replace(self, groups=tuple(group for group in self.groups if not group[0].get("GPU")))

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
    with _undo:
        yield


_undo = ExitStack()  # all that `connect` did to this process
_PRIVATE_TOKEN = secrets.token_hex(32)  # Ray caches its token, so a process keeps one


def connect(store: Location) -> Capacity:
    """Join the Ray cluster that is found, or start a private one. Later calls reuse the connection."""
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    import ray

    if not ray.is_initialized():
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
    from ray._private import node, ray_constants, services, worker

    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    address = services.get_ray_address_from_environment(None, None)  # type: ignore[arg-type]
    private = address in (None, "local")
    # Without a token in the environment, a private Ray writes one into the user's home.
    added = _LOOPBACK | {"RAY_AUTH_TOKEN": _PRIVATE_TOKEN} if private else {}
    for name in added.keys() - os.environ.keys():
        os.environ[name] = added[name]
        _undo.callback(os.environ.pop, name, None)
    _undo.callback(logging.disable, logging.NOTSET)
    _undo.enter_context(mock.patch.object(worker, "print_to_stdstream", _notice))
    _undo.callback(ray.shutdown)
    if not private:
        say("Joining the Ray cluster")
        try:
            ray.init(**quiet)
        except ConnectionError:
            raise RayktError(
                f"No Ray cluster answers at {address}. Start it, or set RAY_ADDRESS=local for a private one."
            ) from None
    else:
        say("Starting a private Ray")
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


def _notice(message: dict[str, Any], ignore_prefix: bool) -> None:
    """Ray prints its nodes' notices whatever `log_to_driver` says, and they may quote a worker's error."""
    if lost := re.search(r"address: (\S+) .* has been marked dead", "".join(message["lines"])):
        say(f"Lost the node at {lost[1]}")


def running() -> Capacity:
    """The nodes that are up now."""
    import ray

    return Capacity(tuple((node["Resources"], 1) for node in ray.nodes() if node["Alive"]))


def capacity() -> Capacity:
    # Ray's autoscalers do not tell the cluster what they may add, so this reads what they read.
    config = _launcher_config() or _kuberay_config()
    options = [Capacity.of_autoscaler(config), running()] if config else [running()]
    return max(options, key=lambda each: each.total("CPU"))  # a list of one's own hosts states no resources


def _launcher_config() -> dict[str, Any] | None:
    """The file that this cluster's autoscaler was started with. A job's driver runs beside it."""
    import psutil
    import ray

    address = ray.get_runtime_context().gcs_address
    for process in psutil.process_iter(["cmdline"]):
        flags = dict(word.split("=", 1) for word in process.info["cmdline"] or () if "=" in word)
        if flags.get("--gcs-address") == address and (file := flags.get("--autoscaling-config")):
            with suppress(OSError):
                return yaml.safe_load(Path(file).expanduser().read_bytes())
    return None


def _kuberay_config() -> dict[str, Any] | None:
    """KubeRay names the cluster in each pod, and lets the head read it if it autoscales."""
    name, namespace = os.environ.get("RAY_CLUSTER_NAME"), os.environ.get("RAY_CLUSTER_NAMESPACE")
    if not (name and namespace) or os.environ.get("RAY_ADDRESS") == "local":
        return None
    from ray.autoscaler._private.kuberay import autoscaling_config, node_provider

    try:
        manifest = node_provider.KubernetesHttpApiClient(namespace).get(f"rayclusters/{name}")
    except OSError as error:
        say(f"Counting only the running nodes: the RayCluster cannot be read ({type(error).__name__})")
        return None
    if not manifest["spec"].get("enableInTreeAutoscaling"):
        return None
    return autoscaling_config._derive_autoscaling_config_from_ray_cr(manifest)
