"""The section that says, by name, what the night's model leans on."""

from collections.abc import Iterator
from typing import Any

from raykt.report.blocks import Cell, Grid, Section, Table, signed
from raykt.store import Manifest

NEGLIGIBLE_RISE = 0.001  # in log loss


def sections(manifest: Manifest) -> Iterator[Section]:
    model = manifest["chosen"]
    families, weights = (manifest["models"][model].get(key) for key in ("families", "features"))
    if not families:  # there were no validation attempts to measure them on
        return
    name = max(families, key=lambda name: families[name]["loss_rise"])
    about = families[name]["about"]
    finding = f"{model} leans most on `{name}`: {about[0].lower()}{about[1:]}."
    if families[name]["loss_rise"] < NEGLIGIBLE_RISE:
        finding = f"No single family of features matters much to {model}."
    tables = Grid([_families(families), _features(weights or {})])
    yield Section("reliance", "What the model leans on", [finding, tables])


def _families(families: dict[str, dict[str, Any]]) -> Table:
    rises = {name: family["loss_rise"] for name, family in families.items()}
    full_bar = max(NEGLIGIBLE_RISE, *rises.values())
    rows = [
        [Cell(name, families[name]["about"]), Cell(signed(rise, 4), bar=max(rise, 0) / full_bar)]
        for name, rise in sorted(rises.items(), key=lambda entry: -entry[1])
    ]
    note = (
        "The rise in validation log loss when a family's features are replaced by their usual values. "
        "Families that say the same thing cover for each other, and these figures have no intervals."
    )
    return Table("Families of features", ["Family", "Loss without it"], rows, note)


def _features(weights: dict[str, float]) -> Table:
    full_bar = max(map(abs, weights.values()), default=0) or 1
    rows: list[list[Cell | str]] = [
        [name, Cell(signed(weight, 2), bar=abs(weight) / full_bar)]
        for name, weight in sorted(weights.items(), key=lambda entry: -abs(entry[1]))
    ]
    note = (
        "How far one standard deviation of the feature moves the log-odds of a right answer. Related "
        "features share their weight, and may take opposite signs. A weight is not a cause."
    )
    return Table("The heaviest features", ["Feature", "Weight"], rows, note)
