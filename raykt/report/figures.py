"""The figures. Each is one small panel, so that it stays legible at a phone's width."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any, get_args

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from scipy.stats import beta

from raykt.config.train import Backbone
from raykt.evaluate import Cohorting, Estimate, Evaluation
from raykt.report.blocks import Picture
from raykt.schema import REFERENCE
from raykt.store import Manifest

INK, GREY = "#1c2430", "#66707d"
# Okabe and Ito's colours. Markers repeat what they say, for print without colour.
LOOKS: dict[str, dict[str, Any]] = {
    "baseline": {"color": "#0072B2", "marker": "o"},
    "features": {"color": "#E69F00", "marker": "s"},
    "rl": {"color": "#009E73", "marker": "^"},
    "item difficulty": {"color": INK, "marker": "x", "linewidth": 0.8, "markersize": 3},
}
BACKBONE_LOOKS = ("#D55E00", "D"), ("#0072B2", "v"), ("#CC79A7", "P"), ("#56B4E9", "X")
LOOKS |= {
    name: {"color": colour, "marker": marker}
    for name, (colour, marker) in zip(get_args(Backbone), cycle(BACKBONE_LOOKS))
}
LIVE_LOOKS = {"color": "#009E73", "marker": "o"}, {"color": "#D55E00", "marker": "s"}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "raykt",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": "#c5cbd3",
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "legend.columnspacing": 1.1,
    "legend.handletextpad": 0.4,
    "legend.handlelength": 1.6,
    "legend.borderaxespad": 0,
    "lines.linewidth": 1.5,
    "lines.markersize": 3.6,
}
AXIS_NAMES = {
    "volume": "Student's total attempts",
    "progress": "Progress through the student's history",
    "step": "Attempt number",
}


@contextmanager
def style() -> Iterator[None]:
    """Ours alone: a user's matplotlibrc must not change the report."""
    with matplotlib.style.context(["default", STYLE]):
        yield


def by_backbone(evaluation: Evaluation) -> dict[str, dict[str, str]]:
    """Each backbone's models by the name of their line, with the reference."""
    lines: dict[str, dict[str, str]] = {}
    for model in evaluation.models[:-1]:
        backbone, variant = model.split("/")
        lines.setdefault(backbone, {})[variant] = model
    return {backbone: {**models, "item difficulty": REFERENCE} for backbone, models in lines.items()}


def cohort_curves(
    name: str,
    title: str,
    cohorting: Cohorting,
    lines: dict[str, Estimate],
    span: Sequence[Estimate],
    manifest: Manifest,
) -> Picture:
    """The published figure. The left axis covers `span`, so that figures side by side share it."""
    slanted = len(cohorting.labels) * max(map(len, cohorting.labels)) > 36
    axes = _panel(title, AXIS_NAMES[cohorting.name], manifest, bottom=0.235 if slanted else 0.15)
    x = np.arange(len(cohorting.labels))
    for label, estimate in lines.items():
        _line(axes, x, estimate, label)
    ends = np.concatenate([part for each in span for part in (each.value, *each.interval())])
    if np.isfinite(ends).any():
        axes.set_ylim(max(np.nanmin(ends) - 0.02, 0), min(np.nanmax(ends) + 0.02, 1.005))
    else:
        axes.set_ylim(0, 1)
        axes.text(0.5, 0.5, "Too little data in every cohort", ha="center", transform=axes.transAxes)
    axes.set_xlim(-0.4, len(x) - 0.6)
    axes.set_xticks(x, cohorting.labels)
    if slanted:
        axes.set_xticklabels(cohorting.labels, rotation=35, ha="right", rotation_mode="anchor")
    sizes = axes.twinx()
    sizes.plot(
        x, cohorting.attempts, color="#98a1ad", linestyle="--", linewidth=1, marker="." * (len(x) == 1)
    )
    sizes.set_ylim(0, cohorting.attempts.max() * 1.15)
    sizes.set_ylabel("Attempts in the bin (dashed)")
    sizes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    sizes.yaxis.set_major_formatter(EngFormatter(sep=""))
    return _finish(axes, name, f"{title}, by {AXIS_NAMES[cohorting.name].lower()}, with 95% interval bands")


def reliability(backbone: str, models: dict[str, str], evaluation: Evaluation, manifest: Manifest) -> Picture:
    axes = _panel(f"{backbone.upper()}: reliability", "Predicted chance of a right answer", manifest)
    axes.plot([0, 1], [0, 1], color="#98a1ad", linewidth=0.8)
    for label, model in models.items():
        curve = evaluation.reliability[model]
        _line(axes, curve.predicted, curve.observed, label)
    axes.set(xlim=(0, 1), ylim=(0, 1), ylabel="Share answered right")
    return _finish(
        axes, f"reliability-{backbone}", f"Observed against predicted rates for {backbone.upper()}"
    )


def training(backbone: str, models: dict[str, str], manifest: Manifest) -> Picture:
    title = f"{backbone.upper()}: log loss in training"
    axes = _panel(title, "Epoch (solid: validation; dashed: training)", manifest)
    for label, model in models.items():
        folds = manifest["models"].get(model, {}).get("curves", [])
        points = [
            [[point[key] for key in ("epoch", "train_loss", "validation_loss")] for point in across_folds]
            for across_folds in zip(*folds, strict=False)
        ]
        if points:
            epoch, train, validation = np.array(points, float).mean(1).T
            axes.plot(epoch, validation, label=label, **LOOKS[label])
            axes.plot(epoch, train, color=LOOKS[label]["color"], linestyle="--", linewidth=0.9)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    return _finish(
        axes, f"training-{backbone}", f"Training and validation loss by epoch for {backbone.upper()}"
    )


def held_out_trend(runs: Sequence[Manifest]) -> Picture:
    axes = _nights_panel("Held-out AUC over the nights", "Run (hollow: not promoted)", runs)
    chosen = [run["headline"][run["chosen"]] for run in runs]
    look = LOOKS["baseline"]
    auc = _nights_line(axes, chosen, "the night's model", look)
    refused = np.flatnonzero([not run["promotion"]["promote"] for run in runs])
    axes.plot(refused, auc[refused], "o", color=look["color"], markerfacecolor="white", markersize=5)
    reference = np.array([run["headline"][REFERENCE]["auc"] for run in runs], float)
    axes.plot(reference, label="item difficulty", color=INK, linewidth=0.8)
    return _finish(axes, "trend", "The held-out AUC of each night's model, with its 95% interval")


def live_trend(
    name: str, title: str, runs: Sequence[Manifest], lines: dict[str, list[dict[str, Any]]]
) -> Picture:
    """Each line has a night's figures for each run, which are empty where it had none."""
    axes = _nights_panel(title, "Run", runs)
    for (label, nights), look in zip(lines.items(), LIVE_LOOKS, strict=False):
        _nights_line(axes, nights, label, look)
    return _finish(axes, name, f"{title}, with 95% intervals")


def learning_curve(
    name: str, title: str, students: np.ndarray, right: np.ndarray, manifest: Manifest
) -> Picture:
    """`students` made a first attempt at the skill, a second, and so on. `right` of them were right."""
    axes = _panel(title, "Attempt at the skill (below it: students)", manifest, bottom=0.19)
    x, colour = np.arange(1, len(students) + 1), LOOKS["baseline"]["color"]
    low, high = beta.ppf([[0.025], [0.975]], right + 0.5, students - right + 0.5)  # Jeffreys' interval
    axes.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)
    axes.plot(x, right / students, color=colour, marker="o")
    counts = (f"{count:,}" if count < 1000 else f"{count / 1000:.0f}k" for count in students)
    axes.set_xticks(x, [f"{number}\n{count}" for number, count in zip(x, counts, strict=True)])
    axes.set(ylim=(0, 1), ylabel="Share answered right")
    return _finish(axes, name, f"{title}: the share of right answers by attempt, with a 95% interval band")


def _nights_panel(title: str, x_name: str, runs: Sequence[Manifest]) -> Axes:
    axes = _panel(title, x_name, runs[-1])
    ticks = np.unique(np.linspace(0, len(runs) - 1, 4).round().astype(int))
    axes.set_xticks(ticks, [runs[i]["started_at"][:10] for i in ticks])
    axes.set_xlim(-0.3, len(runs) - 0.7)
    return axes


def _nights_line(axes: Axes, nights: list[dict[str, Any]], label: str, look: dict[str, Any]) -> np.ndarray:
    auc, low, high = (
        np.array([night.get(key) for night in nights], float) for key in ("auc", "auc_low", "auc_high")
    )
    x = np.arange(len(nights))
    axes.plot(x, auc, label=label, **look, markersize=3.6 if len(x) <= 40 else 1.2)
    _band(axes, x, low, high, look["color"])
    return auc


def _panel(title: str, x_name: str, manifest: Manifest, bottom: float = 0.15) -> Axes:
    figure = Figure(figsize=(4.5, 3.45))
    axes = figure.add_axes((0.125, bottom, 0.745, 0.835 - bottom))  # a layout pass would draw it twice
    figure.text(0.02, 0.945, title, size=10.5, weight="bold")
    figure.text(0.4975, 0.025, x_name, ha="center", color=GREY)
    if manifest["synthetic"]:
        figure.text(0.98, 0.945, "Synthetic data", ha="right", size=8, color="#8a4b00")
    axes.grid(axis="y", color="#e9ecf0")
    axes.set_axisbelow(True)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return axes


def _line(axes: Axes, x: Any, estimate: Estimate, label: str) -> None:
    axes.plot(x, estimate.value, label=label, **LOOKS[label])
    if label != "item difficulty":
        _band(axes, x, *estimate.interval(), LOOKS[label]["color"])


def _band(axes: Axes, x: Any, low: np.ndarray, high: np.ndarray, colour: str) -> None:
    axes.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)
    banded = np.pad(np.isfinite(low), 1)
    alone = banded[1:-1] & ~banded[:-2] & ~banded[2:]  # a band needs two points
    if alone.any():
        axes.vlines(x[alone], low[alone], high[alone], color=colour, alpha=0.25, linewidth=6)


def _finish(axes: Axes, name: str, description: str) -> Picture:
    figure, svg = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    if (entries := axes.get_legend_handles_labels())[0]:
        figure.legend(*entries, loc="upper left", bbox_to_anchor=(0.01, 0.93), ncols=4)
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(name, description, svg.getvalue())
