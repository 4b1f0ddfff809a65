"""What a cluster can give, now and by autoscaling."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from raykt.cluster import ray_internals
from raykt.console import say
from raykt.errors import InputError

GPU_GROUP_LABEL = "raykt/gpu"  # "true" on each group of GPU nodes in `cluster/`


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

    @property
    def nodes(self) -> int:
        return sum(count for _, count in self.groups)

    def without_gpu_nodes(self) -> "Capacity":
        return replace(self, groups=tuple(group for group in self.groups if not group[0].get("GPU")))

    def can_spare_gpu_nodes(self, workers: int, **bundle: float) -> bool:
        """Whether such work should stay off GPU nodes, where it would make the autoscaler keep or add one."""
        return self.autoscales and self.without_gpu_nodes().fits(**bundle) >= workers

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


def running() -> Capacity:
    """The nodes that are up now."""
    import ray

    return Capacity(tuple((node["Resources"], 1) for node in ray.nodes() if node["Alive"]))


def off_gpu_nodes() -> dict[str, str]:
    """A label selector. It names the nodes that may not work, so that new CPU nodes match.

    The label keeps the autoscaler from adding a GPU node. The ids cover running ones that lack the label.
    """
    import ray

    ids = ",".join(node["NodeID"] for node in ray.nodes() if node["Resources"].get("GPU"))
    return {GPU_GROUP_LABEL: "!true"} | ({"ray.io/node-id": f"!in({ids})"} if ids else {})


def local_gpus() -> int:
    """The GPUs that this process can use, counted without starting Ray."""
    import torch

    return torch.cuda.device_count()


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
    try:
        return ray_internals.kuberay_autoscaler_config(name, namespace)
    except OSError as error:
        say(f"Counting only the running nodes: the RayCluster cannot be read ({type(error).__name__})")
        return None
