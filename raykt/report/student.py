"""The picture of one student's mastery over time. It is drawn on request, and is not in a run's report."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from raykt.report.figures import GREY, LOOKS, style

COLUMNS, TITLE_LENGTH = 3, 30
LINE, RIGHT, WRONG = LOOKS["baseline"]["color"], LOOKS["rl"]["color"], "#D55E00"


def draw_student(
    title: str, now: list[dict[str, Any]], over_time: pa.Table, below: float, kind: str
) -> bytes:
    """A panel for each of `now`, which are rows of the mastery table. `kind` is svg, png or pdf."""
    columns = min(COLUMNS, len(now))
    lines, picture = -(-len(now) // columns), io.BytesIO()
    steps = over_time.to_pandas()
    is_timed = steps["timestamp"].notna().all()
    with style():
        figure = Figure(figsize=(max(3.6 * columns, 6), 0.8 + 2.1 * lines), layout="constrained")
        panels = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel()
        for axes, skill in zip(panels, now, strict=False):
            _panel(axes, skill, steps[steps["skill_id"] == skill["skill_id"]], is_timed)
            axes.axhline(below, color=GREY, linestyle="--", linewidth=0.8)
        for axes in panels[len(now) :]:
            axes.set_visible(False)
        figure.suptitle(title, weight="bold")
        across = "Time (UTC)" if is_timed else "Attempt number"
        figure.supxlabel(f"{across}. ▲ right, ▼ wrong. The band is a 95% interval.", size=9, color=GREY)
        figure.savefig(picture, format=kind, dpi=130)
    return picture.getvalue()


def _panel(axes: Axes, now: dict[str, Any], steps: Any, is_timed: bool) -> None:
    x = steps["timestamp" if is_timed else "step"].tolist() + [now["as_of"]] * int(is_timed)
    mastery, low, high = (
        np.append(steps[name], [now[name]] * int(is_timed)) for name in ("mastery", "low", "high")
    )
    axes.fill_between(x, low, high, step="post", color=LINE, alpha=0.13, linewidth=0)
    axes.step(x, mastery, where="post", color=LINE, linewidth=1.2)
    for correct, marker, colour in (1, "^", RIGHT), (0, "v", WRONG):
        own = np.flatnonzero(steps["correct"] == correct)
        axes.plot([x[each] for each in own], mastery[own], marker, color=colour)
    name = now["skill_id"]
    name = name if len(name) <= TITLE_LENGTH else name[: TITLE_LENGTH - 1] + "…"
    axes.set_title(f"{name}: now {now['mastery']:.2f}", loc="left", size=9.5)
    axes.set_ylim(0, 1)
    axes.tick_params(labelbottom=True)
    if is_timed:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
