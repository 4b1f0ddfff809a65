"""Puts the report together."""

from base64 import b64encode
from collections.abc import Sequence

import pyarrow as pa

from raykt.evaluate import Evaluation
from raykt.report.blocks import Grid, Picture, Run
from raykt.spreadsheet import to_csv


def render_carried(run: Run) -> bytes:
    """The page of a run that only carries over the last term's model."""
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader("raykt.report", "templates"), autoescape=True)
    return templates.get_template("carried.html").render(run=run).encode(errors="replace")


def render(
    evaluation: Evaluation, run: Run, earlier: list[Run], in_time: Sequence[pa.Table] = ()
) -> dict[str, bytes]:
    """The report's files by name. `earlier` holds the term's earlier manifests, oldest first."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from raykt.report import answers, cohorts, figures, gate, quality, record  # these load matplotlib

    with figures.style():
        sections = [
            quality.overall(evaluation, run),
            *cohorts.sections(evaluation, run),
            quality.calibration(evaluation, run),
            *gate.sections(evaluation, run),
            *record.nights(run, earlier),
            record.data(run),
            record.training(evaluation, run),
        ]
    templates = Environment(
        loader=PackageLoader("raykt.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    page = templates.get_template("report.html").render(
        run=run, started=record.when(run), answers=answers.answers(evaluation, run), sections=sections
    )
    grids = [block for section in sections for block in section.blocks if isinstance(block, Grid)]
    pictures = [item for grid in grids for item in grid.items if isinstance(item, Picture)]
    metrics = pa.concat_tables([evaluation.metrics, *in_time])
    if run["synthetic"]:
        metrics = metrics.append_column("data", pa.repeat("synthetic", len(metrics)))
    return {
        "report.html": page.encode(errors="replace"),
        "metrics.csv": to_csv(metrics),
        **{f"figures/{picture.name}.svg": picture.svg for picture in pictures},
    }
