"""What the features find in made-up terms whose structure is known, and what they leave alone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from raykt.config.train import DEFAULT_FAMILIES
from raykt.features import Featurizer, Histories
from raykt.features.block import Block
from raykt.features.cross_fitting import inner_folds
from raykt.features.families.neighbours import Neighbours
from raykt.features.families.sequence import InSkill, Sequence
from raykt.features.vocabulary import Vocabulary
from tests.support.terms import features_of, histories_of, make_frame, train_frame

ROW = st.tuples(st.integers(0, 1), st.integers(-1, 1), st.integers(-1, 30), st.sampled_from([0, 1, 1, None]))


def block_of(rows):
    """Rows of (student, skill, item, correct), where -1 is none. Each answer is expected at 0.25."""
    *labels, correct = zip(*rows, strict=True)
    names = "student_id", "skill_id", "item_id"
    columns = {
        name: pa.array([None if label < 0 else str(label) for label in own], pa.string()).dictionary_encode()
        for name, own in zip(names, labels, strict=True)
    }
    known = {"skill_id": 2, "difficulty_band": 0, "item_id": 31}
    vocabulary = Vocabulary(
        {level: pa.array(map(str, range(count)), pa.string()) for level, count in known.items()},
        {"item_id": np.append(np.ones(31, int), 0)},
    )
    attempts = pa.table(columns | {"correct": pa.array(correct, pa.int8())})
    block = Block(Histories(attempts), vocabulary, np.zeros(len(rows), int))
    block.expected = np.full(len(rows), 0.25, np.float32)
    return block


@given(st.lists(ROW, min_size=1, max_size=60))
def test_what_led_up_to_an_attempt_matches_a_plain_loop(rows):
    rows = sorted(rows, key=lambda row: row[0])
    block, neighbours = block_of(rows), Neighbours()
    found = InSkill.of(block)
    nearby, habits = neighbours.columns(block), Sequence({}, {})._habits(block, found)

    def in_skill(before, own):
        return [row for row in before if row[1] == own]

    def state(before, own):
        return 1 + last[-1][3] if (last := in_skill(before, own)) else 0

    for at, (student, skill, item, _) in enumerate(rows):
        before = [row for row in rows[:at] if row[0] == student and row[3] is not None]
        own = in_skill(before, skill)
        assert (found.tries[at], found.last_answer[at]) == (len(own), state(before, skill))
        assert found.last_item[at] == (own[-1][2] + 1 if own else 0)
        alike = [
            row[3] - 0.25
            for n, row in enumerate(before)
            if state(before[:n], row[1]) == found.last_answer[at]
        ]
        assert habits["habit.here"][at] == pytest.approx(4 * sum(alike) / (len(alike) + 10), abs=1e-4)
        recent = [row for row in before[-neighbours.recent_attempts :] if min(row[2], item) >= 0]
        weights = np.exp([-abs(row[2] - item) / neighbours.reach["close"] for row in recent])
        lately = weights @ [row[3] - 0.25 for row in recent] / (weights.sum() + 2)
        close = nearby["close.residual"][at], nearby["close.amount"][at]
        assert close == pytest.approx([lately, np.log1p(weights.sum())], abs=1e-4)


def difficulty_error(names):
    """2,000 items, answered three times each, in families of 40 that are equally hard."""
    rng = np.random.default_rng(0)
    ease, item = np.repeat(rng.normal(0, 0.7, 50), 40), rng.permutation(6000) % 2000
    frame = pd.DataFrame({"student_id": np.arange(6000) // 10, "skill_id": "k", "item_id": names[item]})
    frame["correct"] = rng.random(6000) < expit(ease[item])
    fitted = Featurizer.fit(histories_of(frame), ["difficulty"])
    effects = fitted.families["difficulty"].effects["item_id"]
    found = pd.Series(effects[:-1, -1], fitted.vocabulary.labels["item_id"].to_pylist())
    return np.std(found[names].to_numpy() - ease)


def test_rare_items_borrow_from_neighbouring_ids_and_arbitrary_ids_cost_nothing(monkeypatch):
    names = np.array([f"q{number}" for number in range(2000)])  # q9 is beside q10, not q90
    ordered, arbitrary = (
        difficulty_error(names),
        difficulty_error(np.random.default_rng(1).permutation(names)),
    )
    monkeypatch.setattr(
        "raykt.features.rasch._with_neighbours",
        lambda pull, known, variance: (pull / (known + 1 / variance), 0 * pull),
    )
    alone = difficulty_error(names)
    assert ordered < 0.7 * alone
    assert arbitrary < 1.02 * alone


def test_an_item_that_builds_on_an_earlier_one_is_found():
    """Every second five items test what the five before them did. Their names and skills do not say so."""
    rng = np.random.default_rng(0)
    student, place = np.divmod(np.arange(300 * 40), 40)
    knows = rng.random((300, 4, 5))[student, place // 10, place % 5] < 0.5
    frame = pd.DataFrame({"student_id": student, "skill_id": "k", "item_id": rng.permutation(40)[place]})
    frame["correct"] = knows ^ (rng.random(len(knows)) < 0.1)
    frame["split"] = np.where(student % 3, "train", "test")
    test = train_frame(frame, ["dkt/baseline"]).test
    second = np.arange(len(test.attempts)) % 10 >= 5
    correct, p = test.attempts["correct"].to_numpy(), test.p["dkt/baseline"]
    assert roc_auc_score(correct[second], p[second]) > 0.78  # the best possible is .82
    assert roc_auc_score(correct[~second], p[~second]) == pytest.approx(0.5, abs=0.04)


def test_a_training_students_later_answers_do_not_reach_their_own_features():
    frame = make_frame(students=400)
    last = frame["student_id"] != frame["student_id"].shift(-1)
    attempts = histories_of(frame).attempts
    own = inner_folds(attempts) == 0

    def features(frame):
        return features_of(frame).filter(regex=r"^sequence\.\w+$").to_numpy()

    moved = np.abs(features(frame.assign(correct=frame["correct"].mask(last & own, 0))) - features(frame))
    # Single numbers fitted on all parts, such as the base rate, move a little.
    assert moved[own].mean() < 0.1 * moved[~own].mean()


def test_a_large_terms_sequence_effects_come_from_a_sample_of_whole_students(monkeypatch):
    histories = histories_of(make_frame(students=400))
    whole = Featurizer.fit(histories, DEFAULT_FAMILIES).families
    monkeypatch.setattr("raykt.features.families.sequence.SAMPLE_ROWS", 500)
    sampled = Featurizer.fit(histories, DEFAULT_FAMILIES).families
    assert set() < set(sampled["sequence"].keys["curve"]) < set(whole["sequence"].keys["curve"])
    np.testing.assert_equal(sampled["difficulty"].effects, whole["difficulty"].effects)
