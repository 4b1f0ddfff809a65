"""The first screen says what happened, and no more."""

from dataclasses import replace

import numpy as np
import pytest

from raykt.report.answers import answers
from raykt.schema import REFERENCE, student_index
from tests.evaluate.made_up import SIX, evaluated, lengths, scored
from tests.report.runs import manifest

SHORT, HELPED, SURE, IN_USE = range(4)


def answered(whole, **changes):
    evaluation = evaluated(whole)
    return answers(evaluation, manifest(whole, evaluation, **changes))


def spoiled_for_single_attempts(whole, model):
    student = student_index(whole.attempts)
    single = np.bincount(student)[student] == 1
    return replace(
        whole, p=whole.p | {model: np.where(single, 1 - whole.p[REFERENCE] / 9 - 0.45, whole.p[model])}
    )


@pytest.mark.parametrize(
    ("noise", "verdict"),
    [
        ({}, "The dialogues helped. The gate made no clear difference."),
        ({"rl": 0.1}, "The dialogues helped. The gate helped."),
        ({"baseline": 0.4}, "Neither the dialogues nor the gate made a clear difference."),
        ({"baseline": 0.1, "rl": 0.8}, "The dialogues hurt. The gate hurt."),
        (
            {"baseline": 0.4, "features": 0.1, "rl": 0.8},
            "The dialogues helped one model and hurt another. The gate hurt.",
        ),
    ],
)
def test_a_gain_is_claimed_only_where_there_is_one(noise, verdict):
    assert answered(scored(lengths(1000), SIX[:3], noise=noise))[HELPED].verdict == verdict


def test_a_gain_at_one_cohorts_cost_is_said_so():
    whole = spoiled_for_single_attempts(scored(lengths(3000), SIX[:3], noise={"rl": 0.1}), "dkt/rl")
    found = answered(whole)
    assert found[SHORT].verdict.startswith("No. ")
    assert "dkt/rl is worse than its baseline in the volume cohort 1." in " ".join(found[HELPED].detail)
    assert found[HELPED].tone != "good"
    assert "less than for the rest" in " ".join(found[HELPED].detail)


@pytest.mark.parametrize(
    ("sizes", "verdict"),
    [
        (lengths(20_000), "Yes, to within 0.02"),
        (lengths(100), "No clear gap, but"),
        ([5] * 50, "There is no one to compare"),
        ([3, 9], "There is too little data"),
    ],
)
def test_equal_service_is_claimed_only_with_enough_students(sizes, verdict):
    assert answered(scored(sizes, SIX[:1]))[SHORT].verdict.startswith(verdict)


def test_a_model_at_chance_is_not_said_to_serve_everyone_equally_well():
    whole = scored(lengths(500), SIX[:1])
    whole.p[SIX[0]][:] = 0.5
    found = answered(whole)
    assert found[SHORT].tone == "bad" and "worse than item difficulty" in " ".join(found[SURE].detail)


def test_evidence_is_called_by_its_name():
    whole = scored(lengths(1000), SIX[:2])
    with_hints = replace(whole, attempts=whole.attempts.append_column("aux_hints", whole.attempts["correct"]))
    assert answered(with_hints, dialogues=False)[HELPED].verdict == "The aux_ columns helped."
    assert "no dialogues" in answered(scored(lengths(50), SIX[:1]), dialogues=False)[HELPED].verdict


@pytest.mark.parametrize(
    ("promote", "champion", "verdict"),
    [
        (True, None, "dkt/baseline, from this run."),
        (False, {"run_id": "earlier", "model": "sakt/rl"}, "Still sakt/rl, from an earlier run."),
        (False, None, "None yet."),
    ],
)
def test_the_model_in_use(promote, champion, verdict):
    promotion = {"promote": promote, "champion": champion, "reason": "The rule's reason."}
    found = answered(scored(lengths(30), SIX[:1]), promotion=promotion)[IN_USE]
    assert found.verdict == verdict and "The rule's reason." in " ".join(found.detail)
