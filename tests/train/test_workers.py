import os
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from raykt import cluster
from raykt.config.train import TrainConfig
from raykt.errors import StoreError
from raykt.mastery import mastery_table
from raykt.predict import fold_probabilities
from raykt.store import Location
from raykt.train import HERE, on_ray, place
from raykt.train.shards import divide
from tests.mastery.terms import run_models_of
from tests.support.terms import histories_of, make_frame, saved_models, train_frame


@given(st.lists(st.integers(1, 500), max_size=30), st.integers(1, 5))
def test_workers_get_every_student_once_and_in_order(lengths, workers):
    owned = [np.flatnonzero(own) for own in divide(np.ones(len(lengths), bool), np.array(lengths), workers)]
    assert list(np.concatenate(owned)) == list(range(len(lengths)))
    assert sum(len(own) > 0 for own in owned) == min(workers, len(lengths))


@pytest.mark.skipif(os.cpu_count() < 2, reason="two workers need two CPUs")
def test_two_ray_train_workers_learn_one_model_from_uneven_shares(ray_session, tmp_path):
    frame = make_frame(students=101)
    frame.loc[len(frame) // 4 :, "student_id"] = frame["student_id"].where(frame["split"] == "test", "t-long")
    placement = place(TrainConfig(workers=2), len(frame), cluster.connect(Location.of(tmp_path)))
    assert placement.uses_ray_train
    runner, sizes = on_ray(placement), []

    def run(label, trials):
        sizes.extend(len(shard.inputs("train").correct) for shard in trials[0].shards)
        runner.run(label, trials)

    trained = train_frame(frame, ["dkt/rl"], runner=replace(runner, run=run))
    assert max(sizes) > 1.5 * min(sizes)
    trains = frame["student_id"].isin(np.unique(frame["student_id"])[trained.split.sides(0)["train"]])
    assert sum(sizes) == trains.sum()  # neither was handed the other's students
    assert len(trained.test.attempts) == (frame["split"] == "test").sum()
    assert roc_auc_score(trained.test.attempts["correct"], trained.test.p["dkt/rl"]) > 0.7
    # The second worker scored half of these students, and only the first one's weights were saved.
    again = fold_probabilities(saved_models(trained)["dkt/rl"], histories_of(frame[frame["split"] == "test"]))
    np.testing.assert_allclose(again, trained.test.p["dkt/rl"], atol=1e-5)


def test_blocks_built_by_ray_tasks_give_what_one_process_gives(ray_session, tmp_path, monkeypatch):
    frame, work = make_frame(), Location.of(tmp_path)
    whole = train_frame(frame, ["dkt/rl"])
    model = saved_models(whole)["dkt/rl"]
    models = run_models_of(histories_of(frame), model)
    (expected,) = mastery_table(models, histories_of(frame))

    monkeypatch.setattr("raykt.features.histories.BLOCK_ROWS", 100)
    capacity = cluster.connect(work)
    assert not place(TrainConfig(), len(frame), capacity).uses_tasks
    map_tasks = on_ray(place(TrainConfig(), 10**6, capacity)).map_tasks
    assert os.getpid() not in map_tasks(os.getpid, [()] * 3)
    parted = train_frame(frame, ["dkt/rl"], work=work, runner=replace(HERE, map_tasks=map_tasks))
    for name, p in whole.test.p.items():
        np.testing.assert_allclose(parted.test.p[name], p, atol=1e-5)
    assert [file.name for file in work.files()] == [
        "dkt-rl.fold-0.setting0",
        "dkt-rl.served.setting0",
    ]  # the features are gone

    blocks = list(mastery_table(models, histories_of(frame), map_tasks=map_tasks))
    assert len(blocks) > 10
    assert pa.concat_tables(blocks).drop_columns("p").equals(expected.drop_columns("p"))
    np.testing.assert_allclose(pa.concat_tables(blocks)["p"], expected["p"], atol=1e-5)


def test_the_driver_holds_only_the_blocks_under_way_and_hears_a_tasks_refusal(ray_session, tmp_path):
    cpus, jobs = cluster.connect(Location.of(tmp_path)).fits(CPU=1), iter([(-each,) for each in range(99)])
    results = cluster.map_tasks(abs, jobs, {})
    assert [next(results) for _ in range(3)] == [0, 1, 2]
    assert 99 - len(list(jobs)) <= 3 + cpus

    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match=r"^Cannot use"):
        list(cluster.map_tasks(Location.write, [(Location.of(tmp_path / "file/sub/below"), b"")], {}))
