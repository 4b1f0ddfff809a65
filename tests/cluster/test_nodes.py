"""A head and two workers that share nothing but a network and SeaweedFS. Their GPUs are logical."""

import re
import time
from fnmatch import fnmatch
from types import SimpleNamespace

import httpx
import numpy as np
import pyarrow as pa
import pytest

from raykt.store import Location
from tests.cluster.started import Cluster, asked, assert_plain, simulated, turns
from tests.support.environment import ROOT

COMMAND = "raykt pipeline --term 2024F"
WORKER = "--num-cpus=1", "--num-gpus=1"
SCORING = r"_Scorer.*\.submit$"


@pytest.fixture(scope="module")
def term(deployment):
    return simulated(deployment["RAYKT_STORE"], students=201, attempts=2000, dialogues_per_attempt=0.5)


@pytest.fixture(scope="module")
def cluster(network, deployment, term):
    settings = {
        "RAYKT_EXTRACT__BATCH_DIALOGUES": "16",
        "RAYKT_TRAIN__MODEL__EPOCHS": "8",  # long enough to be caught at it
        "RAYKT_TRAIN__WORKERS": "2",
        "RAYKT_TRAIN__GPUS_PER_WORKER": "1",
    }
    with Cluster(network.machine(), deployment | settings, "--num-cpus=0") as cluster:
        for _ in range(2):
            cluster.add(network.machine(), *WORKER)
        cluster.wait_until_up()
        yield cluster


def outcome(job, store):
    """What the job left in the store, which is then cleared for the same command to run again."""
    store = Location.of(store)
    scores = pa.concat_tables(file.read_table() for file in (store / "cache" / "scores").files())
    left = SimpleNamespace(
        job=job,
        manifest=(job.run / "manifest.json").read_json(),
        predictions=(job.run / "predictions.parquet").read_table().sort_by("attempt_id"),
        scores=scores.sort_by("key"),
        keys=[file.uri.removeprefix(f"{store}/") for file in store.files()],
    )
    for folder in "terms", "cache":
        (store / folder).delete()
    return left


@pytest.fixture(scope="module")
def calm(cluster, deployment):
    return outcome(cluster.submit(COMMAND).finish(), deployment["RAYKT_STORE"])


@pytest.fixture(scope="module")
def stormy(calm, cluster, network, deployment):
    """One worker dies while it scores and the other while it trains. A new one comes for each."""
    _, first, second = cluster.machines
    job = cluster.submit(COMMAND)

    job.until(lambda: job.finished_tasks(SCORING)[first.ip], "the first worker scored")
    first.kill()
    cluster.add(network.machine(), *WORKER)

    job.until(lambda: job.finished_tasks("run_train_fn")[second.ip], "the second worker trained")
    time.sleep(0.5)
    second.kill()
    cluster.add(network.machine(), *WORKER)

    return outcome(job.finish(), deployment["RAYKT_STORE"])


def test_no_node_can_write_where_another_reads(cluster):
    head, worker, _ = cluster.machines
    log = head.disk / "touch.txt"

    assert head.start(["touch", head.home / "mine"], {}, log).wait() == 0
    assert worker.start(["test", "-e", worker.home / "mine"], {}, log).wait() == 1
    assert head.start(["touch", worker.disk / "yours"], {}, log).wait() == 1


def test_the_dashboard_wants_the_token(cluster):
    assert httpx.get(f"{cluster.url}/api/jobs/", trust_env=False).status_code == 401


def test_a_local_store_is_refused(cluster, deployment):
    job = cluster.submit(
        f"{COMMAND} --store here --attempts {deployment['RAYKT_STORE']}/input/2024F/attempts"
    )

    assert "this cluster has several nodes" in job.finish(exit_code=2).log.splitlines()[-1]
    assert_plain(job.log)
    assert not list(cluster.head.disk.rglob("manifest.json"))


def test_scoring_spreads_over_the_workers(calm, cluster):
    assert calm.job.finished_tasks(SCORING).keys() == {worker.ip for worker in cluster.machines[1:3]}


def test_features_and_mastery_are_built_on_the_workers(calm, cluster):
    assert calm.job.finished_tasks("^_call$").keys() == {worker.ip for worker in cluster.machines[1:3]}


def test_engines_then_training_workers_each_hold_one_workers_gpu(calm, cluster):
    """There are two GPUs, so training could start only because the engines gave theirs back."""
    ips = cluster.ips()
    for kind, each_node in ("_Scorer", 1), ("RayTrainWorker", 2):  # the fold's trial, and the served model's
        actors = calm.job.actors(kind)
        assert sorted(ips[actor["node_id"]] for actor in actors) == sorted(
            [each.ip for each in cluster.machines[1:3]] * each_node
        )
        assert [asked(actor) for actor in actors] == [{"CPU": 1, "GPU": 1}] * 2 * each_node
    assert "Training on CPUs: torch cannot use the GPUs" in calm.job.log


def test_the_role_may_write_all_that_a_run_writes(calm):
    allowed = re.findall(r'"(.*?)"', re.search(r"writable = \[.*\]", (ROOT / "infra/role.tf").read_text())[0])
    written = [key for key in calm.keys if not key.startswith("input/")]
    assert written and all(any(fnmatch(key, pattern) for pattern in allowed) for key in written)


def test_no_dialogue_is_lost_or_doubled_with_a_worker(calm, stormy, term):
    assert "Lost the node at" in stormy.job.log
    counts = stormy.manifest["dialogues"]
    assert (counts["scored"], counts["reused"], counts["failed"]) == (term["dialogues"], 0, 0)
    assert len(stormy.scores["key"].unique()) == len(stormy.scores)
    assert stormy.scores.equals(calm.scores)


def test_losing_a_worker_in_training_changes_no_result(calm, stormy):
    assert "starts again" in stormy.job.log and "starts again" not in calm.job.log
    assert stormy.predictions["attempt_id"].equals(calm.predictions["attempt_id"])
    np.testing.assert_allclose(stormy.predictions["p"], calm.predictions["p"], atol=1e-6)
    assert stormy.manifest["headline"]["dkt/rl"] == pytest.approx(calm.manifest["headline"]["dkt/rl"])


def test_one_worker_trials_spread_and_outlive_a_node_that_is_not_replaced(stormy, cluster, term):
    """The default: each trial in a CPU actor of its own. Two backbones on five folds make ten."""
    settings = (
        "workers=1",
        "model.epochs=3",
        "gpus_per_worker=0",
        "split.cross_validate_below_attempts=100000",
    )
    options = "--backbone dkt --backbone sakt --variant baseline"
    job = cluster.submit(f"{COMMAND} {options} " + " ".join(f"--set train.{each}" for each in settings))
    victim = cluster.machines[-1]

    job.until(lambda: job.finished_tasks(r"\.train$")[victim.ip], "the worker finished a trial")
    victim.kill()
    rows = (job.finish().run / "predictions.parquet").read_table(["model", "attempt_id"])

    assert job.finished_tasks(r"\.train$").keys() == {each.ip for each in cluster.machines[-2:]}
    assert len(rows) == len(rows.group_by(rows.column_names).aggregate([])) == 2 * term["attempts"]
    assert_plain(job.log)


def test_failures_leave_no_chatter_words_or_secrets(calm, stormy, cluster, deployment):
    assert_plain(calm.job.log)
    assert_plain(stormy.job.log)
    assert not cluster.files_holding(cluster.secrets + turns(deployment["RAYKT_STORE"]))
