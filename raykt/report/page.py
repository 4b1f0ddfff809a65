"""Puts the report together."""

import io
from base64 import b64encode

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from raykt.evaluate import Evaluation
from raykt.report.blocks import Grid, Picture, Run


def render(evaluation: Evaluation, run: Run, earlier: list[Run]) -> dict[str, bytes]:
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
    return {
        "report.html": page.encode(errors="replace"),
        "metrics.csv": _csv(evaluation.metrics, run["synthetic"]),
        **{f"figures/{picture.name}.svg": picture.svg for picture in pictures},
    }


def _csv(metrics: pa.Table, synthetic: bool) -> bytes:
    # A spreadsheet would run a group named =1+1. Only `cohort` can begin with a user's text.
    cohort = pc.replace_substring_regex(metrics["cohort"], r"^(\s*[=+\-@]|[\t\r])", r"'\1")
    metrics = metrics.set_column(metrics.column_names.index("cohort"), "cohort", cohort)
    if synthetic:
        metrics = metrics.append_column("data", pa.repeat("synthetic", len(metrics)))
    out = io.BytesIO()
    pyarrow.csv.write_csv(metrics, out)
    return out.getvalue()
