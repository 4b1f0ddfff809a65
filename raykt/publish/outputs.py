"""A run's models and tables."""

import numpy as np
import pyarrow as pa

from raykt.extract import Extraction, Judge
from raykt.ingest import Attempts
from raykt.models import Practice
from raykt.predict import load_model, mastery, save_models
from raykt.schema import REFERENCE, Scored, is_synthetic, steps
from raykt.spreadsheet import to_csv
from raykt.store import Location
from raykt.train import Trained


def write_models(folder: Location, trained: Trained, judge: Judge | None) -> None:
    networks = {
        name: {fold: (result.facts, result.weights) for fold, result in folds.items()}
        for name, folds in trained.results.items()
    }
    save_models(folder, trained.catalogs, networks, judge, trained.split.hashes, trained.split.scored_in)


def write_outputs(
    folder: Location, practice: Practice, trained: Trained, judge: Judge | None, all_skills: bool
) -> None:
    write_models(folder / "models", trained, judge)
    tables = {
        "predictions": _predictions(trained.test),
        # From the files just written, which also shows that they can be read back.
        "mastery": mastery(load_model(folder / "models", trained.chosen), practice, all_skills),
    }
    for name, table in tables.items():
        if is_synthetic(practice.attempts):
            table = table.append_column("synthetic", [np.ones(len(table), bool)])
        (folder / f"{name}.parquet").write_table(table)


def _predictions(test: Scored) -> pa.Table:
    attempts, count = test.attempts, len(test.attempts)
    shared = {name: attempts[name].cast(pa.string()) for name in ("student_id", "attempt_id")}
    shared |= {"step": steps(attempts).astype(np.int32), "correct": attempts["correct"]}
    return pa.concat_tables(
        pa.table(
            {"model": pa.repeat(name, count)}
            | shared
            | {"p": p, "alpha": test.alpha.get(name, pa.nulls(count, pa.float32()))}
        )
        for name, p in test.p.items()
        if name != REFERENCE
    )


def write_set_aside(folder: Location, attempts: Attempts, extraction: Extraction | None) -> None:
    rows = pa.concat_tables([attempts.set_aside, *([extraction.tally.set_aside] if extraction else [])])
    if len(rows):
        (folder / "set_aside.csv").write(to_csv(rows))
