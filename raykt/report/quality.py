"""The sections on the models as a whole: their scores, their calibration and their thresholds."""

from raykt.evaluate import METRICS, Evaluation
from raykt.report import figures
from raykt.report.blocks import (
    METRIC_NAMES,
    Cell,
    Grid,
    Section,
    Table,
    cells,
    difference_cells,
    fixed,
    model_name,
    percent,
)
from raykt.report.gains import comparisons, evidence_name
from raykt.schema import REFERENCE
from raykt.store import Manifest

HELD_OUT = (
    "This is the comparison that research papers publish: each model is scored on students whom it did not "
    "train on. It has learned from their classmates' answers to the same items, later ones too, so these "
    "figures are likely to flatter. Use them to compare models and cohorts. The sections down to "
    "“Acting on a prediction” are all measured this way."
)


def overall(evaluation: Evaluation, manifest: Manifest) -> Section:
    estimates = evaluation.estimates
    scores = Table(
        "The comparison by held-out students",
        ["Model", *METRIC_NAMES.values()],
        [
            [
                Cell(model_name(model), "this run's choice" * (model == manifest["chosen"])),
                *(cells(estimates[model, "overall", metric])[0] for metric in METRICS),
            ]
            for model in evaluation.models
        ],
        "Higher is better for AUC and ACC, and lower for the rest. The run chose its model on validation "
        "students, not from this table.",
    )
    rows = []
    for other in "baseline", "features":
        tests = comparisons(evaluation, other)
        for model in tests:
            differences = (
                difference_cells(
                    estimates[model, "overall", f"{metric}_vs_{other}"],
                    len(tests),
                    1 if metric in ("auc", "acc") else -1,
                )
                for metric in METRICS
            )
            rows.append([Cell(model, f"against {other}"), *(each[0] for each in differences)])
    paired = Table(
        f"What {evidence_name(manifest)} and the gate change",
        scores.header,
        rows,
        "Each difference is paired on the same students, so it is sharper than the two intervals above "
        "suggest. ▲ marks a gain and ▼ a loss that holds after allowing for the number of models compared.",
    )
    return Section("models", "Held-out students", [HELD_OUT, scores, paired, _promotion(manifest)])


def _promotion(manifest: Manifest) -> str:
    promotion = manifest["promotion"]
    text = f"{manifest['chosen']} was {'' if promotion['promote'] else 'not '}promoted. {promotion['reason']}"
    if 0 < promotion.get("details", {}).get("students", 0) < manifest["split"]["scored_students"]:
        text += " That check uses only some of the students above, so its figures differ."
    return text


def calibration(evaluation: Evaluation, manifest: Manifest) -> Section:
    model, rows = manifest["chosen"], []
    for name in "overall", "step":
        wrong = 1 - evaluation.estimates[REFERENCE, name, "correct_rate"].value
        threshold, precision, recall = (
            evaluation.estimates[model, name, metric] for metric in ("threshold", "precision", "recall")
        )
        columns = (
            evaluation.cohortings[name].labels,
            map(percent, wrong),
            (fixed(each, 2) for each in threshold.value),
            cells(precision, percent),
            cells(recall, percent),
        )
        rows += [row for row in zip(*columns, strict=True) if row[2] != fixed(None)]
    thresholds = Table(
        f"Flagging likely wrong answers with {model}",
        ["Attempt number", "Wrong answers", "Flag when p is below", "Precision", "Recall"],
        rows,
        "Precision is the share of flagged attempts that were wrong; recall is the share of wrong answers "
        "that were flagged. Validation students chose the thresholds, and other students measured them. "
        "metrics.csv has them for every cohort.",
    )
    diagrams = [
        figures.reliability(backbone, models, evaluation, manifest)
        for backbone, models in figures.by_backbone(evaluation).items()
    ]
    return Section(
        "calibration",
        "Acting on a prediction",
        [
            "When a model says 70%, about 70% of those answers should be right. The closer a line keeps "
            "to the diagonal, the more its probabilities can be taken at face value.",
            Grid(diagrams),
            thresholds if rows else "There were too few validation students to choose a threshold.",
        ],
    )
