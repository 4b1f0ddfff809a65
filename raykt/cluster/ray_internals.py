"""Every private name of Ray's that raykt uses.

Each protects users in a way that Ray's public API does not. Each has a test that fails when Ray changes it:
see `tests/cluster/test_ray_internals.py`.
"""

import pkgutil
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from raykt.console import say
from raykt.errors import RayktError

TESTED_RAY = "2.61"

_one_pool_at_a_time = threading.RLock()  # ending a pool kills every actor of its class in this job


@contextmanager
def no_metadata_requests() -> Iterator[None]:
    """Start Ray without its API server.

    With the dashboard off, that server's one task is usage statistics. It asks cloud metadata addresses where
    it runs, even when the statistics are turned off.
    """

    def leave_out(node: Any, **options: Any) -> None:
        node._webui_url = ""

    with _replaced("ray._private.node.Node.start_api_server", leave_out):
        yield


@contextmanager
def loopback_only() -> Iterator[None]:
    """Start Ray on 127.0.0.1. Ray reads its own switch for that on import, which may have come first."""
    with _replaced("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
        yield


@contextmanager
def apart_from_our_process_group() -> Iterator[None]:
    """Start Ray where a signal to our whole group, as `timeout` sends, does not reach it.

    A driver whose node has died exits at once, with no clean-up. Linux still ends Ray if we are killed.
    """
    name = "ray._private.services.ConsolePopen"
    with _replaced(name, partial(_find(name), process_group=0 if sys.platform == "linux" else None)):
        yield


def forget_auth_token() -> None:
    """Ray keeps the first token that a process reads, and would offer it to every later cluster."""
    _find("ray._raylet.AuthenticationTokenLoader").instance().reset_cache()


@contextmanager
def no_worker_messages() -> Iterator[None]:
    """Ray prints its nodes' notices whatever `log_to_driver` says, and they may quote a worker's error."""

    def say_only_lost_nodes(notice: dict[str, Any], ignore_prefix: bool) -> None:
        if lost := re.search(r"address: (\S+) .* has been marked dead", "".join(notice["lines"])):
            say(f"Lost the node at {lost[1]}")

    with _replaced("ray._private.worker.print_to_stdstream", say_only_lost_nodes):
        yield


@contextmanager
def run_fixed_pool(dataset: Any, actor_class: type) -> Iterator[Iterator[Any]]:
    """Run a dataset that ends in a fixed pool of actors, and yield its blocks.

    The cluster is asked for the pool's CPUs and GPUs and no more. They are free again when this ends, where
    Ray Data would leave that to the garbage collector.
    """
    import ray

    executor = dataset._create_executor()
    with _one_pool_at_a_time, _no_spare_actor():
        try:
            bundles = dataset._build_bundle_iterator(executor)
            yield (block for bundle in bundles for block in ray.get(bundle.block_refs))
        finally:
            executor.shutdown(force=True)
            if executor.is_alive():
                executor.join(timeout=30)  # its thread may be starting one more actor
            _kill_actors(actor_class)


@contextmanager
def _no_spare_actor() -> Iterator[None]:
    """Ray Data asks for room for one more actor than a busy pool has, even if the pool cannot grow."""
    name = "ray.data._internal.cluster_autoscaler.rate_based_cluster_autoscaler.build_request"
    build_request = _find(name)

    def request_what_is_in_use(**demand: Any) -> Any:
        return build_request(**demand | {"bundle_counts": {}, "over_utilized_shapes": []})

    with _replaced(name, request_what_is_in_use):
        yield


def _kill_actors(actor_class: type) -> None:
    """Even a forced shutdown misses the actors that the pool had already let go."""
    import ray

    driver = _find("ray._private.worker.global_worker")
    actors = _find("ray._private.state.actors")(job_id=driver.current_job_id)
    for actor_id, actor in actors.items():
        if actor_class.__name__ in actor["ActorClassName"] and actor["State"] != "DEAD":
            driver.core_worker.kill_actor(ray.ActorID.from_hex(actor_id), True)


def kuberay_autoscaler_config(name: str, namespace: str) -> dict[str, Any] | None:
    """The nodes that a RayCluster may add, as its autoscaler reads them; None if it has no autoscaler.

    Without it, a run could neither ask for GPUs that are scaled to zero nor refuse to ask for too many.
    """
    kuberay = "ray.autoscaler._private.kuberay"
    client = _find(f"{kuberay}.node_provider.KubernetesHttpApiClient")(namespace)
    manifest = client.get(f"rayclusters/{name}")
    if not manifest["spec"].get("enableInTreeAutoscaling"):
        return None
    return _find(f"{kuberay}.autoscaling_config._derive_autoscaling_config_from_ray_cr")(manifest)


@contextmanager
def _replaced(name: str, replacement: Any) -> Iterator[None]:
    owner_name, _, attribute = name.rpartition(".")
    owner, original = _find(owner_name), _find(name)
    setattr(owner, attribute, replacement)
    try:
        yield
    finally:
        setattr(owner, attribute, original)


def _find(name: str) -> Any:
    """The object with this dotted name. If Ray has moved it, the run stops: it would lack a protection."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        raise RayktError(
            f"This version of Ray has no {name}, which raykt needs. "
            f"Upgrade raykt, or install ray=={TESTED_RAY}.*."
        ) from None
