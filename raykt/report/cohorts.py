"""The sections on cohorts: the published figures and table, attempt numbers, and the term's own groups."""

from collections.abc import Iterator

import numpy as np

from raykt.evaluate import BINNED, Cohorting, Evaluation
from raykt.report import figures
from raykt.report.blocks import (
    MAX_GROUPS,
    METRIC_NAMES,
    NONE,
    Cell,
    Grid,
    Section,
    Table,
    cell,
    cells,
    cohorting_name,
    counted,
    difference_cells,
    fixed,
    listed,
    model_name,
    signed,
)
from raykt.report.gains import harmed
from raykt.schema import REFERENCE
from raykt.store import Manifest

TITLES = {
    "volume": "By length of history",
    "progress": "By progress through a history",
    "step": "By attempt number",
}
INTRODUCTIONS = {
    "volume": "Students are ranked by their total attempts and cut into ten volume cohorts, merged where "
    "totals tie. AUC also depends on which items a cohort met, so read each line against the thin black one, "
    "item difficulty alone.",
    "progress": "Each student's history is cut into ten equal parts, from the first attempts to the last. "
    "A history shorter than ten leaves some parts empty, so the bins do not hold the same students.",
    "step": "This shows how soon a model gets to know a student. At the first attempt it knows "
    "nothing about them.",
}


def sections(evaluation: Evaluation, manifest: Manifest) -> Iterator[Section]:
    for name, title in TITLES.items():
        cohorting = evaluation.cohortings[name]
        blocks: list[str | Table | Grid] = [INTRODUCTIONS[name]]
        blocks += (
            [_finding(evaluation, name, manifest["chosen"])]
            if name in BINNED
            else _first_gain(evaluation, manifest)
        )
        blocks += [
            _figures(evaluation, cohorting, manifest),
            _by_cohort(evaluation, cohorting, manifest["chosen"]),
        ]
        if name in BINNED:
            blocks += [_across_bins(evaluation, name, metric) for metric in ("auc", "acc")]
        yield Section(name, title, blocks)
    groups = [each for each in evaluation.cohortings.values() if each.is_group]
    if groups:
        yield Section(
            "groups", "By group", [block for each in groups for block in _group(evaluation, each, manifest)]
        )


def _figures(evaluation: Evaluation, cohorting: Cohorting, manifest: Manifest) -> Grid:
    name = cohorting.name
    return Grid(
        [
            figures.cohort_curves(
                f"{name}-{backbone}-{metric}",
                f"{backbone.upper()}: {METRIC_NAMES[metric]} by {name}",
                cohorting,
                {label: evaluation.estimates[model, name, metric] for label, model in models.items()},
                [evaluation.estimates[model, name, metric] for model in evaluation.models],
                manifest,
            )
            for metric in (("auc", "acc") if name in BINNED else ("auc",))
            for backbone, models in figures.by_backbone(evaluation).items()
        ]
    )


def _finding(evaluation: Evaluation, name: str, model: str) -> str:
    """Whether the bins differ by more than chance, and whether a flatter curve came at a cohort's cost."""
    across, labels = evaluation.spreads[model, name, "auc"], np.array(evaluation.cohortings[name].labels)
    sd, (chance, _, most) = across.figures["sd"][0], across.figures["sd_chance"]
    text = (
        f"For {model}, AUC has an SD of {fixed(sd)} across these bins, where chance alone would "
        f"give about {fixed(chance)}. "
    )
    signs = across.from_mean.signs()
    if np.isnan(chance):
        text = "There is too little data here to say whether the bins differ."
    elif signs.any():
        sides = [
            f"{side} the mean in bin{'s' * int(sum(signs == sign) > 1)} {listed(list(labels[signs == sign]))}"
            for side, sign in (("below", -1), ("above", 1))
            if sign in signs
        ]
        text += f"Allowing for the number of bins, it is clearly {', and '.join(sides)}."
        for i in np.flatnonzero(
            (signs < 0) & (evaluation.spreads[REFERENCE, name, "auc"].from_mean.signs() < 0)
        )[:1]:
            text += f" Item difficulty alone is low in bin {labels[i]} too."
    elif across.figures["sd"][1] > 0 and sd > most:
        text += "The bins differ by more than chance, though no single one stands out."
    else:
        text += "No bin clearly differs from the mean, so the ups and downs may be noise."
    losses = harmed(evaluation)
    for other in evaluation.models:
        if cohorts := [cohort for *where, cohort in losses if where == [other, name]]:
            text += (
                f" {other} is clearly worse than its baseline in {listed(cohorts)}: a loss, even "
                "if its curve is flatter."
            )
    return text


def _first_gain(evaluation: Evaluation, manifest: Manifest) -> Iterator[str]:
    model, labels = manifest["chosen"], evaluation.cohortings["step"].labels
    ahead = np.flatnonzero(evaluation.estimates[model, "step", "auc_vs_reference"].signs() > 0)
    if len(ahead):
        yield f"{model} is first clearly ahead of item difficulty alone at attempt {labels[ahead[0]]}."
    else:
        yield f"At no attempt number is {model} clearly ahead of item difficulty alone."
    if manifest["split"]["folds"] > 1 and evaluation.estimates[REFERENCE, "step", "auc"].value[0] < 0.5:
        yield (
            "An AUC below 0.5 at the first attempt can come from cross-validation itself. If all students "
            "begin with the same item, their predictions differ only by fold, and a fold that did well is "
            "predicted from the rest, who did worse."
        )


def _by_cohort(
    evaluation: Evaluation, cohorting: Cohorting, model: str, shown: list[int] | None = None
) -> Table:
    name, estimates = cohorting.name, evaluation.estimates
    first = cohorting_name(name)
    columns: dict[str, list] = {
        "AUC": cells(estimates[model, name, "auc"]),
        "Over item difficulty": difference_cells(estimates[model, name, "auc_vs_reference"]),
    }
    if (model, name, "auc_vs_baseline") in estimates:
        columns["Over its baseline"] = difference_cells(estimates[model, name, "auc_vs_baseline"])
    if not cohorting.is_group:  # the page travels furthest, so it gives nothing for groups that adds up
        columns["ACC"] = cells(estimates[model, name, "acc"])
    columns |= {
        "Students": [f"{each:,}" for each in cohorting.students],
        "Attempts": [f"{each:,}" for each in cohorting.attempts],
    }
    shown = list(range(len(cohorting.labels))) if shown is None else shown
    rows = [[cohorting.labels[i], *(column[i] for column in columns.values())] for i in shown]
    note = "▲ marks a gain and ▼ a loss that holds after allowing for the number of cohorts."
    if any(isinstance(each, Cell) and each.text == NONE for row in rows for each in row):
        note += (
            " A dash means too few students, answers all of one kind, or a withheld figure; "
            "metrics.csv says which."
        )
    return Table(f"{model} in each {'cohort' if name in TITLES else first}", [first, *columns], rows, note)


def _across_bins(evaluation: Evaluation, name: str, metric: str) -> Table:
    rows: list[list[Cell | str]] = []
    for model in evaluation.models:
        across = evaluation.spreads[model, name, metric]
        figure = across.figures
        if across.worst is None:
            continue
        rows.append(
            [
                model_name(model),
                cell(*figure["mean"]),
                Cell(fixed(figure["sd"][0])),
                cell(*figure["sd_chance"]),
                Cell(fixed(figure["min"][0]), f"in {evaluation.cohortings[name].labels[across.worst]}"),
                Cell(fixed(figure["max"][0])),
                Cell(fixed(figure["median"][0])),
                cell(*figure["gap"], signed),
            ]
        )
    header = ["Model", "Mean", "SD", "SD by chance", "Min", "Max", "Median", "Last bin less first"]
    return Table(f"{METRIC_NAMES[metric]} across the {name} bins", header, rows)


def _group(evaluation: Evaluation, cohorting: Cohorting, manifest: Manifest) -> Iterator[str | Table]:
    model, open_groups = manifest["chosen"], np.flatnonzero(~cohorting.withheld)
    behind = evaluation.estimates[model, cohorting.name, "auc_vs_reference"].signs() < 0
    shown = sorted(sorted(open_groups, key=lambda i: (not behind[i], -cohorting.students[i]))[:MAX_GROUPS])
    yield _by_cohort(evaluation, cohorting, model, shown)
    if len(open_groups) > MAX_GROUPS:
        yield (
            f"These are {MAX_GROUPS} of {len(open_groups):,} values of {cohorting.name}: any where "
            "the model is behind item difficulty, then the largest. metrics.csv has them all."
        )
    if cohorting.withheld_groups:
        yield (
            f"Withheld from {cohorting.name}: {counted(cohorting.withheld_groups, 'group')} of fewer than "
            f"{evaluation.min_group_students} scored students."
        )
