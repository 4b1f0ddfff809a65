"""`raykt doctor`'s check of the engine, on a real Ray that has, on paper, one GPU."""

import os
from unittest import mock

import pytest

from raykt import cluster
from raykt.doctor import examine
from raykt.extract.check import score_sample_on_ray
from raykt.store import Location


@pytest.fixture(scope="module", autouse=True)
def _ray():
    with cluster.session():
        with mock.patch.dict(os.environ, RAY_OVERRIDE_RESOURCES='{"CPU": 2, "GPU": 1}'):
            cluster.connect(Location.of("."))
        yield


def test_the_sample_is_scored_on_one_actor_that_holds_the_gpu(term, judge):
    score_sample_on_ray(judge, term.config(gpus_per_actor=1))
    (loader,), (worker,) = judge.notes("loads"), judge.notes("workers")
    assert worker.split() == [loader, "0"]
    assert int(loader) != os.getpid()


def test_doctor_fails_with_the_reason_of_an_engine_that_cannot_start(term, tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text("{cut")
    *others, engine = examine(term.write(["hello"]).config(engine="encoder", model=str(folder)))
    assert all(finding.ok for finding in others)
    assert (engine.check, engine.ok) == ("engine", False)
    assert "cannot start" in engine.detail and "not a valid JSON" in engine.detail
    assert Location.of(term.store).files() == []
