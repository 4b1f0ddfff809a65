"""Stores that released versions wrote, of synthetic terms and less the report's files.

`format-2-full` has every optional column, item embeddings, the published features too, and no cached scores.
Its `answers-TERM.parquet` holds rows, with what each model of that release answered.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import raykt as api
from raykt.predict import fold_probabilities, load_model, with_short_gaps_hidden
from raykt.publish.data_checks import _night_score_findings
from raykt.store import Location
from tests.support.cli import raykt, raykt_json
from tests.support.terms import histories_of, make_frame


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format-2", tmp_path / "store")


@pytest.mark.parametrize("term", ["T", "plain"])
def test_every_feature_is_as_it_was_and_uncached_dialogues_are_scored_alike(tmp_path, term):
    store = shutil.copytree(Path(__file__).parent / "format-2-full", tmp_path / "store")
    answers = pd.read_parquet(store / f"answers-{term}.parquet")
    dialogues = pd.read_json(*store.glob(f"input/{term}/dialogues/*"), lines=True, dtype=False)
    names = [name for name in answers if "/" in name]
    assert len(names) >= 3
    for name in names:
        p = api.load(term, store, model=name).predict(answers.drop(columns=names), dialogues)["p"]
        np.testing.assert_allclose(p, answers[name], atol=1e-3, err_msg=name)


def test_its_models_give_the_answers_that_they_gave(old):
    attempts = pd.read_csv(*old.glob("input/T/attempts/*"))
    dialogues = pd.read_json(*old.glob("input/T/dialogues/*"), lines=True)
    stored = pd.read_parquet(*old.glob("terms/T/runs/*/predictions.parquet"))
    assert stored["model"].nunique() == 4
    for name, own in stored.groupby("model"):
        answers = api.load("T", old, model=name).predict(attempts, dialogues).set_index("attempt_id")
        np.testing.assert_allclose(answers.loc[own["attempt_id"], "p"], own["p"], atol=1e-3)


def test_its_history_is_listed_and_a_new_run_follows_it(old):
    where = ["--store", old, "--term", "T"]
    (run,) = raykt_json("runs", *where)["runs"]
    assert run["champion"]
    new = raykt_json("pipeline", *where, "--backbone=dkt", "--variant=rl", "--set=train.split.folds=2")
    assert json.loads(Path(new["run"], "manifest.json").read_text())["promotion"]["champion"] == {
        "run_id": run["run_id"],
        "model": "dkt/rl",
    }
    assert run["run_id"] in Path(new["report"]).read_text()


@pytest.mark.parametrize("marked", ["format.json", "terms/T/runs/*/manifest.json"])
def test_a_newer_format_is_refused(old, marked):
    next(old.glob(marked)).write_text('{"format": 99}')
    for verb in "runs", "pipeline":
        assert "Upgrade raykt" in raykt(verb, "--store", old, "--term", "T", expect=2).stderr


def test_a_champion_that_read_its_own_gaps_is_compared_without_them():
    """Or a leak in its times would keep every honest model from replacing it."""
    (run,) = (Path(__file__).parent / "format-2-full").glob("terms/T/runs/*")
    frame = make_frame(30).drop(columns="talk")
    is_last = frame["student_id"] != frame["student_id"].shift(-1)
    slower = frame.assign(timestamp=frame["timestamp"] + 600 * is_last)
    model = load_model(Location.of(run / "models"), "dkt/baseline")

    def moved(model):
        before, after = (fold_probabilities(model, histories_of(each)) for each in (frame, slower))
        return np.abs(after - before).max()

    assert moved(with_short_gaps_hidden(model)) < 1e-6 < 1e-3 < moved(model)

    def scoring(auc, store_format):
        manifest = json.loads((run / "manifest.json").read_text())
        figures = {"auc": auc, "auc_low": auc - 0.01, "auc_high": auc + 0.01}
        return manifest | {"format": store_format, "headline": {manifest["chosen"]: figures}}

    assert not _night_score_findings(scoring(0.7, 3), scoring(0.96, 2))
    assert _night_score_findings(scoring(0.7, 3), scoring(0.96, 3))
    assert _night_score_findings(scoring(0.96, 3), scoring(0.7, 2))
