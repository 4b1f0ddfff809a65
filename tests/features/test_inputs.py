"""What reaches the features, and what a saved model keeps of them."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from raykt.config import load_config
from raykt.config.train import DEFAULT_FAMILIES
from raykt.errors import InputError
from raykt.features import FAMILIES, Featurizer, Histories, from_saved, to_saved
from raykt.features.family import Family
from tests.support.environment import ROOT
from tests.support.terms import QUICK, features_of, histories_of, make_frame, saved_models, train_frame


def coin_flips(column, pause_s=0):
    """A wrong answer takes longer, and the time is stamped when the answer is saved."""
    rng, student = np.random.default_rng(0), np.repeat(np.arange(200), 20)
    frame = pd.DataFrame({"student_id": student, "skill_id": "k", "correct": rng.integers(2, size=4000)})
    frame["took"] = np.where(frame["correct"], 20, 200) * rng.uniform(0.8, 1.2, 4000)
    frame[column] = 1.7e9 + (frame["took"] + pause_s).groupby(student).cumsum()
    return frame.assign(split=np.where(student % 2, "train", "test"))


def held_out_auc(frame):
    test = train_frame(frame.drop(columns="took"), ["dkt/baseline"]).test
    return roc_auc_score(test.attempts["correct"], test.p["dkt/baseline"])


@pytest.mark.parametrize(
    ("column", "pause_s"), [("timestamp", 0), ("start_time", 0), ("answered_at", 0), ("created_at", 2000)]
)
def test_a_time_stamped_at_the_answer_does_not_give_it_away(column, pause_s):
    assert held_out_auc(coin_flips(column, pause_s)) == pytest.approx(0.5, abs=0.04)


def test_a_short_gap_counts_where_the_start_is_known():
    frame = coin_flips("timestamp")  # here the wait comes before the attempt, and the attempt takes a moment
    assert held_out_auc(frame.assign(ended_at=frame["timestamp"] + 5 + frame.index % 10)) > 0.9


def test_a_plain_timestamp_keeps_its_long_gaps():
    frame = pd.DataFrame({"student_id": "s", "skill_id": "k", "correct": [1, 0, 1, 1]})
    frame["timestamp"] = 1.7e9 + np.cumsum([0, 600, 3 * 3600, 30 * 86400])
    seconds = np.expm1(features_of(frame)["history.overall.seconds_since"])
    np.testing.assert_allclose(seconds, [0, 0, 2 * 3600, 512 * 3600], rtol=0.01)


def test_a_rubric_item_may_share_its_name_with_a_column():
    frame = make_frame(40)
    usual = histories_of(frame)
    for name in "difficulty", "response_time_s", "aux_hints":
        renamed = Histories(usual.attempts, usual.scores.rename_columns({"mastery": name}))
        np.testing.assert_array_equal(features_of(frame, renamed), features_of(frame, usual))


@dataclass(frozen=True)
class Weekday(Family):
    about = "The day of the week"
    reads = ("timestamp",)

    usual: np.ndarray
    day_s: float = 86400.0

    @classmethod
    def fit(cls, training):
        return cls(np.array([training.correct.mean()]))

    def columns(self, block):
        return {"day": block.attempts["timestamp"].to_numpy() // self.day_s % 7 - self.usual}


def test_a_new_family_is_saved_with_its_state_and_parameters_and_needs_no_other_code(monkeypatch):
    monkeypatch.setitem(FAMILIES, "weekday", Weekday)
    histories = histories_of(make_frame(40))
    fitted = Featurizer.fit(histories, [*DEFAULT_FAMILIES, "weekday"])
    fitted.families["weekday"] = replace(fitted.families["weekday"], day_s=1000.0)
    described, arrays = to_saved(fitted)
    loaded = from_saved(json.loads(json.dumps(described)), arrays)
    assert loaded.names.behaviour[-1] == "weekday.day"
    np.testing.assert_equal(vars(loaded.transform(histories)), vars(fitted.transform(histories)))

    expected = fitted.transform(histories).behaviour
    columns = Weekday.columns
    monkeypatch.setattr(
        Weekday, "columns", lambda self, block: {"added": block.correct} | columns(self, block)
    )
    np.testing.assert_array_equal(loaded.transform(histories).behaviour, expected)

    monkeypatch.delitem(FAMILIES, "weekday")
    with pytest.raises(InputError, match="Upgrade raykt"):
        from_saved(described, arrays)


def test_a_family_is_given_only_the_columns_that_it_declares(monkeypatch):
    monkeypatch.setitem(FAMILIES, "weekday", Weekday)
    monkeypatch.setattr(Weekday, "reads", ())
    with pytest.raises(KeyError, match="timestamp"):
        Featurizer.fit(histories_of(make_frame(10)), ["weekday"])


def test_the_paper_job_trains_on_the_published_inputs_alone():
    families = load_config(str(ROOT / "jobs/paper.yaml")).train.model.families
    assert families == load_config(None, ["train.model.history_features=false"]).train.model.families
    trained = train_frame(make_frame(300), ["dkt/rl"], [*QUICK, f"train.model.features={families}"])
    names = saved_models(trained)["dkt/rl"].served.featurizer.names
    assert names.behaviour == ["plain.attempts", "plain.band_effect", "stated_difficulty.value"]
    assert not any("mean" in name for name in names.evidence)
    assert roc_auc_score(trained.test.attempts["correct"], trained.test.p["dkt/rl"]) > 0.6


def test_a_model_says_by_name_what_it_leans_on():
    summary = train_frame(make_frame(600), ["dkt/baseline"]).models["dkt/baseline"]
    rises = {name: family["loss_rise"] for name, family in summary["families"].items()}
    assert set(sorted(rises, key=rises.get)[-2:]) == {"history", "difficulty"}
    assert {"history.overall.ability", "difficulty.logit"} <= set(summary["features"])
