"""Nights as they are used: the champion on new attempts, backtests, and a term that follows another."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.metrics import log_loss, roc_auc_score

import raykt
from tests.support.quizzes import quiz_term, week_of
from tests.support.terms import QUICK

TERM = quiz_term().assign(group_school=lambda frame: np.where(frame["student_id"] < "s12", "small", "large"))
MODEL = [
    "--backbone=dkt",
    "--variant=baseline",
    *(f"--set={each}" for each in [*QUICK, "train.split.folds=2"]),
]


@pytest.fixture
def run(command, without_ray, tmp_path):
    def run(verb, term, frame, *options, expect=0):
        if frame is not None:
            folder = tmp_path / "input" / term / "attempts"
            folder.mkdir(parents=True, exist_ok=True)
            frame.to_csv(folder / "export.csv", index=False)
        answer, said = command(
            verb, "--store", tmp_path, "--term", term, *MODEL, *options, "--json", expect=expect
        )
        return said if expect else answer

    return run


def manifest(answer):
    return json.loads(Path(answer["run"], "manifest.json").read_text())


@pytest.mark.parametrize("timed", [True, False])
def test_live_is_what_predict_gives_for_the_attempts_after_the_champions_data(run, tmp_path, timed):
    is_new, frame = week_of(TERM) == 4, TERM if timed else TERM.drop(columns="timestamp")
    first = run("pipeline", "F", frame[~is_new])
    assert first["live"] is None
    assert bool(manifest(first)["backtest"]) == timed
    p = raykt.load("F", tmp_path).predict(frame)["p"]
    stored = pd.read_parquet(Path(first["run"], "predictions.parquet")).set_index("attempt_id")["p"]
    np.testing.assert_allclose(p[~is_new], stored[frame.loc[~is_new, "attempt_id"]], atol=1e-5)

    second = run("pipeline", "F", frame)
    correct, p = frame.loc[is_new, "correct"], p[is_new]
    expected = {"attempts": is_new.sum(), "auc": roc_auc_score(correct, p), "log_loss": log_loss(correct, p)}
    assert second["live"] == pytest.approx(expected, abs=1e-5)
    assert manifest(second)["live"]["run_id"] == first["run_id"]
    metrics = pd.read_csv(Path(second["run"], "metrics.csv")).query("model == 'live' and metric == 'auc'")
    auc = metrics.set_index(["cohorting", "cohort"])["value"]
    assert auc["overall", "all"] == auc["item", "new"] == pytest.approx(expected["auc"])
    assert {"volume", "step"} < set(metrics["cohorting"])
    assert "small" not in set(metrics["cohort"]) | set(json.dumps(manifest(second)["live"]).split('"'))


def test_a_backtest_gives_what_a_night_at_its_cut_would_have(run):
    replayed = run("backtest", "F", TERM, "--cut=2024-02-04")
    assert replayed["cuts"] == [{"cut": "2024-02-04", "model": "dkt/baseline", "attempts": 360}]
    assert [each["cohort"] for each in replayed["cohorts"]["item"]] == ["new"]
    run("pipeline", "F", TERM[week_of(TERM) < 4])
    live = run("pipeline", "F", TERM)["live"]
    assert {key: replayed[key] for key in live} == pytest.approx(live, abs=1e-5)
    assert len(run("backtest", "F", TERM, "--cuts=2")["cuts"]) == 2


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (TERM.drop(columns="timestamp"), [], "no `timestamp`"),
        (TERM.head(50), [], "more days"),
        (TERM, ["--cut=2023-01-01"], "Move it later"),
        (TERM, ["--cut=2025-01-01"], "no attempt falls"),
        (TERM, ["--cut=2024-01-14", "--cut=2024-01-16"], "run into"),
    ],
)
def test_a_backtest_that_cannot_be_made_says_why(run, frame, options, cause):
    assert cause in run("backtest", "F", frame, *options, expect=2)


def test_a_new_term_serves_from_its_first_day_and_knows_its_returning_students(run, tmp_path):
    assert "--after" in run("pipeline", "S", None, expect=2)
    assert "no champion" in run("pipeline", "S", None, "--after=F", expect=2)
    run("pipeline", "F", TERM)
    first = run("pipeline", "S", None, "--after=F")
    assert (first["status"], first["promoted"], first["live"]) == ("published", True, None)
    assert run("pipeline", "S", None, "--after=F")["status"] == "unchanged"

    record = TERM.groupby("student_id")["correct"].mean()
    questions = pd.DataFrame({"student_id": record.index, "skill_id": "k1", "correct": None})

    def follows_the_record():
        answers = raykt.load("S", tmp_path).predict(questions)
        return not answers["new_student"].any() and np.corrcoef(answers["p"], record)[0, 1] > 0.7

    assert follows_the_record()
    spring = quiz_term(weeks=1, seed=1, first_week=9)  # its attempt ids are the autumn's too
    assert run("pipeline", "S", spring.head(3), "--after=F")["champion"]["run_id"] == first["run_id"]
    night = run("pipeline", "S", spring, "--after=F")
    assert night["promoted"]
    assert night["live"]["attempts"] == len(pd.read_parquet(Path(night["run"], "predictions.parquet"))) == 360
    assert follows_the_record()
    assert "no attempts" in run("pipeline", "S", spring.head(0), "--after=F", expect=2)


def test_an_unlike_term_before_costs_nothing(run):
    unlike = quiz_term(students=200, prefix="old", item_sd=0)
    unlike["correct"] = (unlike.groupby("student_id").cumcount() % 2).mask(unlike.index % 9 == 0, 1)
    run("pipeline", "F", unlike)
    spring = quiz_term(weeks=4, seed=1, first_week=9)
    alone, after = (run("backtest", "S", spring, "--cuts=2", *options) for options in ([], ["--after=F"]))
    assert after["auc"] > alone["auc"] - 0.005


def test_damaged_weights_are_refused_as_they_load(run, tmp_path):
    file = Path(
        run("pipeline", "F", TERM.drop(columns="timestamp"))["run"], "models/served/dkt-baseline.safetensors"
    )
    weights = safetensors.numpy.load_file(file)
    safetensors.numpy.save_file(weights | {"linear.bias": weights["linear.bias"] + 1}, file)
    with pytest.raises(raykt.RayktError, match=r"champion.*damaged.*raykt pipeline"):
        raykt.load("F", tmp_path)
