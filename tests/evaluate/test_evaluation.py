"""The tidy table: its shape, its nulls, its thresholds, and what it withholds."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from raykt.config.evaluate import EvaluateConfig
from raykt.errors import RayktError
from raykt.evaluate import evaluate
from raykt.evaluate.metrics import outcomes
from raykt.schema import steps, student_index
from tests.evaluate.made_up import evaluated, first_students, lengths, rows_of, school_names, scored

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MODEL = "dkt/baseline"
COLUMNS = ["model", "cohorting", "cohort", "students", "attempts", "metric", "value", "low", "high", "reason"]


def relabelled(whole, correct):
    return replace(whole, attempts=whole.attempts.set_column(2, "correct", pa.array(correct, pa.int8())))


@settings(max_examples=15)
@given(st.lists(st.integers(1, 12), min_size=1, max_size=60), st.sampled_from([None, 0, 1]), st.booleans())
def test_any_term_gives_a_tidy_table_whose_nulls_have_reasons(sizes, only_class, certain):
    whole = scored(sizes, [MODEL, "dkt/rl"], group_class=[str(n % 3) for n in sizes])
    if only_class is not None:
        whole = relabelled(whole, [only_class] * sum(sizes))
    if certain:
        whole.p[MODEL] = whole.p[MODEL].round()
    evaluation = evaluated(whole)
    rows = evaluation.metrics.to_pylist()
    assert evaluation.metrics.column_names == COLUMNS
    assert len({(row["model"], row["cohorting"], row["cohort"], row["metric"]) for row in rows}) == len(rows)
    for row in rows:
        if row["low"] is None:
            assert row["reason"] or row["metric"] == "threshold", row
        else:
            assert -np.inf < row["low"] - 1e-9 <= row["value"] <= row["high"] + 1e-9 < np.inf, row
    json.dumps(evaluation.headline, allow_nan=False)


def test_one_class_and_tiny_cohorts_are_null_with_a_reason():
    whole = scored([3] * 59 + [30], [MODEL])
    evaluation = evaluated(
        relabelled(whole, np.where(steps(whole.attempts) == 1, 0, outcomes(whole.attempts)))
    )
    first, second, *_, last = rows_of(evaluation, model=MODEL, cohorting="step", metric="auc")
    assert first["value"] is None and first["reason"].startswith("one class")
    assert second["value"] is not None and second["reason"] is None
    assert (last["value"], last["students"], last["reason"]) == (None, 1, "fewer than 5 students")


def test_the_same_seed_gives_the_same_table():
    whole = scored(lengths(5000, mean=2), [MODEL])
    assert evaluated(whole).metrics == evaluated(whole).metrics


def test_predictions_that_are_not_numbers_are_refused():
    whole = scored([3, 4], [MODEL])
    whole.p[MODEL][0] = np.nan
    with pytest.raises(RayktError, match="dkt/baseline cannot be evaluated"):
        evaluated(whole)


@pytest.mark.parametrize("cohorting", ["overall", "volume", "group_school"])
def test_thresholds_are_chosen_on_validation_students_and_measured_on_the_others(cohorting):
    whole = scored(lengths(3000), [MODEL], group_school=["north", "south"] * 1500)
    evaluation = evaluated(whole)
    wrong, p, chose = (
        ~outcomes(whole.attempts),
        whole.p[MODEL].astype(float),
        student_index(whole.attempts) < 600,
    )
    found = [
        rows_of(evaluation, model=MODEL, cohorting=cohorting, metric=m)
        for m in ("threshold", "precision", "recall")
    ]
    for i, (threshold, precision, recall) in enumerate(zip(*found, strict=True)):
        rows, flagged = evaluation.cohortings[cohorting].index == i, p < threshold["value"]
        ours, others = rows & chose, rows & ~chose
        false_alarms, hits, _ = sk.roc_curve(wrong[ours], -p[ours])
        reached = flagged[ours & wrong].mean() - flagged[ours & ~wrong].mean()
        assert reached == pytest.approx((hits - false_alarms).max())
        assert precision["value"] == pytest.approx(sk.precision_score(wrong[others], flagged[others]))
        assert recall["value"] == pytest.approx(sk.recall_score(wrong[others], flagged[others]))


def test_a_cohort_without_validation_students_takes_the_overall_threshold():
    evaluation = evaluated(scored(lengths(200), [MODEL], group_school=school_names(100, 100)))
    (overall,) = rows_of(evaluation, model=MODEL, cohorting="overall", metric="threshold")
    (school,) = rows_of(evaluation, model=MODEL, cohort="school 1", metric="threshold")
    assert school["value"] == overall["value"] and "overall threshold" in school["reason"]


@pytest.mark.parametrize(("validation", "reason"), [(0, "too few validation"), (50, "apart from those")])
def test_thresholds_need_students_on_both_sides(validation, reason):
    whole = scored(lengths(50), [MODEL])
    evaluation = evaluate(whole, first_students(whole, validation), EvaluateConfig(), 0)
    assert all(row["value"] is None for row in rows_of(evaluation, metric="recall"))
    assert reason in rows_of(evaluation, metric="recall")[0]["reason"]


def test_a_small_group_is_withheld_and_the_next_smallest_keeps_only_its_auc():
    whole = scored(lengths(103), [MODEL], group_school=school_names(60, 40, 3))
    evaluation = evaluated(whole)

    def given_for(metric, evaluation=evaluation):
        rows = rows_of(evaluation, model=MODEL, cohorting="group_school", metric=metric)
        return {row["cohort"]: row["value"] is not None for row in rows}

    assert given_for("auc") == {"school 0": True, "school 1": True, "(withheld)": False}
    assert given_for("acc") == {"school 0": True, "school 1": False, "(withheld)": False}
    assert given_for("auc", evaluated(whole, min_group_students=50)) == {
        "school 0": True,
        "(withheld)": False,
    }


@given(
    st.lists(st.lists(st.sampled_from([2, 4, 10, 11, 15]), min_size=1, max_size=3), min_size=2, max_size=4)
)
def test_no_sum_of_published_figures_gives_a_small_class_or_school(schools):
    school = np.array(school_names(*map(sum, schools)))
    room = np.array(school_names(*(size for classes in schools for size in classes)))
    evaluation = evaluated(scored([1] * len(room), [], group_school=school, group_class=room))
    published = [
        evaluation.cohortings[name].index == i
        for name in ("overall", "group_school", "group_class")
        for i in np.flatnonzero(np.isfinite(evaluation.estimates[evaluation.models[0], name, "acc"].value))
    ]
    groups = [column == name for column in (school, room) for name in set(column)]
    for group in (each for each in groups if each.sum() < 10 and not each.all()):
        assert np.linalg.matrix_rank(np.array([*published, group], float)) > (
            np.linalg.matrix_rank(np.array(published, float)) if published else 0
        )
