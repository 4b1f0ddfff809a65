"""`raykt.run` and `Model.predict`, as a notebook uses them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import raykt
from raykt.cli import app
from raykt.train import HERE
from tests.support.terms import QUICK, make_frame

WORDS = "zebra crossing"
ZONE = "America/Chicago"
TERM = make_frame(90).drop(columns=["talk", "talk_ends", "split"])
TERM["student_id"] = TERM["student_id"].str.removeprefix("s")
TERM["timestamp"] = pd.to_datetime(TERM["timestamp"], unit="s")
TERM = TERM.rename(columns={"student_id": "pupil code"})
IS_NEW = TERM.groupby("pupil code").cumcount() >= 20
TERM.loc[IS_NEW, "timestamp"] += pd.Timedelta(days=9)
OLD, NEW = TERM[~IS_NEW], TERM[IS_NEW]
QUESTIONS = (
    NEW.groupby("pupil code").head(1)[["pupil code", "item_id", "skill_id", "unit", "difficulty"]]
).reset_index(drop=True)
SETTINGS = dict(each.split("=") for each in QUICK) | {
    "train.backbones": ["dkt"],
    "train.variants": ["features"],
    "train.split.folds": 2,
    "extract.engine": "encoder",
    "ingest.columns.student_id": "pupil code",
    "ingest.timezone": ZONE,
    "ingest.timestamp_is_start": True,
}


def dialogues_of(attempts):
    rows = attempts[attempts["attempt_id"].str[-1] < "2"]
    said = np.where(rows["correct"] == 1, f"Oh I see it now, {WORDS}", f"I am lost, {WORDS}")
    messages = [[{"role": "student", "content": str(text)}] for text in said]
    return pd.DataFrame({"attempt_id": rows["attempt_id"].to_numpy(), "messages": messages})


def run(store, attempts=OLD):
    with pytest.MonkeyPatch.context() as patch:  # trials run in this process
        patch.setattr("raykt.cluster.connect", lambda store: None)
        patch.setattr("raykt.train.place", lambda *_: None)
        patch.setattr("raykt.train.on_ray", lambda placement: HERE)
        patch.setattr("raykt.backtest.first_night_backtest", lambda *_: None)
        return raykt.run("T", attempts, dialogues_of(OLD), store=store, settings=SETTINGS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def result(folder):
    return run(folder)


@pytest.fixture(scope="module")
def model(result, folder):
    return raykt.load("T", folder, run=result.run_id)  # with none of the run's settings


def asked(model, history=None, dialogues=None, questions=QUESTIONS):
    given = questions if history is None else pd.concat([history, questions])
    return model.predict(given, dialogues)["p"].to_numpy()[-len(questions) :]


def test_a_run_from_frames_is_made_once_names_them_and_keeps_no_words(result, folder):
    again = run(folder, OLD.copy())
    assert (result["status"], again["status"], again.run_id) == ("published", "unchanged", result.run_id)
    assert result.load().name == result["chosen"] == "dkt/features"
    manifest = json.loads(Path(result["run"], "manifest.json").read_text())
    assert [files[0]["uri"] for files in manifest["inputs"].values()] == [
        "the attempts data frame",
        "the dialogues data frame",
    ]
    for file in filter(Path.is_file, folder.rglob("*")):
        content = pd.read_parquet(file).to_csv().encode() if file.suffix == ".parquet" else file.read_bytes()
        assert WORDS.encode() not in content, file


def test_errors_name_the_frame_and_its_row(model, tmp_path):
    bad = OLD.assign(correct=np.where(np.arange(len(OLD)) == 6, 0.5, OLD["correct"]))
    with pytest.raises(raykt.InputError, match=r"^the attempts data frame, row 7, column `correct`"):
        run(tmp_path, bad)
    with pytest.raises(raykt.InputError, match=r"^the attempts data frame, row 7, column `correct`"):
        model.predict(bad)


def test_a_question_alone_gets_what_it_would_with_everything(model):
    alone = asked(model, questions=QUESTIONS[["pupil code", "item_id"]])
    np.testing.assert_allclose(asked(model, OLD, dialogues_of(OLD)), alone, atol=1e-4)
    np.testing.assert_allclose(asked(model, OLD), alone, atol=1e-4)
    np.testing.assert_allclose(asked(model, dialogues=dialogues_of(OLD)), alone, atol=1e-4)
    np.testing.assert_allclose(asked(model, OLD[["pupil code", "skill_id", "correct"]]), alone, atol=1e-4)
    extended = asked(model, NEW.drop(columns=["skill_id", "unit", "difficulty"]), dialogues_of(NEW))
    np.testing.assert_allclose(asked(model, TERM, dialogues_of(TERM)), extended, atol=1e-4)
    assert np.abs(extended - alone).max() > 0.01


def test_kept_rows_get_the_answers_of_the_evaluation(model, result):
    stored = pd.read_parquet(Path(result["run"], "predictions.parquet")).set_index("attempt_id")["p"]
    some = OLD.iloc[::7]
    np.testing.assert_allclose(model.predict(some)["p"], stored[some["attempt_id"]], atol=1e-4)


def test_the_command_reads_part_of_the_history_and_gives_the_same(model, result, folder, tmp_path):
    QUESTIONS[["pupil code", "item_id"]].to_csv(tmp_path / "in.csv", index=False)
    where = ["--store", folder, "--term", "T", "--run", result.run_id]
    files = ["--attempts", tmp_path / "in.csv", "--out", tmp_path / "out.parquet"]
    app(list(map(str, ["predict", *where, *files])), standalone_mode=False)
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "out.parquet")["p"], asked(model), atol=1e-4)


@pytest.mark.parametrize("column", ["item_id", "timestamp", "response_time_s", "aux_hints"])
def test_new_answers_without_a_column_that_the_model_reads_are_refused(model, column):
    with pytest.raises(raykt.InputError, match=f"data frame, row 1: .* reads `{column}`"):
        asked(
            model, NEW.drop(columns=column), pd.DataFrame(), QUESTIONS.drop(columns=column, errors="ignore")
        )
    assert np.isfinite(asked(model, NEW.assign(**{column: None}), pd.DataFrame())).all()


@pytest.mark.parametrize("column", ["skill_id", "difficulty"])
def test_a_new_item_needs_its_facts_and_a_skill_alone_does_not(model, column):
    with pytest.raises(raykt.InputError, match=f"reads `{column}`"):
        model.predict(QUESTIONS.assign(item_id="fresh").drop(columns=column))
    assert model.predict(QUESTIONS[["pupil code", "skill_id"]])["p"].notna().all()


def test_dialogues_that_are_missing_or_match_nothing_are_refused(model):
    with pytest.raises(raykt.InputError, match="reads dialogues"):
        asked(model, NEW)
    with pytest.raises(raykt.InputError, match="the dialogues data frame has the `attempt_id`"):
        asked(model, NEW, dialogues_of(NEW).assign(attempt_id="other"))


def test_a_bare_date_is_refused_on_a_day_of_practice(model):
    last = OLD.groupby("pupil code")["timestamp"].max()[QUESTIONS["pupil code"]].reset_index(drop=True)
    for days in last.dt.date, last.dt.strftime("%Y-%m-%d"), last.dt.floor("D"):
        with pytest.raises(raykt.InputError, match="`timestamp` is only a date"):
            model.predict(QUESTIONS.assign(timestamp=days))
    later = last + pd.Timedelta(seconds=100)
    np.testing.assert_allclose(
        asked(model, questions=QUESTIONS.assign(timestamp=later)),
        asked(model, questions=QUESTIONS.assign(timestamp=later.dt.tz_localize(ZONE))),
    )


@pytest.mark.parametrize("change", [lambda ids: ids.astype(int), lambda ids: ids.astype(float) + 2.0**60])
def test_ids_that_pandas_has_altered_are_refused(model, change):
    with pytest.raises(raykt.InputError, match="`pupil code` holds"):
        model.predict(QUESTIONS.assign(**{"pupil code": change(QUESTIONS["pupil code"])}))
