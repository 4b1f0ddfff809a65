"""The picture of one student's mastery over time. It is drawn on request, and is not in a run's report."""

import io
from typing import Any

import pandas as pd
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from raykt.report.figures import GREY, LOOKS, style

COLUMNS, TITLE_LENGTH = 3, 24
LINE, RIGHT, WRONG = LOOKS["baseline"]["color"], LOOKS["rl"]["color"], "#D55E00"
BETWEEN = "Between attempts, mastery moves with idle time and with answers in other skills."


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
        figure.supxlabel(
            f"{across}. ▲ right, ▼ wrong. The band is a 95% interval.\n{BETWEEN}", size=9, color=GREY
        )
        figure.savefig(picture, format=kind, dpi=130)
    return picture.getvalue()


def _panel(axes: Axes, now: dict[str, Any], steps: pd.DataFrame, is_timed: bool) -> None:
    across = "timestamp" if is_timed else "step"
    ends = [now] if is_timed else []  # without times, the present has no place on the axis
    x = [*steps[across], *(each["as_of"] for each in ends)]
    low, high = ([*steps[name], *(each[name] for each in ends)] for name in ("low", "high"))
    axes.fill_between(x, low, high, color=LINE, alpha=0.13, linewidth=0)
    # An answer is a jump. The slope between two is idle time, and the answers in other skills.
    jumps = steps[["mastery_before", "mastery"]].to_numpy().ravel()
    line = [*jumps, *(each["mastery"] for each in ends)]
    axes.plot([each for each in x for _ in range(2)][: len(line)], line, color=LINE, linewidth=1.2)
    for correct, marker, colour in (1, "^", RIGHT), (0, "v", WRONG):
        own = steps[steps["correct"] == correct]
        axes.plot(own[across], own["mastery"], marker, color=colour)
    name = now["skill_id"]
    name = name if len(name) <= TITLE_LENGTH else name[: TITLE_LENGTH - 1] + "…"
    axes.set_title(f"Skill {name}: now {now['mastery']:.2f}", loc="left", size=9.5)
    axes.set_ylim(0, 1)
    axes.tick_params(labelbottom=True)
    if is_timed:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
