"""A run's models and tables."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from raykt.extract import Extraction, Judge
from raykt.features import Histories
from raykt.ingest import Attempts
from raykt.predict import load_model, mastery, save_models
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
) -> None:
    save_models(folder / "models", trained, judge)
    write_history(folder, histories.attempts, histories.scores)
    # From the files just written, which also shows that they can be read back.
    chosen = load_model(folder / "models", trained.chosen)
    tables = {
        "predictions": _predictions(trained.test),
        "mastery": mastery(chosen, histories, all_skills, map_tasks),
    }
    for name, blocks in tables.items():
        if is_synthetic(histories.attempts):
            blocks = (table.append_column("synthetic", [np.ones(len(table), bool)]) for table in blocks)
        (folder / f"{name}.parquet").write_blocks(blocks)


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
