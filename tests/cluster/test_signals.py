"""SIGTERM ends the command quietly, and it cleans up, with a private Ray or a joined one."""

import os
import signal
from contextlib import ExitStack

import psutil
import pytest

from raykt.store import Location, Term, read_nights
from tests.cluster.machines import Machine, short_folder, wait_for
from tests.cluster.started import Cluster, simulated
from tests.support.pausing import Paused

SETTINGS = "--backbone=dkt", "--variant=baseline", "--set=train.model.epochs=1"


@pytest.fixture
def store(tmp_path):
    simulated(tmp_path, students=60, attempts=600, dialogues_per_attempt=0)
    return Location.of(tmp_path)


def paused_at(moment, store):
    return Paused(moment, "pipeline", "--store", store, "--term=2024F", *SETTINGS)


def assert_ends_quietly(job, store, send=os.kill):
    said = job.log
    send(job.process.pid, signal.SIGTERM)

    assert job.finish() == (128 + signal.SIGTERM, "")
    assert job.log == said
    wait_for(lambda: not job.processes(), "its processes to end", 10)
    assert (store / "terms/2024F/runs").files() == []
    assert "by a signal" in read_nights(Term(store, "2024F"))[-1].reason


def test_while_a_private_ray_starts(store):
    with paused_at("Starting a private Ray", store) as job:
        job.resume()
        command = psutil.Process(job.process.pid)
        wait_for(lambda: "raylet" in [each.name() for each in command.children()], "Ray's node")
        assert_ends_quietly(job, store)


def test_in_training_when_the_whole_group_is_signalled(store):
    """As `timeout` and `ray job stop` do it."""
    with paused_at("Training: ", store) as job:
        assert_ends_quietly(job, store, os.killpg)


def test_a_private_ray_ends_with_a_command_that_is_killed_outright(store):
    with paused_at("Stage: train", store) as job:
        assert len(job.processes()) > 3
        os.killpg(job.process.pid, signal.SIGKILL)
        wait_for(lambda: not job.processes(), "its processes to end", 60)


def test_on_a_joined_cluster_while_the_runs_files_are_written(store, monkeypatch):
    with ExitStack() as stack:
        joined = stack.enter_context(Cluster(Machine(short_folder(stack) / "m"), {}, "--num-cpus=1"))
        for name, value in (joined.auth | {"RAY_ADDRESS": joined.address}).items():
            monkeypatch.setenv(name, value)
        with paused_at("manifest.json", store) as job:
            assert "Joining the Ray cluster" in job.log and (store / "terms/2024F/runs").files()
            assert_ends_quietly(job, store)

        assert [node["state"] for node in joined.list("nodes")] == ["ALIVE"]
        wait_for(lambda: not joined.list("placement_groups", state="CREATED"), "its CPU to be free", 30)
