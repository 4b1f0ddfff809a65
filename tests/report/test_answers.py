"""The first screen says what happened, and no more."""

from dataclasses import replace

import numpy as np
import pytest

from raykt.report.answers import answers
from raykt.report.in_time import in_time_of
from raykt.schema import REFERENCE, student_index
from tests.evaluate.made_up import SIX, evaluated, lengths, scored
from tests.report.runs import forward, manifest

ACT, IN_USE, SHORT, HELPED = range(4)


def answered(whole, **changes):
    evaluation = evaluated(whole)
    return answers(evaluation, manifest(whole, evaluation, **changes), None)


def answered_in_time(whole, **how):
    evaluation, (figures, tables) = evaluated(whole), forward(whole, **how)
    night = manifest(whole, evaluation, **figures)
    return answers(evaluation, night, in_time_of(night, tables))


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
    assert found[SHORT].tone == "bad" and found[ACT].verdict.endswith("not clearly better than a coin toss.")


def test_evidence_is_called_by_its_name():
    whole = scored(lengths(1000), SIX[:2])
    with_hints = replace(whole, attempts=whole.attempts.append_column("aux_hints", whole.attempts["correct"]))
    assert answered(with_hints, dialogues=False)[HELPED].verdict == "The aux_ columns helped."
    assert "no dialogues" in answered(scored(lengths(50), SIX[:1]), dialogues=False)[HELPED].verdict


@pytest.mark.parametrize(
    ("promote", "champion", "verdict"),
    [
        (True, None, "Tonight's dkt/baseline, which was promoted."),
        (
            False,
            {"run_id": "earlier", "model": "sakt/rl"},
            "Still the earlier sakt/rl. Tonight's dkt/baseline was not promoted.",
        ),
        (False, None, "None yet. Tonight's dkt/baseline was not promoted."),
    ],
)
def test_the_model_in_use(promote, champion, verdict):
    promotion = {"promote": promote, "champion": champion, "reason": "The rule's reason."}
    found = answered(scored(lengths(30), SIX[:1]), promotion=promotion)[IN_USE]
    assert found.verdict == verdict and "The rule's reason." in " ".join(found.detail)


@pytest.mark.parametrize(
    ("students", "how", "verdict"),
    [
        (1000, {"signal": 1.5}, "Yes, to guide single students."),
        (1000, {"signal": 0.8}, "For groups. Not shown to suit single students."),
        (1000, {"signal": 0.5}, "For groups, but not for single students."),
        (1000, {"signal": 1.5, "stretch": 2.35}, "Not yet. They are not clearly better than a plain guess."),
        (1000, {"signal": 1.5, "stretch": 5}, "No. They did not beat a plain guess."),
        (3, {"signal": 3}, "There is too little data to tell."),
    ],
)
def test_the_predictions_are_called_fit_only_for_what_the_interval_shows(students, how, verdict):
    assert answered_in_time(scored(lengths(students), SIX[:1]), **how)[ACT].verdict == verdict


def test_a_model_that_knows_only_the_items_is_not_for_single_students():
    whole = scored(lengths(1000), SIX[:1])
    whole.p[SIX[0]][:] = whole.p[REFERENCE]
    assert answered_in_time(whole)[ACT].verdict.startswith("For groups. They are not shown to know more")


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({}, []),
        ({"on_new": 0.3}, ["weak spot"]),
        ({"shift": 0.5}, ["optimistic"]),
        ({"shift": -0.5}, ["pessimistic"]),
    ],
)
def test_advice_names_only_the_faults_that_there_are(how, said):
    advice = " ".join(answered_in_time(scored(lengths(1000), SIX[:1]), **how)[ACT].advice)
    assert [fault for fault in ("weak spot", "optimistic", "pessimistic") if fault in advice] == said
    assert "several students' latest rows" in advice


@pytest.mark.parametrize("kind", ["live", "backtest"])
def test_the_lead_says_whose_figure_it_is(kind):
    source = answered_in_time(scored([20] * 60, SIX[:1]), kind=kind)[ACT].detail[1]
    assert source.startswith(kind.capitalize())
    assert "1,200 attempts by 60 students, 3 Jan 2027 to 4 Jan 2027" in source


def test_a_held_out_figure_leads_with_a_warning_and_never_clears_single_students():
    lead = answered(scored(lengths(3000), SIX[:1], noise={"baseline": 0}))[ACT]
    assert lead.verdict == "That has not been measured yet." and "likely to flatter" in lead.detail[1]
    assert "`timestamp`" in " ".join(lead.advice)


def test_short_histories_are_judged_in_time_where_there_are_enough():
    found = answered_in_time(scored(lengths(3000), SIX[:1]), on_short=0.3)[SHORT]
    assert found.verdict.startswith("No. ")
    assert found.detail[0].startswith("On the live attempts") and "with 1–2 attempts" in found.detail[0]
    assert answered_in_time(scored(lengths(3000), SIX[:1]))[SHORT].tone != "bad"
    assert answered_in_time(scored(lengths(40), SIX[:1]))[SHORT].detail[0].startswith("Among held-out")


def test_a_large_tied_cohort_is_not_counted_among_the_short_histories():
    found = answered_in_time(scored([2] * 400 + [6] * 1400 + [9] * 200, SIX[:1]), on_short=0.3)[SHORT]
    assert found.verdict.startswith("No. ") and "the 400 students with 2 attempts" in found.detail[0]
