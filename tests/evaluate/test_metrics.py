"""Values against scikit-learn, and standard errors against a plain loop."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from raykt.evaluate import auc_interval
from raykt.evaluate.jackknife import Cells
from raykt.evaluate.metrics import measure, outcomes, ranks
from raykt.schema import REFERENCE, student_index
from tests.evaluate.made_up import evaluated, lengths, rows_of, school_names, scored


def ece(y, p):
    bins = np.minimum(p * 10, 9).astype(int)
    return sum(np.mean(bins == b) * abs(y[bins == b].mean() - p[bins == b].mean()) for b in set(bins))


DIRECT = {
    "auc": sk.roc_auc_score,
    "acc": lambda y, p: sk.accuracy_score(y, p >= 0.5),
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "ece": ece,
}


@pytest.fixture(scope="module")
def whole():
    return scored(lengths(400), group_school=school_names(100, 300))


@pytest.fixture(scope="module")
def evaluation(whole):
    return evaluated(whole)


@pytest.mark.parametrize("cohorting", ["overall", "volume", "progress", "step", "group_school"])
@pytest.mark.parametrize("model", ["dkt/rl", REFERENCE])  # the reference's predictions tie heavily
def test_values_match_scikit_learn(whole, evaluation, cohorting, model):
    y, p, student = outcomes(whole.attempts), whole.p[model].astype(float), student_index(whole.attempts)
    for metric, direct in DIRECT.items():
        for i, row in enumerate(rows_of(evaluation, model=model, cohorting=cohorting, metric=metric)):
            rows = evaluation.cohortings[cohorting].index == i
            assert (row["students"], row["attempts"]) == (len(set(student[rows])), rows.sum())
            assert row["value"] == pytest.approx(direct(y[rows], p[rows]))
            assert row["low"] <= row["value"] <= row["high"]


def test_standard_errors_match_leaving_each_student_out_in_a_loop():
    small = scored(lengths(15))
    y, p, student = (
        outcomes(small.attempts),
        small.p[REFERENCE].round(1).clip(0.1, 0.9),
        student_index(small.attempts),
    )
    for metric, found in measure(Cells(0 * student, 1, student), y, p, ranks(p)).items():
        moves = np.array([DIRECT[metric](y[student != i], p[student != i]) for i in range(15)]) - DIRECT[
            metric
        ](y, p)
        assert found.estimate.se[0] == pytest.approx(np.sqrt(14 / 15 * (moves**2).sum()))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4), st.integers(0, 9)), max_size=40))
def test_auc_with_ties_and_any_order_of_rows(rows):
    y, p, student = np.array(rows, int).reshape(-1, 3).T
    value, low, high = auc_interval(y, p / 4, student, 0)
    assert value == (pytest.approx(sk.roc_auc_score(y, p)) if len(set(y)) == 2 else None)
    assert (low, high) == (None, None) or 0 <= low <= value <= high <= 1


def test_differences_are_paired(evaluation):
    def overall(model, metric):
        return rows_of(evaluation, model=model, cohorting="overall", metric=metric)[0]

    for metric in DIRECT:
        expected = overall("sakt/rl", metric)["value"] - overall("sakt/baseline", metric)["value"]
        assert overall("sakt/rl", f"{metric}_vs_baseline")["value"] == pytest.approx(expected)
    twins = scored(lengths(100), ["dkt/baseline"])
    twins.p["dkt/rl"] = twins.p["dkt/baseline"]
    (row,) = rows_of(evaluated(twins), cohorting="overall", metric="auc_vs_baseline")
    assert (row["low"], row["high"]) == (0, 0)


@pytest.mark.parametrize("cohorting", ["volume", "progress"])
def test_the_published_summary(evaluation, cohorting):
    bins = rows_of(evaluation, model="dkt/rl", cohorting=cohorting, metric="auc")
    auc = np.array([row["value"] for row in bins])
    expected = {"mean": auc.mean(), "sd": auc.std(ddof=1), "median": np.median(auc), "max": auc.max()}
    for name, value in (expected | {"gap": auc[-1] - auc[0], "min": auc.min()}).items():
        (row,) = rows_of(evaluation, model="dkt/rl", metric=f"{cohorting}_auc_{name}")
        assert row["low"] <= row["value"] == pytest.approx(value) and value <= row["high"]
    assert row["reason"] == f"worst cohort: {bins[auc.argmin()]['cohort']}"


def test_the_gate_is_averaged_by_skill_and_by_evidence(whole, evaluation):
    alpha, skill = whole.alpha["dkt/rl"], np.array(whole.attempts["skill_id"].to_pylist())
    by_skill, by_evidence = evaluation.gate["skill"], evaluation.gate["evidence"]
    found = dict(zip(by_skill.labels, by_skill.alpha["dkt/rl"].value, strict=True))
    assert found["add"] == pytest.approx(alpha[skill != "divide"].mean())
    assert found["carry"] == pytest.approx(alpha[skill == "add~~carry"].mean())
    assert by_evidence.alpha["dkt/rl"].value[1] == pytest.approx(alpha[whole.evidence_before].mean())
