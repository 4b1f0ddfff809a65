import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from raykt import cluster
from raykt.config.train import TrainConfig
from raykt.predict import probabilities
from raykt.store import Location
from raykt.train import on_ray, place
from raykt.train.folds import divide
from tests.support.terms import make_frame, practice_of, saved_models, train_frame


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

    def put(share):
        sizes.append(len(share.train.correct))
        return runner.put(share)

    trained = train_frame(frame, ["dkt/rl"], runner=type(runner)(2, put, runner.run))
    assert max(sizes) > 1.5 * min(sizes)
    trains = frame["student_id"].isin(np.unique(frame["student_id"])[trained.split.roles(0)[0]])
    assert sum(sizes) == trains.sum()  # neither was handed the other's students
    assert len(trained.test.attempts) == (frame["split"] == "test").sum()
    assert roc_auc_score(trained.test.attempts["correct"], trained.test.p["dkt/rl"]) > 0.7
    # The second worker scored half of these students, and only the first one's weights were saved.
    again = probabilities(saved_models(trained)["dkt/rl"], practice_of(frame[frame["split"] == "test"]))
    np.testing.assert_allclose(again, trained.test.p["dkt/rl"], atol=1e-5)
