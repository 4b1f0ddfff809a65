"""Whether the dialogues and the gate helped, by paired differences on held-out students."""

import numpy as np

from raykt.evaluate import Estimate, Evaluation
from raykt.report.blocks import Answer, listed, phrase, signed
from raykt.store import Manifest


def answer(evaluation: Evaluation, manifest: Manifest) -> Answer:
    return Answer("Did the dialogues and the gate help?", *_verdict(evaluation, manifest))


def evidence_name(manifest: Manifest) -> str:
    sources = {"dialogues": manifest["profile"]["dialogues"], "aux_ columns": manifest["profile"]["aux"]}
    return f"the {listed([name for name, present in sources.items() if present]) or 'added features'}"


def comparisons(evaluation: Evaluation, other: str) -> dict[str, Estimate]:
    """Each model's overall AUC less that of its backbone's `other` variant, where both ran."""
    keys = {model: (model, "overall", f"auc_vs_{other}") for model in evaluation.models}
    return {model: evaluation.estimates[key] for model, key in keys.items() if key in evaluation.estimates}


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


def _verdict(evaluation: Evaluation, manifest: Manifest) -> tuple[str, str, list[str]]:
    with_evidence, with_gate = comparisons(evaluation, "baseline"), comparisons(evaluation, "features")
    if not with_evidence and not with_gate:
        if manifest["profile"]["dialogues"] or manifest["profile"]["aux"]:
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
    verdicts, detail, tones = [], ["This is measured on held-out students."], set()
    if not manifest["profile"]["dialogues"]:
        detail.append("This run used no dialogues.")
    for name, against, tests in (
        (evidence_name(manifest), "past answers alone", with_evidence),
        ("the gate", "having no gate", with_gate),
    ):
        subject = name[0].upper() + name[1:]
        if not tests:
            detail.append(f"{subject} went untested: the variant to compare with did not run.")
            continue
        outcome, tone, model = _finding(tests, manifest["chosen"])
        verdicts.append(f"{subject} {outcome}.")
        detail.append(f"Compared with {against}, {model} changes AUC by {phrase(tests[model], signed)}.")
        if tone == "plain" and tests[model].signs()[0]:
            detail.append(f"That is borderline, as one of {len(tests)} comparisons.")
        if tests is with_evidence and tone == "good":
            detail += _for_short_histories(evaluation, model)
        tones.add(tone)
    for model, name, cohort in harmed(evaluation)[:1]:
        detail.append(f"But {model} is worse than its baseline in the {name} cohort {cohort}.")
        tones.add("unsure")
    if len(verdicts) == 2 and tones == {"plain"}:
        verdicts = [f"Neither {evidence_name(manifest)} nor the gate made a clear difference."]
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


def _finding(tests: dict[str, Estimate], chosen: str) -> tuple[str, str, str]:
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
