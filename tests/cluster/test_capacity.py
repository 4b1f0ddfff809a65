"""What a run takes a cluster to offer, and asks of it, before any worker has started."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raykt import cluster
from raykt.cluster import Capacity
from raykt.cluster.ray_internals import kuberay_autoscaler_config
from raykt.cluster.resources import GPU_GROUP_LABEL
from raykt.config import Config
from raykt.config.train import TrainConfig
from raykt.errors import InputError
from raykt.extract.pool import pool_size
from raykt.train.placement import GPU_FROM_ATTEMPTS, Placement, place
from tests.cluster.manifests import load
from tests.extract.support import make_judge

BARE_HEAD = Capacity((({"memory": 1e9}, 1),))


@pytest.fixture
def kubernetes(monkeypatch):
    """A head pod with no workers. Returns the objects that its API server holds."""
    from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient

    manifest = load("cluster/kuberay/base/raycluster.yaml")
    manifest["metadata"]["namespace"] = "team"
    objects = {("team", "rayclusters/raykt"): manifest}

    def get(client, path):
        if (client._namespace, path) not in objects:
            raise PermissionError
        return objects[client._namespace, path]

    monkeypatch.setattr(KubernetesHttpApiClient, "get", get)
    monkeypatch.setattr(cluster.resources, "running", lambda: BARE_HEAD)
    monkeypatch.setattr(cluster.resources, "_launcher_config", lambda: None)
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:6379")  # read, and never called
    monkeypatch.setenv("RAY_CLUSTER_NAME", "raykt")
    monkeypatch.setenv("RAY_CLUSTER_NAMESPACE", "team")
    return objects


def test_kuberay_groups_count_while_scaled_to_zero(kubernetes):
    capacity = cluster.capacity()

    assert capacity.fits(CPU=1, GPU=1) == 16
    assert place(TrainConfig(), 1000, capacity) == Placement(1, 0, 24, avoids_gpu_nodes=True, uses_tasks=True)
    assert place(TrainConfig(workers=2), GPU_FROM_ATTEMPTS, capacity) == Placement(2, 1, 8, uses_tasks=True)


def test_kuberay_groups_do_not_count_without_an_autoscaler(kubernetes):
    kubernetes["team", "rayclusters/raykt"]["spec"]["enableInTreeAutoscaling"] = False
    assert cluster.capacity() == BARE_HEAD


def test_kuberay_groups_do_not_count_for_a_private_ray(kubernetes, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "local")
    assert cluster.capacity() == BARE_HEAD


def test_an_unreadable_raycluster_is_mentioned(kubernetes, capsys):
    kubernetes.clear()
    assert cluster.capacity() == BARE_HEAD
    assert "Counting only the running nodes" in capsys.readouterr().err


def test_launcher_groups_count_up_to_the_clusters_limit():
    config = load("cluster/launcher.yaml")
    assert Capacity.of_autoscaler(config).total("GPU") == 16
    assert Capacity.of_autoscaler(config | {"max_workers": 1}).total("GPU") == 8


def test_the_autoscalers_know_the_gpu_groups_by_our_label(kubernetes):
    for config in kuberay_autoscaler_config("raykt", "team"), load("cluster/launcher.yaml"):
        groups = config["available_node_types"]
        labelled = [name for name in groups if groups[name].get("labels", {}).get(GPU_GROUP_LABEL) == "true"]
        assert labelled == [name for name in groups if groups[name]["resources"].get("GPU")] == ["a100"]


def test_a_pool_that_needs_no_gpu_is_sized_to_the_cpu_nodes(kubernetes, monkeypatch):
    monkeypatch.setattr(cluster, "connect", lambda store: cluster.capacity())
    sizes = [pool_size(make_judge(), Config(extract={"gpus_per_actor": gpus}), 10**9) for gpus in (0, 1)]
    assert sizes == [24, 16]


def test_a_fixed_cluster_trains_on_its_gpu_nodes_cpus_too():
    capacity = Capacity((({"CPU": 2}, 1), ({"CPU": 8, "GPU": 1}, 1)))
    assert place(TrainConfig(), 1000, capacity) == Placement(1, 0, 10, uses_tasks=True)


nodes = st.fixed_dictionaries({"CPU": st.integers(0, 4), "GPU": st.integers(0, 2)})


@given(
    st.lists(st.tuples(nodes, st.integers(0, 3)), max_size=3),
    st.booleans(),
    st.integers(1, 6),
    st.sampled_from([0, 0.5, 1]),
)
def test_training_is_refused_or_has_room_for_every_trial_at_once(groups, autoscales, workers, gpus):
    capacity, config = Capacity(tuple(groups), autoscales), TrainConfig(workers=workers, gpus_per_worker=gpus)
    room = sum(count * min(node["CPU"], node["GPU"] // gpus if gpus else 99) for node, count in groups)
    if room < workers:
        with pytest.raises(InputError, match=r"train\.workers"):
            place(config, 1000, capacity)
    else:
        assert workers <= place(config, 1000, capacity).trials_at_once * workers <= room
