"""One run of all six models on a simulated term, and what users then do with it."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import raykt as api
from raykt.simulate import phrases
from tests.support.cli import raykt, raykt_json
from tests.support.terms import MODELS

SECRET = "hf_not_for_logs_7c1d"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    store, home = tmp_path_factory.mktemp("store"), tmp_path_factory.mktemp("home")
    raykt(
        "simulate", "--out", store / "input/T", "--students", 500, "--items", 60, "--skills", 4, "--turns", 4
    )
    models = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
    env = {
        "HOME": str(home),
        "HF_HOME": models,
        "RAYKT_STORE": str(store),
        "MPLCONFIGDIR": str(store / ".mpl"),
    }
    sets = ["--set", "train.split.folds=2", "--set", f"extract.engine_args={{api_key: {SECRET}}}"]
    result = raykt("pipeline", "--term", "T", "--json", *sets, env=env)
    return {"store": store, "home": home, "log": result.stderr} | json.loads(result.stdout)


@pytest.fixture
def attempts(job):
    return pd.read_csv(*job["store"].glob("input/T/attempts/*"))


@pytest.fixture
def dialogues(job):
    return pd.read_json(*job["store"].glob("input/T/dialogues/*"), lines=True)


@pytest.fixture
def predictions(job):
    return pd.read_parquet(f"{job['run']}/predictions.parquet")


def test_all_six_models_score_each_attempt_once(job, attempts, predictions):
    assert (job["status"], job["promoted"], job["synthetic"]) == ("published", True, True)
    assert list(predictions)[:7] == ["model", "student_id", "attempt_id", "step", "correct", "p", "alpha"]
    assert sorted(predictions["model"].unique()) == sorted(MODELS)
    for name, own in predictions.groupby("model"):
        assert sorted(own["attempt_id"]) == sorted(attempts["attempt_id"])
        assert (own["step"] == own.groupby("student_id").cumcount() + 1).all()
        assert (own["alpha"].notna() == name.endswith("rl")).all()
    assert job["headline"]["dkt/rl"]["auc"] > job["headline"]["dkt/baseline"]["auc"]
    mastery = pd.read_parquet(f"{job['run']}/mastery.parquet")
    assert len(mastery) == len(attempts.groupby(["student_id", "skill_id"]))
    assert {file.suffix for file in Path(job["run"], "models").rglob("*.*")} == {".json", ".safetensors"}


def test_no_dialogue_or_secret_is_written_or_logged_and_the_home_is_left_alone(job):
    written = [file for file in job["store"].rglob("*") if file.is_file() and "input" not in file.parts]
    everything = job["log"].encode() + b"".join(file.read_bytes() for file in written)
    for text in [SECRET, os.environ["AWS_SECRET_ACCESS_KEY"], *phrases.STUDENT[0], *phrases.OPENINGS]:
        assert text.encode() not in everything
    assert [file for file in job["home"].rglob("*") if file.is_file() and ".cache" not in file.parts] == []
    assert len(job["log"].splitlines()) < 25, job["log"]


@pytest.mark.parametrize("name", MODELS)
def test_the_python_api_gives_the_probabilities_that_evaluation_gave(
    job, attempts, dialogues, predictions, name
):
    shuffled = attempts.sample(frac=1, random_state=0)
    answered = api.load("T", job["store"], model=name).predict(shuffled, dialogues)
    pd.testing.assert_frame_equal(answered[list(attempts)], shuffled)
    evaluated = predictions[predictions["model"] == name].set_index("attempt_id")["p"]
    np.testing.assert_allclose(answered["p"], evaluated[answered["attempt_id"]], atol=1e-5)
    assert not answered[["new_student", "new_item", "new_skill"]].any(axis=None)


def test_predict_answers_questions_from_a_copy_of_the_run_and_starts_no_ray(
    job, attempts, predictions, tmp_path
):
    shutil.copytree(job["store"] / "terms", tmp_path / "store/terms")  # no inputs, and no cached scores
    student = attempts["student_id"].value_counts().index[0]
    history = attempts[attempts["student_id"] == student].astype({"correct": "Int64"})
    history.loc[history.index[-1], "correct"] = None
    strangers = pd.DataFrame(
        {"student_id": ["007", "=1+1"], "skill_id": ["skill-1", "NA"], "item_id": ["item-1", "x"]}
    )
    pd.concat([history, strangers]).to_csv(tmp_path / "asked.csv", index=False)
    asked = [
        "--term",
        "T",
        "--store",
        tmp_path / "store",
        "--attempts",
        tmp_path / "asked.csv",
        "--model",
        "sakt/rl",
    ]
    lines = next(job["store"].glob("input/T/dialogues/*")).read_text().splitlines(keepends=True)
    own = [line for line in lines if json.loads(line)["attempt_id"] in set(history["attempt_id"])]
    (tmp_path / "talk.jsonl").write_text("".join(own))
    before = sorted((tmp_path / "store").rglob("*"))

    result = raykt("predict", *asked, "--dialogues", tmp_path / "talk.jsonl", "--out", tmp_path / "out.csv")
    assert "Ray" not in result.stderr
    assert sorted((tmp_path / "store").rglob("*")) == before
    out = pd.read_csv(tmp_path / "out.csv", dtype={"student_id": str}, keep_default_na=False)
    evaluated = predictions[predictions["model"] == "sakt/rl"].set_index("attempt_id")["p"]
    np.testing.assert_allclose(out["p"][:-2], evaluated[history["attempt_id"]], atol=1e-3)
    assert out.iloc[-2:][
        ["student_id", "skill_id", "new_student", "new_item", "new_skill"]
    ].to_numpy().tolist() == [
        ["007", "skill-1", True, False, False],
        ["'=1+1", "NA", True, True, True],
    ]
    counts = raykt_json("predict", *asked, "--run", job["run_id"], "--out", tmp_path / "out.parquet")
    assert (counts["questions"], pd.read_parquet(tmp_path / "out.parquet")["student_id"].iloc[-1]) == (
        3,
        "=1+1",
    )


def test_asking_for_what_is_not_there_is_explained(job):
    with pytest.raises(api.InputError, match="no champion"):
        api.load("other", job["store"])
    with pytest.raises(api.InputError, match="has no run"):
        api.load("T", job["store"], run="../../x")
    with pytest.raises(api.InputError, match="It has dkt/baseline"):
        api.load("T", job["store"], model="lstm")
