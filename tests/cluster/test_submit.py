"""The whole job through `ray job submit`, on a node with one CPU: real vLLM, and a real S3 server."""

import json
from collections import Counter
from contextlib import ExitStack

import pytest

from raykt.store import Location
from tests.cluster.machines import Machine, short_folder
from tests.cluster.started import Cluster, assert_plain, simulated, turns

pytestmark = pytest.mark.vllm

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = [
    f"{backbone}/{variant}" for backbone in ("dkt", "sakt") for variant in ("baseline", "features", "rl")
]


@pytest.fixture(scope="module")
def cluster(s3):
    env = {
        "RAYKT_STORE": s3.new_prefix(),
        "RAYKT_EXTRACT__ENGINE": "vllm",
        "RAYKT_EXTRACT__MODEL": MODEL,
        "RAYKT_EXTRACT__ENGINE_ARGS": json.dumps({"dtype": "float32"}),
        "RAYKT_TRAIN__SPLIT__CROSS_VALIDATE_BELOW_ATTEMPTS": "0",
    }
    with ExitStack() as stack:
        yield stack.enter_context(Cluster(Machine(short_folder(stack) / "m"), env, "--num-cpus=1"))


@pytest.fixture(scope="module")
def term(cluster):
    return simulated(
        cluster.env["RAYKT_STORE"], students=30, attempts=120, dialogues_per_attempt=0.1, turns=2
    )


@pytest.fixture(scope="module")
def job(cluster, term):
    return cluster.submit("raykt pipeline --term 2024F").finish()


def test_vllm_scores_every_dialogue(job, term, cluster):
    counts = (job.run / "manifest.json").read_json()["dialogues"]
    (file,) = Location.of(f"{cluster.env['RAYKT_STORE']}/cache/scores").files()[:1]

    assert (counts["engine"], counts["model"]) == ("vllm", MODEL)
    assert (counts["scored"], counts["failed"]) == (term["dialogues"], 0)
    assert 0 < counts["computed_tokens"] < counts["prompt_tokens"]
    assert len(file.read_table()["score_mastery"].unique()) > 1


def test_six_models_each_score_the_same_attempts_once(job):
    rows = (job.run / "predictions.parquet").read_table().to_pylist()
    attempts = {row["attempt_id"] for row in rows}

    assert attempts and all(0 < row["p"] < 1 for row in rows)
    assert Counter((row["model"], row["attempt_id"]) for row in rows) == {
        (model, attempt): 1 for model in MODELS for attempt in attempts
    }
    assert (job.run / "report.html").exists()


def test_the_log_is_plain_lines_and_a_summary(job):
    assert_plain(job.log)
    assert all(
        f"\n{line}" in job.log for line in ["Stage: extract", "Stage: train", "Published run", *MODELS]
    )


def test_rays_folder_holds_no_dialogue_or_secret(job, cluster):
    assert not cluster.files_holding(cluster.secrets + turns(cluster.env["RAYKT_STORE"]))


@pytest.mark.parametrize("setting", ["train.workers=2", "extract.gpus_per_actor=1"])
def test_a_request_that_can_never_be_met_is_refused(cluster, term, setting):
    # With a shorter limit, the scores in the cache are another judge's.
    job = cluster.submit(f"raykt pipeline --term 2024F --set extract.max_dialogue_bytes=999 --set {setting}")
    last = job.finish(exit_code=2).log.splitlines()[-1]

    assert "it has 1 CPU and 0 GPU" in last and setting.partition("=")[0] in last
