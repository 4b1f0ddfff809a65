"""A long history's excerpt gives the answers that the whole of it does."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from raykt.config import load_config
from raykt.ingest import Frame, Inputs
from raykt.predict import Served, predict, probabilities
from raykt.predict.extend import extend
from raykt.predict.kept import Kept
from tests.support.terms import histories_of, make_frame, saved_models, train_frame

CONFIG = load_config()
MANIFEST = {"config": CONFIG.model_dump(mode="json"), "data": {"files": []}, "synthetic": False}


def long_history(seed):
    """One student's, with rare items and skills, shared times, and dialogues that end much later."""
    rng = np.random.default_rng(seed)
    frame = make_frame(40, seed=seed).drop(columns="split").assign(student_id="long")
    rare = rng.random(len(frame)) < 0.3
    number = rng.integers(60, size=len(frame))
    frame.loc[rare, "item_id"] = [f"r{each}" for each in number[rare]]
    frame.loc[rare, "skill_id"] = [f"x{each % 25}" + "~~k1" * (each % 2) for each in number[rare]]
    frame.loc[rare, "unit"] = [f"u{each % 9}" for each in number[rare]]
    frame["timestamp"] -= frame["timestamp"] % 100
    frame["talk_ends"] += (rng.random(len(frame)) < 0.1) * rng.integers(30_000, size=len(frame))
    frame.loc[rng.random(len(frame)) < 0.5, "aux_hints"] = np.nan
    return frame


@pytest.fixture(scope="module")
def models():
    return saved_models(train_frame(make_frame(60).drop(columns="split"), ["dkt/rl", "sakt/features"]))


@pytest.mark.parametrize("name", ["dkt/rl", "sakt/features"])
@pytest.mark.parametrize(("seed", "new", "timed"), [(1, 0, True), (2, 11, True), (3, 0, False), (4, 3, True)])
def test_the_quick_path_equals_the_plain_one(models, name, seed, new, timed):
    frame = long_history(seed).drop(columns=[] if timed else ["timestamp"])
    old, later = frame[: len(frame) - new], frame[len(frame) - new :].drop(columns=["talk", "talk_ends"])
    questions = frame.sample(12, random_state=seed)[["student_id", "item_id"]].assign(correct=np.nan)
    if timed:
        later["timestamp"] += 1000
        questions["timestamp"] = np.where(np.arange(12) % 2, frame["timestamp"].max() + 5000, np.nan)
    given = pd.concat([later, questions.assign(attempt_id=[f"q{number:02d}" for number in range(12)])])
    model, kept = replace(models[name], data_end=None), histories_of(old)
    plain = Served("run", model, Kept(kept), MANIFEST)
    quick = plain.for_many_calls()

    inputs = Inputs([Frame.from_pandas(given, "attempts")], [])
    expected, read = predict(plain, inputs, CONFIG)
    assert len(quick.shortcut.excerpt(read.table).histories.attempts) < len(old) / 2
    for _ in range(2):
        np.testing.assert_allclose(predict(quick, inputs, CONFIG)[0]["p"], expected["p"], atol=1e-6)
    extended = extend(model, kept, histories_of(given))
    every_window = probabilities(model, extended.histories)[extended.given_rows]
    np.testing.assert_allclose(expected["p"], every_window[read.given_row], atol=1e-6)
