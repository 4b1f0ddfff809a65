"""The section that explains the gate, and which evidence the models lean on."""

from collections.abc import Iterator

import numpy as np

from raykt.evaluate import Estimate, Evaluation
from raykt.report import figures
from raykt.report.blocks import Cell, Grid, Section, Table, fixed, signed
from raykt.report.gains import evidence_name
from raykt.report.reliance import NEGLIGIBLE_RISE
from raykt.store import Manifest

MAX_ROWS = 12


def sections(evaluation: Evaluation, manifest: Manifest) -> Iterator[Section]:
    blocks: list[str | Table | Grid] = []
    if evaluation.gate:
        gated = list(evaluation.gate["skill"].alpha)
        curves = [
            figures.cohort_curves(
                f"gate-{name}",
                f"The gate: α by {name}",
                evaluation.cohortings[name],
                lines := {model.split("/")[0]: evaluation.estimates[model, name, "alpha"] for model in gated},
                [*lines.values(), Estimate(np.array([0.0, 1.0]), np.zeros(2), np.ones(2))],
                manifest,
            )
            for name in ("step", "volume")
        ]
        blocks += [
            "An rl model makes two predictions: one from past answers alone, and one corrected by "
            f"{evidence_name(manifest)}. Its gate blends them with a weight α. At 1 it ignores the "
            "correction, as it must before there is any evidence, and the lower it is, the more the "
            "evidence counts. α shows where the model leans, not whether leaning there helped.",
            Grid(curves),
            _with_and_without(evaluation, manifest),
            _by_skill(evaluation),
        ]
    if (importance := _importance(manifest)).rows:
        blocks.append(importance)
    if blocks:
        yield Section("gate", "The gate and the evidence" if evaluation.gate else "The evidence", blocks)


def _slices(evaluation: Evaluation, name: str, shown: dict[int, str]) -> list[list[Cell | str]]:
    slices = evaluation.gate[name]
    return [
        [label, *(_bar(each.value[i]) for each in slices.alpha.values()), f"{slices.attempts[i]:,.0f}"]
        for i, label in shown.items()
        if slices.attempts[i]
    ]


def _bar(alpha: float) -> Cell:
    return Cell(fixed(alpha, 2), bar=alpha if np.isfinite(alpha) else None)


def _with_and_without(evaluation: Evaluation, manifest: Manifest) -> Table:
    kinds = {"dialogue": manifest["profile"]["dialogues"], "aux_ value": manifest["profile"]["aux"]}
    kind = " or ".join(name for name, present in kinds.items() if present) or "evidence"
    shown = {0: f"No earlier {kind}", 1: f"An earlier {kind}"}
    rows = _slices(evaluation, "evidence", shown) if "evidence" in evaluation.gate else []
    return Table(
        "Mean α with and without evidence",
        ["Known at the attempt", *evaluation.gate["skill"].alpha, "Attempts"],
        rows,
    )


def _by_skill(evaluation: Evaluation) -> Table:
    skills = evaluation.gate["skill"]
    alpha = np.mean([each.value for each in skills.alpha.values()], 0)
    order = sorted(np.flatnonzero(np.isfinite(alpha)), key=lambda i: (alpha[i], skills.labels[i]))
    note = "Skills with too few students are left out." * bool(np.isnan(alpha[skills.attempts > 0]).any())
    if len(order) > MAX_ROWS:
        note = f"The {MAX_ROWS // 2} lowest and {MAX_ROWS // 2} highest of {len(order):,} skills. {note}"
        order = order[: MAX_ROWS // 2] + order[-MAX_ROWS // 2 :]
    rows = _slices(evaluation, "skill", {i: skills.labels[i] for i in order})
    return Table("Mean α by skill", ["Skill", *skills.alpha, "Attempts"], rows, note)


def _importance(manifest: Manifest) -> Table:
    rises = {
        model: each["importance"] for model, each in sorted(manifest["models"].items()) if each["importance"]
    }
    names = sorted({name for each in rises.values() for name in each})
    names.sort(key=lambda name: -sum(each.get(name) or 0 for each in rises.values()))
    # A floor keeps rises that are all next to nothing from filling their bars.
    most = max([NEGLIGIBLE_RISE, *(rise or 0 for each in rises.values() for rise in each.values())])
    rows = [
        [
            name,
            *(
                Cell(signed(rise := each.get(name) or 0, 4), bar=max(rise, 0) / most)
                for each in rises.values()
            ),
        ]
        for name in names[: 2 * MAX_ROWS]
    ]
    return Table(
        "Which evidence matters",
        ["Evidence", *rises],
        rows,
        "The rise in validation log loss when one input is replaced by its mean. Inputs that say "
        "the same thing cover for each other, and these figures have no intervals."
        + " No single input matters much here."
        * (most == NEGLIGIBLE_RISE),
    )
