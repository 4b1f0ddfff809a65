import re
from pathlib import Path

import pandas as pd
import pytest

import raykt.extract
from raykt.config.simulate import Shape
from raykt.errors import InputError
from raykt.simulate import phrases, simulate
from raykt.store import Location
from tests.support.cli import raykt_json


def read(folder):
    return pd.read_csv(*folder.glob("attempts/*")), pd.read_json(*folder.glob("dialogues/*"), lines=True)


def test_the_default_term_has_the_published_shape_and_is_valid_input(tmp_path):
    made = raykt_json("simulate", "--out", tmp_path / "input" / "T")
    attempts, dialogues = read(tmp_path / "input" / "T")
    assert (len(attempts), attempts["student_id"].nunique(), attempts["skill_id"].nunique()) == (
        10_877,
        2_678,
        31,
    )
    assert (attempts["difficulty"].nunique(), round(attempts["correct"].mean(), 2)) == (3, 0.47)
    assert 1_590 < attempts["item_id"].nunique() <= 1_605
    assert len(dialogues) / len(attempts) == pytest.approx(1.47, abs=0.04)
    assert dialogues["messages"].map(len).mean() == pytest.approx(8, abs=0.1)
    assert dialogues["messages"].astype(str).nunique() > 0.99 * len(dialogues)
    assert attempts["synthetic"].all()
    seen = raykt_json("validate", "--store", tmp_path, "--term", "T")
    assert (seen["attempts"], seen["dialogues"]) == (10_877, made["dialogues"])


@pytest.mark.parametrize(("signal", "low", "high"), [(0, -0.04, 0.04), (0.8, 0.15, 1)])
def test_the_signal_sets_what_dialogues_reveal(tmp_path, signal, low, high):
    simulate(Location.of(tmp_path), Shape(students=1500, signal=signal))
    attempts, dialogues = read(tmp_path)
    level = {reply: level for level, replies in enumerate(phrases.TUTOR) for reply in replies}
    tone = dialogues["messages"].map(lambda turns: sum(level.get(t["content"], 1.5) - 1.5 for t in turns))
    correct = attempts.set_index("attempt_id").loc[dialogues["attempt_id"], "correct"].reset_index(drop=True)
    assert low < tone.corr(correct) < high


def test_the_seed_decides_the_term(store):
    def content(seed):
        simulate(store, Shape(students=20, seed=seed))
        return [file.read() for file in store.files()]

    assert content(1) == content(1) != content(2)


def test_real_inputs_are_never_mixed_with_or_replaced_by_simulated_ones(store):
    (store / "attempts/export.csv").write(b"real")
    with pytest.raises(InputError, match="not simulated"):
        simulate(store, Shape(students=5))
    assert [file.name for file in store.files()] == ["export.csv"]


def test_no_wording_comes_from_the_rubric():
    def runs_of_words(text):
        words = re.findall(r"[a-z']+", text.lower())
        return {tuple(words[start : start + 6]) for start in range(len(words) - 5)}

    rubric = (Path(raykt.extract.__file__).parent / "rubric.yaml").read_text()
    assert not runs_of_words(rubric) & runs_of_words(Path(phrases.__file__).read_text())
