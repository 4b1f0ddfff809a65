"""Whether students with short histories are served as well as the rest."""

from math import isfinite

import numpy as np

from raykt.evaluate import Evaluation
from raykt.evaluate.cohorts import SHORT_SHARE
from raykt.report.advice import CHANCE_AUC
from raykt.report.blocks import Answer, counted, signed
from raykt.report.in_time import CohortScore, Interval, InTime
from raykt.schema import REFERENCE

QUESTION = "Are students with short histories served as well as the rest?"
SMALL_GAP = 0.02  # of AUC: "as well" needs an interval that rules out a larger gap
WIDEST_INTERVAL = 0.2  # of a gap in time. With a wider one that includes 0, held-out students answer


def answer(evaluation: Evaluation, model: str, in_time: InTime | None) -> Answer:
    return (in_time and _from_in_time(in_time)) or _from_held_out(evaluation, model)


def _from_in_time(in_time: InTime) -> Answer | None:
    """None where there are too few attempts in time."""
    cohorts = in_time.cohorts["volume"]
    students = np.array([cohort.students for cohort in cohorts])
    share_so_far = students.cumsum() / students.sum()
    # The nearest split, as one cohort of tied volumes may hold most of the students.
    count = int(np.abs(share_so_far - SHORT_SHARE).argmin()) + 1
    short, rest = (
        [cohort for cohort in side if isfinite(cohort.metrics["auc"].low)]
        for side in (cohorts[:count], cohorts[count:])
    )
    if not short or not rest:
        return None
    gap = _mean_auc_gap(short, rest)
    if gap.low < 0 < gap.high and gap.high - gap.low > WIDEST_INTERVAL:
        return None
    totals = dict.fromkeys([short[0].label.split("–")[0], short[-1].label.split("–")[-1]])
    basis = "On the live attempts" if in_time.is_live else "In the backtest"
    detail = [_in_words(basis, sum(cohort.students for cohort in short), "–".join(totals), gap)]
    return Answer(QUESTION, *_verdict(gap, in_time.overall.metrics["auc"].low > CHANCE_AUC), detail)


def _mean_auc_gap(short: list[CohortScore], rest: list[CohortScore]) -> Interval:
    """Each side's mean AUC, weighted by attempts. The cohorts share no student, so errors add as squares."""
    short_attempts, rest_attempts = (np.array([each.attempts for each in side]) for side in (short, rest))
    weight = np.append(short_attempts / short_attempts.sum(), -rest_attempts / rest_attempts.sum())
    auc, low, high = np.array([cohort.metrics["auc"] for cohort in short + rest]).T
    gap = weight @ auc
    down = np.linalg.norm(weight * np.where(weight > 0, auc - low, high - auc))
    up = np.linalg.norm(weight * np.where(weight > 0, high - auc, auc - low))
    return Interval(gap, gap - down, gap + up)


def _from_held_out(evaluation: Evaluation, model: str) -> Answer:
    history, estimates = evaluation.cohortings["history"], evaluation.estimates
    if len(history.labels) < 2:
        everyone = f"Every scored student has {_attempts(history.labels[0])}."
        return Answer(QUESTION, "There is no one to compare.", "plain", [everyone])
    gap = estimates.get((model, "history", "auc_gap"))
    if gap is None or np.isnan(gap.se[0]):
        needed = "It takes more students with both right and wrong answers."
        return Answer(QUESTION, "There is too little data to tell.", "unsure", [needed])
    interval = Interval(*gap.first())
    detail = [_in_words("Among held-out students", history.students[0], history.labels[0], interval)]
    sign, reference = gap.signs()[0], estimates[REFERENCE, "history", "auc_gap"]
    if sign and reference.signs()[0] == sign:
        detail.append(
            f"Item difficulty alone has a gap too ({signed(reference.value[0])}), which is not the "
            "model's doing."
        )
    if estimates[model, "history", "auc_vs_reference_gap"].signs()[0] < 0:
        for_short, for_rest = estimates[model, "history", "auc_vs_reference"].value
        detail.append(
            f"Over item difficulty, the model adds less for them: {signed(for_short)} against "
            f"{signed(for_rest)}."
        )
    _, lowest_auc, _ = estimates[model, "overall", "auc"].first()
    return Answer(QUESTION, *_verdict(interval, lowest_auc > CHANCE_AUC), detail)


def _verdict(gap: Interval, beats_chance: bool) -> tuple[str, str]:
    if gap.high < 0:
        return "No. Their answers are predicted less well.", "bad"
    if not beats_chance:
        return "The model is not shown to serve anyone well.", "bad"
    if gap.low > 0:
        return "Yes. Their answers are predicted better.", "good"
    if gap.low > -SMALL_GAP:
        return f"Yes, to within {SMALL_GAP} of AUC.", "good"
    return "No clear gap, but one cannot be ruled out.", "unsure"


def _in_words(basis: str, students: int, totals: str, gap: Interval) -> str:
    return (
        f"{basis}, AUC for the {counted(students, 'student')} with {_attempts(totals)} differs from the "
        f"others' by {signed(gap.value)} ({signed(gap.low)} to {signed(gap.high)})."
    )


def _attempts(totals: str) -> str:
    return f"{totals} attempt{'s' * (totals != '1')}"
