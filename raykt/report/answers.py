"""The first screen: four questions, answered in plain words and no more firmly than the intervals allow.

It gives one overall AUC, in the first answer. The others give only differences.
"""

from raykt.evaluate import Evaluation
from raykt.report import advice, gains, short_histories
from raykt.report.blocks import Answer
from raykt.report.in_time import InTime
from raykt.store import Manifest

IN_USE = "Which model is in use?"
VARIANTS = {
    "baseline": "It predicts from past answers alone.",
    "features": "It predicts from past answers and the other evidence, joined.",
    "rl": "It predicts from past answers and the other evidence, weighed by the gate.",
}


def answers(evaluation: Evaluation, manifest: Manifest, in_time: InTime | None) -> list[Answer]:
    """From the top of the page down. An alarm goes first, as an answer that `leads`."""
    return [
        _refused_export(manifest)
        if _failed_checks(manifest)
        else advice.answer(evaluation, manifest, in_time),
        _in_use(manifest),
        short_histories.answer(evaluation, manifest["chosen"], in_time),
        gains.answer(evaluation, manifest),
    ]


def _failed_checks(manifest: Manifest) -> bool:
    return bool(manifest.get("checks") and manifest["checks"]["findings"])


def _refused_export(manifest: Manifest) -> Answer:
    """In place of the advice, which would be drawn from the suspect data."""
    warning = "The figures on this page come from that export. Do not act on them unless it proves right."
    reason = manifest["promotion"]["reason"]
    return Answer(
        "Can tonight's data be trusted?",
        "No. The export was refused.",
        "bad",
        [reason],
        [warning],
        leads=True,
    )


def _in_use(manifest: Manifest) -> Answer:
    promotion, chosen = manifest["promotion"], manifest["chosen"]
    champion, reason = promotion["champion"], _without_figures(promotion["reason"])
    if _failed_checks(manifest):
        reason = "Its export failed the checks."
    if promotion["promote"]:
        detail = [VARIANTS[chosen.split("/")[1]], reason]
        if champion:
            detail.append(f"It replaces {champion['model']} of run {champion['run_id']}.")
        if after := manifest.get("after"):
            detail.append(f"It also learned from term {after['term']}.")
        return Answer(IN_USE, f"Tonight's {chosen}, which was promoted.", "good", detail)
    refused = f"Tonight's {chosen} was not promoted."
    if champion:
        stays = f"Run {champion['run_id']} stays."
        return Answer(IN_USE, f"Still the earlier {champion['model']}. {refused}", "unsure", [reason, stays])
    return Answer(IN_USE, f"None yet. {refused}", "bad", [reason])


def _without_figures(reason: str) -> str:
    """A reason gives its finding, a colon, and then its figures. The section on the models has it whole."""
    finding, _, figures = reason.partition(": ")
    return f"{finding}." if "AUC" in figures else reason
