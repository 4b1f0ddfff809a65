import json

import numpy as np
import pyarrow as pa
import pytest

from raykt.config.evaluate import PromotionConfig
from raykt.evaluate import drift, profile, shrinkage
from tests.evaluate.made_up import term


def picture(students=100, dialogues=40, confusion=0.25, **options):
    attempts = term([4] * students, np.random.default_rng(students), **options)[0]
    scores = {
        "row": np.arange(dialogues) // 2,
        "ended_at": np.zeros(dialogues),
        "confusion": np.full(dialogues, confusion),
    }
    return profile(attempts, pa.table(scores) if dialogues else None)


def notable(now, before):
    return [change["name"] for change in drift(now, before) if change["notable"]]


def test_the_profile_is_small_and_names_no_student():
    found = picture(5000, skills=[f"skill {i}" for i in range(3000)])
    assert (found["attempts"], found["students"], found["dialogues"]) == (20_000, 5000, 40)
    assert (found["dialogue_coverage"], found["rubric"]) == (0.001, {"confusion": 0.25})
    text = json.dumps(found, allow_nan=False)
    assert len(text) < 2000 and "pupil" not in text


def test_ordinary_growth_is_not_drift_even_with_more_skills_than_are_listed():
    skills = [f"skill {i}" for i in range(120)]
    assert notable(picture(2200, skills=skills), picture(2000, skills=skills)) == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"confusion": 0.5}, ["Mean confusion"]),
        ({"dialogues": 0}, ["Dialogues"]),
        ({"students": 800}, ["Attempts", "Students"]),
        ({"skills": ["fractions", "divide"]}, ["Practice that moved to other skills"]),
    ],
)
def test_drift_names_what_changed(change, expected):
    assert notable(picture(**{"students": 1000} | change), picture(1000)) == expected


def test_a_sudden_fall_blocks_promotion():
    before, config = picture(), PromotionConfig()
    assert shrinkage(picture(80), before, config) is None
    assert shrinkage(before, picture(10, 0), config) is None
    assert "students fell from 100 to 79" in shrinkage(picture(79), before, config)
    assert "dialogues fell from 40 to 0" in shrinkage(picture(dialogues=0), before, config)
    assert shrinkage(picture(1, 0), before, PromotionConfig(max_shrink=1)) is None
