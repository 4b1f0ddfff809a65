"""The first screen: four questions, answered in plain words and no more firmly than the intervals allow."""

from dataclasses import dataclass

import numpy as np

from raykt.evaluate import Estimate, Evaluation
from raykt.report.blocks import Run, counted, fixed, listed, percent, phrase, signed
from raykt.schema import REFERENCE

SMALL_GAP = 0.02  # of AUC: "as well" needs an interval that rules out a larger gap

FIRM, ROUGH = 0.02, 0.1  # half the width of an interval
VARIANTS = {
    "baseline": "It predicts from past answers alone.",
    "features": "It predicts from past answers and the other evidence, joined.",
    "rl": "It predicts from past answers and the other evidence, weighed by the gate.",
}


@dataclass(frozen=True)
class Answer:
    question: str
    verdict: str
    tone: str  # good, bad, unsure or plain
    detail: list[str]


def answers(evaluation: Evaluation, run: Run) -> list[Answer]:
    return [
        Answer(
            "Are students with short histories served as well as the rest?",
            *_short(evaluation, run["chosen"]),
        ),
        Answer("Did the dialogues and the gate help?", *_helped(evaluation, run)),
        Answer("How sure is that?", *_sure(evaluation, run["chosen"])),
        Answer("Which model is in use?", *_in_use(run)),
    ]


def evidence_name(run: Run) -> str:
    sources = {"dialogues": run["profile"]["dialogues"], "aux_ columns": run["profile"]["aux"]}
    return f"the {listed([name for name, present in sources.items() if present]) or 'added features'}"


def comparisons(evaluation: Evaluation, other: str) -> dict[str, Estimate]:
    """Each model's overall AUC less that of its backbone's `other` variant, where both ran."""
    keys = {model: (model, "overall", f"auc_vs_{other}") for model in evaluation.models}
    return {model: evaluation.estimates[key] for model, key in keys.items() if key in evaluation.estimates}


def _short(evaluation: Evaluation, model: str) -> tuple[str, str, list[str]]:
    history = evaluation.cohortings["history"]
    if len(history.labels) < 2:
        everyone = f"Every scored student has {_attempts(history.labels[0])}."
        return "There is no one to compare.", "plain", [everyone]
    gap = evaluation.estimates.get((model, "history", "auc_gap"))
    if gap is None or np.isnan(gap.se[0]):
        return (
            "There is too little data to tell.",
            "unsure",
            ["It takes more students with both right and wrong answers."],
        )
    short, rest = evaluation.estimates[model, "history", "auc"].value
    detail = [
        f"AUC is {fixed(short)} for the {counted(history.students[0], 'student')} with "
        f"{_attempts(history.labels[0])}, "
        f"and {fixed(rest)} for the other {history.students[1]:,}: a gap of {phrase(gap, signed)}."
    ]
    sign, least = gap.signs()[0], gap.interval()[0][0]
    reference = evaluation.estimates[REFERENCE, "history", "auc_gap"]
    adds = evaluation.estimates[model, "history", "auc_vs_reference"].value
    if sign and reference.signs()[0] == sign:
        detail.append(
            f"Item difficulty alone has a gap too ({signed(reference.value[0])}), which is not the "
            "model's doing."
        )
    if evaluation.estimates[model, "history", "auc_vs_reference_gap"].signs()[0] < 0:
        detail.append(
            f"Over item difficulty, the model adds less for them: {signed(adds[0])} against "
            f"{signed(adds[1])}."
        )
    if sign < 0:
        return "No. Their answers are predicted less well.", "bad", detail
    if evaluation.estimates[model, "overall", "auc"].interval()[0][0] <= 0.5:
        return "The model is not shown to serve anyone well.", "bad", detail
    if sign > 0:
        return "Yes. Their answers are predicted better.", "good", detail
    if least > -SMALL_GAP:
        return f"Yes, to within {SMALL_GAP} of AUC.", "good", detail
    return "No clear gap, but one cannot be ruled out.", "unsure", detail


def _helped(evaluation: Evaluation, run: Run) -> tuple[str, str, list[str]]:
    evidence, gate = comparisons(evaluation, "baseline"), comparisons(evaluation, "features")
    if not evidence and not gate:
        if run["profile"]["dialogues"] or run["profile"]["aux"]:
            return (
                "Not tested in this run.",
                "plain",
                ["It takes two variants of one backbone to compare."],
            )
        return (
            "Not tested: this run used no dialogues.",
            "plain",
            ["Only the baseline ran, on the answers alone."],
        )
    verdicts, detail, tones = [], [], set()
    if not run["profile"]["dialogues"]:
        detail.append("This run used no dialogues.")
    for name, against, tests in (
        (evidence_name(run), "past answers alone", evidence),
        ("the gate", "having no gate", gate),
    ):
        subject = name[0].upper() + name[1:]
        if not tests:
            detail.append(f"{subject} went untested: the variant to compare with did not run.")
            continue
        outcome, tone, model = _outcome(tests, run["chosen"])
        verdicts.append(f"{subject} {outcome}.")
        detail.append(f"Compared with {against}, {model} changes AUC by {phrase(tests[model], signed)}.")
        if tone == "plain" and tests[model].signs()[0]:
            detail.append(f"That is borderline, as one of {len(tests)} comparisons.")
        if tests is evidence and tone == "good":
            detail += _for_short_histories(evaluation, model)
        tones.add(tone)
    for model, name, cohort in harmed(evaluation)[:1]:
        detail.append(f"But {model} is worse than its baseline in the {name} cohort {cohort}.")
        tones.add("unsure")
    if len(verdicts) == 2 and tones == {"plain"}:
        verdicts = [f"Neither {evidence_name(run)} nor the gate made a clear difference."]
    return (
        " ".join(verdicts),
        next(tone for tone in ("bad", "unsure", "good", "plain") if tone in tones),
        detail,
    )


def _for_short_histories(evaluation: Evaluation, model: str) -> list[str]:
    """A gain overall may pass by the students it is meant for."""
    gain = evaluation.estimates.get((model, "history", "auc_vs_baseline"))
    if gain is None:
        return []
    sign = evaluation.estimates[model, "history", "auc_vs_baseline_gap"].signs()[0]
    share = {1: ", more than for the rest", 0: "", -1: ", less than for the rest"}[sign]
    return [f"For short histories the change is {phrase(gain, signed)}{share}."]


def _outcome(tests: dict[str, Estimate], chosen: str) -> tuple[str, str, str]:
    """What the comparisons show, its tone, and the model to quote: the night's own if it agrees."""
    signs = {model: each.signs(len(tests))[0] for model, each in tests.items()}
    nearest = sorted(tests, key=lambda model: (model != chosen, model.split("/")[0] != chosen.split("/")[0]))
    gains, losses = ([model for model in nearest if signs[model] == sign] for sign in (1, -1))
    if gains and losses:
        return "helped one model and hurt another", "unsure", losses[0]
    for models, verb, tone in (gains, "helped", "good"), (losses, "hurt", "bad"):
        if models:
            some = "" if len(models) == len(tests) else f" {len(models)} of {len(tests)} models"
            return verb + some, tone, models[0]
    if np.isnan(tests[nearest[0]].se[0]):
        return "cannot be judged on so little data", "unsure", nearest[0]
    return "made no clear difference", "plain", nearest[0]


def harmed(evaluation: Evaluation) -> list[tuple[str, str, str]]:
    """Each (model, cohorting, cohort) clearly worse than its baseline, allowing for all such looks."""
    tests = {
        (model, name): estimate
        for (model, name, metric), estimate in evaluation.estimates.items()
        if metric == "auc_vs_baseline" and name in ("volume", "progress", "step")
    }
    looks = sum(int(np.isfinite(each.se).sum()) for each in tests.values())
    return [
        (model, name, evaluation.cohortings[name].labels[i])
        for (model, name), estimate in tests.items()
        for i in np.flatnonzero(estimate.signs(looks) < 0)
    ]


def _sure(evaluation: Evaluation, model: str) -> tuple[str, str, list[str]]:
    overall, whole = evaluation.estimates[model, "overall", "auc"], evaluation.cohortings["overall"]
    basis = f"{counted(whole.attempts[0], 'attempt')} by {counted(whole.students[0], 'held-out student')}"
    if np.isnan(overall.se[0]):
        return "Not at all: there is too little data.", "bad", [f"No interval can be given from {basis}."]
    low, high = overall.interval()
    reach = (high[0] - low[0]) / 2
    verdict = f"{_firmness(reach).capitalize()} overall (AUC ±{fixed(reach)})"
    low_by_cohort, high_by_cohort = evaluation.estimates[model, "volume", "auc"].interval()
    if len(low_by_cohort) > 1 and np.isfinite(low_by_cohort).any():
        typical = np.nanmedian(high_by_cohort - low_by_cohort) / 2
        verdict += f", and {_firmness(typical)} for a typical cohort (±{fixed(typical)})"
    detail = [
        f"On {basis}, {model} has an AUC of {phrase(overall)} and calls "
        f"{percent(evaluation.estimates[model, 'overall', 'acc'].value[0])} of answers correctly."
    ]
    lead = {1: "That is clearly better than", 0: "That is not clearly better than", -1: "That is worse than"}
    sign = evaluation.estimates[model, "overall", "auc_vs_reference"].signs()[0]
    detail.append(
        f"{lead[sign]} item difficulty alone "
        f"({fixed(evaluation.estimates[REFERENCE, 'overall', 'auc'].value[0])})."
    )
    return f"{verdict}.", "plain" if sign > 0 and reach < FIRM else "unsure", detail


def _firmness(reach: float) -> str:
    return "firm" if reach < FIRM else "rough" if reach < ROUGH else "very rough"


def _in_use(run: Run) -> tuple[str, str, list[str]]:
    promotion, chosen = run["promotion"], run["chosen"]
    champion, reason = promotion["champion"], promotion["reason"]
    if 0 < promotion.get("details", {}).get("students", 0) < run["split"]["scored_students"]:
        reason += (
            " That check leaves out students who helped to choose it or to train the champion."
            if champion
            else " That check leaves out the students who helped to choose it."
        )
    if promotion["promote"]:
        replaces = [f"It replaces {champion['model']} of run {champion['run_id']}."] if champion else []
        return f"{chosen}, from this run.", "good", [VARIANTS[chosen.split("/")[1]], reason, *replaces]
    refused = f"This run's {chosen}, which this page describes, was not promoted. {reason}"
    if champion:
        return (
            f"Still {champion['model']}, from an earlier run.",
            "unsure",
            [refused, f"Run {champion['run_id']} stays."],
        )
    return "None yet.", "bad", [refused]


def _attempts(span: str) -> str:
    return f"{span} attempt{'s' * (span != '1')}"
