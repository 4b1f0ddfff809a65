"""Ray's own autoscaler, from a head with no CPUs. The nodes that it adds are processes in one namespace."""

import json

from tests.cluster.machines import wait_for
from tests.cluster.started import Cluster, asked, assert_plain, simulated


def test_a_job_scales_from_zero_to_the_gpus_that_it_uses_and_lets_them_go(network, deployment):
    from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID

    def kind(most, **resources):
        small = {"object_store_memory": 100_000_000}
        return {"resources": resources | small, "node_config": {}, "min_workers": 0, "max_workers": most}

    head = network.machine()
    config = {
        "cluster_name": "raykt",
        "provider": {
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
            "launch_multiple": True,
            "head_node_id": FAKE_HEAD_NODE_ID,
        },
        "max_workers": 3,
        "idle_timeout_minutes": 0.2,
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": kind(0, CPU=0),
            "cpu": kind(1, CPU=1),
            # Neither the one engine, nor CPU work that has to wait, may start the second.
            "gpu": kind(2, CPU=4, GPU=1) | {"labels": {"raykt/gpu": "true"}},
        },
    }
    stages = "initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray"
    config |= {f"{stage}_commands": [] for stage in stages} | {
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
    }
    (head.disk / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    env = deployment | {"RAY_FAKE_CLUSTER": "1", "RAY_enable_autoscaler_v2": "1"}
    env |= dict.fromkeys(["RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"], FAKE_HEAD_NODE_ID)
    env |= {"AUTOSCALER_UPDATE_INTERVAL_S": "1", "RAY_DATA_MIN_GAP_BETWEEN_AUTOSCALING_REQUESTS": "1"}
    simulated(deployment["RAYKT_STORE"], students=60, attempts=300, dialogues_per_attempt=0.1)
    # The autoscaler's nodes look for the head on Ray's usual port.
    options = "--num-cpus=0", "--port=6379", "--autoscaling-config=~/ray_bootstrap_config.yaml"

    with Cluster(head, env, *options) as cluster:
        job = cluster.submit("raykt pipeline --term 2024F --variant baseline --variant rl").finish()
        gpus = {node["node_id"]: node["resources_total"].get("GPU", 0) for node in cluster.list("nodes")}
        (engine,), trials = job.actors("_Scorer"), job.actors("ImplicitFunc")

        assert_plain(job.log)
        assert sum(gpus.values()) == 1  # of every node that was ever started
        assert (asked(engine), gpus[engine["node_id"]]) == ({"CPU": 1, "GPU": 1}, 1)
        assert [(asked(trial), gpus[trial["node_id"]]) for trial in trials] == [({"CPU": 1}, 0)]
        wait_for(lambda: cluster.list("nodes", node_id=engine["node_id"], state="DEAD"), "the GPUs to go", 60)
