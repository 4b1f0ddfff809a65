"""Puts the report together."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from raykt.evaluate import Evaluation
from raykt.report.blocks import Grid, Picture, when
from raykt.report.in_time import in_time_of
from raykt.spreadsheet import to_csv
from raykt.store import Manifest


def render(
    evaluation: Evaluation,
    manifest: Manifest,
    earlier: list[Manifest],
    in_time_metrics: Sequence[pa.Table] = (),
) -> dict[str, bytes]:
    """The report's files by name.

    `earlier` holds the term's earlier manifests, oldest first. `in_time_metrics` holds the tidy table of the
    manifest's `live` or `backtest`, where it has one.
    """
    # Some of these load matplotlib.
    from raykt.report import (
        answers,
        cohorts,
        content,
        figures,
        gate,
        nights,
        quality,
        record,
        reliance,
        tomorrow,
    )

    in_time = in_time_of(manifest, in_time_metrics)
    with figures.style():
        sections = [
            *tomorrow.sections(in_time, has_items=bool(manifest["data"]["items"])),
            *reliance.sections(manifest),
            quality.overall(evaluation, manifest),
            *cohorts.sections(evaluation, manifest),
            quality.calibration(evaluation, manifest),
            *gate.sections(evaluation, manifest),
            *content.sections(manifest),
            *nights.sections(manifest, earlier),
            record.data(manifest),
            record.training(evaluation, manifest),
        ]
    first_screen = answers.answers(evaluation, manifest, in_time)
    grids = [block for section in sections for block in section.blocks if isinstance(block, Grid)]
    pictures = [item for grid in grids for item in grid.items if isinstance(item, Picture)]
    metrics = pa.concat_tables([evaluation.metrics, *in_time_metrics])
    if manifest["synthetic"]:
        metrics = metrics.append_column("data", pa.repeat("synthetic", len(metrics)))
    return {
        "report.html": _page("report.html", manifest, answers=first_screen, sections=sections),
        "metrics.csv": to_csv(metrics),
        **{f"figures/{picture.name}.svg": picture.svg for picture in pictures},
    }


def render_carried(manifest: Manifest) -> bytes:
    """The page of a run that only carries over the last term's model."""
    return _page("carried.html", manifest)


def _page(template: str, manifest: Manifest, **contents: Any) -> bytes:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("raykt.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    page = templates.get_template(template).render(manifest=manifest, started=when(manifest), **contents)
    return page.encode(errors="replace")
