"""A call from Python leaves its process as it was, whether it starts Ray or finds it started."""

import logging
import os
import signal

import psutil
import pytest

from raykt import cluster
from raykt.cluster import private_ray
from raykt.store import Location
from tests.extract.support import FaultyJudge, TermFiles, counts, make_judge, numbered


def process_settings():
    loggers = logging.getLogger(), logging.getLogger("ray")
    return {
        "environment": dict(os.environ),
        "logging disabled": logging.root.manager.disable,
        "loggers": [(each.level, [(h, h.formatter) for h in each.handlers]) for each in loggers],
        "signals": {number: signal.getsignal(number) for number in signal.valid_signals()},
    }


def score_on_ray(folder):
    """The step by which `Model.predict` reaches Ray. Returns the settings while Ray is up."""
    term = TermFiles(folder / "input", str(folder / "store")).write(numbered(20))
    with cluster.session():
        assert counts(term.extract(make_judge(FaultyJudge, revision=str(folder)), where="ray")) == (20, 0, 0)
        return process_settings()


def test_we_look_for_a_cluster_where_ray_does(monkeypatch, tmp_path):
    from ray._private.utils import write_ray_address

    monkeypatch.delenv("RAY_ADDRESS")
    for variable in "TMPDIR", "RAY_TMPDIR":
        monkeypatch.setenv(variable, str(tmp_path / variable))
        (tmp_path / variable / "ray").mkdir(parents=True)
        assert cluster.is_private()
        write_ray_address("127.0.0.1:1")
        assert not cluster.is_private()


def test_starting_ray_changes_no_setting_and_leaves_no_process_or_token(tmp_path, monkeypatch):
    import ray

    for name in "RAY_USAGE_STATS_ENABLED", "HF_HUB_DISABLE_TELEMETRY", "VLLM_NO_USAGE_STATS", "VLLM_HOST_IP":
        monkeypatch.delenv(name)
    before, earlier = process_settings(), psutil.Process().children(recursive=True)
    with cluster.session():
        assert score_on_ray(tmp_path) == before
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


def test_the_hosts_own_ray_is_used_and_left_running(tmp_path):
    import ray
    import ray.data

    with cluster.signal_handlers_kept(), private_ray.nothing_left_behind(ray.shutdown):
        with private_ray.kept_to_this_machine():
            ray.init(address="local", num_cpus=1, include_dashboard=False)
        before, context = process_settings(), ray.data.DataContext.get_current().copy()
        score_on_ray(tmp_path)

        assert process_settings() == before
        assert ray.data.DataContext.get_current().target_max_block_size == context.target_max_block_size
        assert ray.get(ray.remote(num_cpus=1)(lambda: "free").remote(), timeout=60) == "free"


def test_sigterm_while_ray_starts_reaches_the_hosts_handler(tmp_path, monkeypatch):
    from ray._private.node import Node

    def handler(number, frame):
        raise InterruptedError

    monkeypatch.setattr(Node, "start_ray_processes", lambda node: signal.raise_signal(signal.SIGTERM))
    with cluster.signal_handlers_kept():
        signal.signal(signal.SIGTERM, handler)
        with pytest.raises(InterruptedError), cluster.session():
            cluster.connect(Location.of(tmp_path))
