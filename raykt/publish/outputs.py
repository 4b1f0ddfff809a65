"""A run's models and tables."""

from collections.abc import Iterator
from itertools import starmap
from typing import Any

import numpy as np
import pyarrow as pa

from raykt.extract import Extraction, Judge
from raykt.features import Histories
from raykt.ingest import Attempts
from raykt.mastery import (
    Content,
    RunModels,
    describe_content,
    fit_difficulty,
    fit_mastery,
    load_mastery,
    marked_if,
    mastery_table,
    save_mastery,
)
from raykt.predict import load_model, save_models
from raykt.schema import REFERENCE, Scored, TaskMap, is_synthetic, steps
from raykt.spreadsheet import to_csv
from raykt.store import Location, write_history
from raykt.train import Trained

ROWS_AT_ONCE = 500_000


def write_outputs(
    folder: Location,
    histories: Histories,
    trained: Trained,
    judge: Judge | None,
    all_skills: bool,
    map_tasks: TaskMap,
) -> dict[str, Any]:
    """Returns what the report shows of the items and skills."""
    synthetic = is_synthetic(histories.attempts)
    save_models(folder / "models", trained, judge)
    write_history(folder, histories.attempts, histories.scores)
    predictions = (marked_if(synthetic, block) for block in _predictions(trained.test))
    (folder / "predictions.parquet").write_blocks(predictions)
    return write_mastery_tables(folder, histories, trained.chosen, all_skills, map_tasks)


def write_mastery_tables(
    folder: Location, histories: Histories, model: str, all_skills: bool, map_tasks: TaskMap = starmap
) -> dict[str, Any]:
    """The tables of mastery, items and skills, for a run whose models are saved. Returns their summary."""
    run_id, synthetic = folder.name, is_synthetic(histories.attempts)
    content = _fit_and_save_mastery(folder, histories)
    for name, table in ("items", content.items), ("skills", content.skills):
        table = table.append_column("run_id", pa.repeat(run_id, len(table)))
        table = marked_if(synthetic, table).replace_schema_metadata({"run_id": run_id})
        (folder / f"{name}.parquet").write_table(table)

    # From the files just written, which also shows that they can be read back.
    models = RunModels(run_id, load_model(folder / "models", model), load_mastery(folder), all_skills)
    (folder / "mastery.parquet").write_blocks(mastery_table(models, histories, map_tasks=map_tasks))
    return content.summary


def _fit_and_save_mastery(folder: Location, histories: Histories) -> Content:
    fit = fit_difficulty(histories)
    save_mastery(folder, fit_mastery(histories, fit.difficulty))
    return describe_content(histories.attempts, fit)


def _predictions(test: Scored) -> Iterator[pa.Table]:
    step = steps(test.attempts).astype(np.int32)
    for name in (name for name in test.p if name != REFERENCE):
        for start in range(0, len(step), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            attempts = test.attempts[rows]
            alpha = test.alpha[name][rows] if name in test.alpha else pa.nulls(len(attempts), pa.float32())
            yield pa.table(
                {"model": pa.repeat(name, len(attempts))}
                | {column: attempts[column].cast(pa.string()) for column in ("student_id", "attempt_id")}
                | {
                    "step": step[rows],
                    "correct": attempts["correct"],
                    "p": test.p[name][rows],
                    "alpha": alpha,
                }
            )


def write_set_aside(folder: Location, attempts: Attempts, extraction: Extraction | None) -> None:
    rows = pa.concat_tables([attempts.set_aside, *([extraction.tally.set_aside] if extraction else [])])
    if len(rows):
        (folder / "set_aside.csv").write(to_csv(rows))
