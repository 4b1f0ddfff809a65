"""A call from Python leaves its process as it was, whether it starts Ray or finds it started."""

import logging
import os
import signal

import numpy as np
import pandas as pd
import psutil
import pytest

import raykt
from raykt import cluster
from raykt.cluster import private_ray
from raykt.store import Location
from tests.cluster.started import simulated
from tests.support.cli import raykt_json


def process_settings():
    loggers = logging.getLogger(), logging.getLogger("ray")
    return {
        "environment": dict(os.environ),
        "logging disabled": logging.root.manager.disable,
        "loggers": [(each.level, [(h, h.formatter) for h in each.handlers]) for each in loggers],
        "signals": {number: signal.getsignal(number) for number in signal.valid_signals()},
    }


@pytest.fixture(scope="module")
def predict(tmp_path_factory):
    """`Model.predict` on dialogues that are not in the cache. An engine that asks for a GPU runs on Ray."""
    store = Location.of(tmp_path_factory.mktemp("store"))
    simulated(store.uri, students=60, attempts=300, dialogues_per_attempt=0.1)
    model = "--backbone=dkt", "--variant=features", "--set=train.model.epochs=1"
    one_split = "--set=train.split.cross_validate_below_attempts=0"
    run = Location.of(raykt_json("pipeline", "--store", store, "--term=2024F", *model, one_split)["run"])
    (store / "cache/scores").delete()
    attempts = pd.read_csv((store / "input/2024F/attempts").files()[0].uri)
    dialogues = pd.read_json((store / "input/2024F/dialogues").files()[0].uri, lines=True)
    evaluated = (run / "predictions.parquet").read_table().to_pandas().set_index("attempt_id")["p"]

    def predict():
        loaded = raykt.load("2024F", store.uri, run=run.name, settings={"extract.gpus_per_actor": 1})
        answered = loaded.predict(attempts, dialogues).set_index("attempt_id")["p"]
        np.testing.assert_allclose(answered[evaluated.index], evaluated, atol=1e-4)

    return predict


def test_we_look_for_a_cluster_where_ray_does(monkeypatch, tmp_path):
    from ray._private.utils import write_ray_address

    monkeypatch.delenv("RAY_ADDRESS")
    for variable in "TMPDIR", "RAY_TMPDIR":
        monkeypatch.setenv(variable, str(tmp_path / variable))
        (tmp_path / variable / "ray").mkdir(parents=True)
        assert cluster.is_private()
        write_ray_address("127.0.0.1:1")
        assert not cluster.is_private()


def test_starting_ray_changes_no_setting_and_leaves_no_process_or_token(predict, monkeypatch):
    import ray

    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 1, "GPU": 1}')
    for name in "RAY_USAGE_STATS_ENABLED", "HF_HUB_DISABLE_TELEMETRY", "VLLM_NO_USAGE_STATS", "VLLM_HOST_IP":
        monkeypatch.delenv(name)
    before, earlier = process_settings(), psutil.Process().children(recursive=True)
    with cluster.session():
        predict()
        assert process_settings() == before
        assert ray.is_initialized()  # the outer session still needs it
        started = [each for each in psutil.Process().children(recursive=True) if each not in earlier]

    assert process_settings() == before
    assert started and not ray.is_initialized()
    alive = psutil.wait_procs(started, timeout=10)[1]
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    monkeypatch.setenv("RAY_AUTH_TOKEN", "the-hosts-own")
    tokens = ray._raylet.AuthenticationTokenLoader.instance()
    assert tokens.get_raw_token() == "the-hosts-own"
    tokens.reset_cache()


def test_the_hosts_own_ray_is_used_and_left_running(predict):
    import ray
    import ray.data

    with cluster.signal_handlers_kept(), private_ray.nothing_left_behind(ray.shutdown):
        with private_ray.kept_to_this_machine():
            ray.init(address="local", num_cpus=1, num_gpus=1, include_dashboard=False)
        before, context = process_settings(), ray.data.DataContext.get_current().copy()
        predict()

        assert process_settings() == before
        assert ray.data.DataContext.get_current().target_max_block_size == context.target_max_block_size
        assert ray.get(ray.remote(num_gpus=1)(lambda: "free").remote(), timeout=60) == "free"


def test_sigterm_while_ray_starts_reaches_the_hosts_handler(tmp_path, monkeypatch):
    from ray._private.node import Node

    def handler(number, frame):
        raise InterruptedError

    monkeypatch.setattr(Node, "start_ray_processes", lambda node: signal.raise_signal(signal.SIGTERM))
    with cluster.signal_handlers_kept():
        signal.signal(signal.SIGTERM, handler)
        with pytest.raises(InterruptedError), cluster.session():
            cluster.connect(Location.of(tmp_path))
