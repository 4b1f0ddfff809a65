"""The actor pool on a real Ray, which has two CPUs and, on paper, one GPU."""

import os
from unittest import mock

import pytest

from raykt import cluster
from raykt.errors import InputError, RayktError
from raykt.extract import check_engine
from raykt.extract.pool import pool_size
from raykt.store import Location
from tests.extract.support import counts, expected, numbered


@pytest.fixture(scope="module", autouse=True)
def _ray():
    with cluster.session():
        with mock.patch.dict(os.environ, RAY_OVERRIDE_RESOURCES='{"CPU": 2, "GPU": 1}'):
            cluster.connect(Location.of("."))
        yield


def assert_all_is_free():
    import ray

    ray.get(ray.remote(num_cpus=2, num_gpus=1)(lambda: None).remote(), timeout=30)


def test_one_file_spreads_over_actors_that_hold_every_cpu(term, judge):
    words = [f"slow {n}" for n in range(160)]
    result = term.write(words).extract(judge, where="ray")
    assert result.scores["mastery"].to_pylist() == expected(words)
    assert sorted(judge.notes("seen")) == sorted(words)
    assert len(set(judge.notes("workers"))) == 2
    assert_all_is_free()


def test_dead_actors_are_replaced_and_a_deadly_dialogue_fails_alone(term, judge):
    words = [*numbered(20), "break once", *numbered(40, 20), "die", *numbered(2, 60)]
    result = term.write(words).extract(judge, where="ray", max_failed_share=0.02, retries=2, gpus_per_actor=1)
    assert counts(result) == (63, 0, 1)
    assert result.scores["mastery"].to_pylist() == expected([each for each in words if each != "die"])
    assert {line.split()[1] for line in judge.notes("workers")} == {"0"}  # each was given the GPU
    assert_all_is_free()


@pytest.mark.parametrize(("model", "message"), [("unloadable", "no such weights"), ("too big", "keep dying")])
def test_an_engine_that_cannot_start_ends_the_run_with_no_storm(term, judge, model, message):
    with pytest.raises(RayktError, match=message) as caught:
        term.write(numbered(40)).extract(judge.model_copy(update={"model": model}), where="ray")
    assert "Traceback" not in str(caught.value)
    assert len(judge.notes("loads")) <= 2
    assert_all_is_free()


def test_the_pool_scales_with_the_work_and_refuses_what_cannot_run(term, judge):
    assert [pool_size(judge, term.config(), count) for count in (1, 51, 10**6)] == [1, 2, 2]
    assert pool_size(judge, term.config(max_actors=1), 10**6) == 1
    with pytest.raises(InputError, match="2 GPU"):
        pool_size(judge, term.config(gpus_per_actor=2), 1)


def test_the_check_counts_actors_and_auto_picks_vllm_for_a_gpu(term, tmp_path):
    assert check_engine(term.config(engine="encoder")).endswith("all-MiniLM-L6-v2 on up to 2 actors.")
    with pytest.raises(InputError, match="vLLM is not installed"):
        check_engine(term.config(model=str(tmp_path)))
