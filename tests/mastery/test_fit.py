import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from raykt.errors import DamagedError
from raykt.features import Histories
from raykt.mastery import (
    describe_content,
    fit_difficulty,
    load_mastery,
    mastery_before_each_attempt,
    save_mastery,
)
from raykt.mastery.formula import PARAMETERS
from raykt.store import Location
from tests.mastery.terms import START, estimates, make_term, model_of
from tests.support.terms import histories_of


def auc_within_skills(frame, estimate):
    by_skill = frame.assign(estimate=estimate).groupby("skill_id")
    return np.mean([roc_auc_score(own["correct"], own["estimate"]) for _, own in by_skill])


def test_it_ranks_other_students_answers_and_its_interval_holds_the_truth():
    model, frame = model_of(histories_of(make_term())), make_term(seed=1)
    mastery = mastery_before_each_attempt(model, histories_of(frame))
    in_skill = frame.groupby(["student_id", "skill_id"])
    share_right = (in_skill["correct"].cumsum() - frame["correct"] + 1) / (in_skill.cumcount() + 2)
    assert auc_within_skills(frame, mastery) > auc_within_skills(frame, share_right) + 0.005

    table, truth = estimates(model, histories_of(frame), START), in_skill["chance"].last()
    table = table.loc[truth.index]
    assert truth.between(table["low"], table["high"]).mean() > 0.9
    assert (table["mastery"] - truth).abs().mean() < 0.12
    width, attempts = table["high"] - table["low"], in_skill.size()
    assert width[attempts >= 13].mean() < width[attempts <= 6].mean() - 0.05


def test_forgetting_is_learned_from_the_term():
    keeps, forgets = (model_of(histories_of(make_term(forgets=each))).parameters for each in (0, 1.5))
    assert (
        forgets["fades_in_weeks"] + forgets["fades_in_hours"]
        > keeps["fades_in_weeks"] + keeps["fades_in_hours"] + 0.2
    )


def test_dialogues_are_used_where_they_help_and_only_there():
    told, later = histories_of(make_term(talk_noise=0.5)), make_term(seed=1, talk_noise=0.5)
    with_talk, without = (
        auc_within_skills(later, mastery_before_each_attempt(model_of(each), histories_of(later)))
        for each in (told, Histories(told.attempts))
    )
    assert with_talk > without + 0.01
    assert model_of(histories_of(make_term(talk_noise=1000))).dialogues is None


def test_a_dialogue_that_outlasts_the_next_attempt_cannot_earn_trust_by_it():
    frame = make_term(talk_noise=1)
    following = frame.groupby("student_id")[["correct", "timestamp"]].shift(-1)
    frame = frame.assign(talk=following["correct"], talk_ends=following["timestamp"] + 1)
    assert model_of(histories_of(frame)).dialogues is None


@pytest.mark.parametrize("correct", [[1], [0, 0, 0], [1, 1, 1], [0, 1, 0]])
def test_a_tiny_term_stays_near_the_usual_values(correct):
    frame = pd.DataFrame(
        {"student_id": "s", "skill_id": "k", "correct": correct, "talk": 0.5, "talk_ends": 0.0}
    )
    histories = histories_of(frame.assign(attempt_id=frame.index.astype(str)))
    model = model_of(histories)
    assert all(abs(model.parameters[name] - usual) < 0.3 for name, (usual, _, _) in PARAMETERS.items())
    assert (estimates(model, histories, np.nan)["mastery"].item() > 0.5) == (np.mean(correct) > 0.5)
    assert len(describe_content(histories.attempts, fit_difficulty(histories)).items) == 0


def test_the_size_of_the_blocks_changes_nothing(monkeypatch):
    histories = histories_of(make_term(students=60))
    whole = describe_content(histories.attempts, fit_difficulty(histories))
    monkeypatch.setattr("raykt.features.histories.BLOCK_ROWS", 300)
    parted = describe_content(histories.attempts, fit_difficulty(histories))
    for one, other in (whole.items, parted.items), (whole.skills, parted.skills):
        pd.testing.assert_frame_equal(one.to_pandas(), other.to_pandas(), atol=1e-4)


def test_a_saved_model_gives_the_same_and_a_damaged_one_is_refused(tmp_path):
    histories, folder = histories_of(make_term(students=150, talk_noise=0.3)), Location.of(tmp_path)
    model = model_of(histories)
    assert model.dialogues
    save_mastery(folder, model)
    assert estimates(load_mastery(folder), histories, 2e9).equals(estimates(model, histories, 2e9))

    (file,) = folder.files()
    content = file.read()
    for damaged in content[:-9], content[:-300] + b"\x7f" * 8 + content[-292:]:
        file.write(damaged)
        with pytest.raises(DamagedError, match="cut or altered"):
            load_mastery(folder)
