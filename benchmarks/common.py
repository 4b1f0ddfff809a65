"""What the training benchmarks share."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from raykt.config import load_config
from raykt.config.ingest import IngestConfig
from raykt.features import Histories
from raykt.ingest import read_attempts
from raykt.store import Location
from raykt.train import HERE, Trained, split_students, train


def read_set(data: Path, name: str) -> pa.Table:
    return read_attempts(Location.of(data / name / "attempts.csv.gz").files(), IngestConfig()).table


def train_here(
    histories: Histories, names: list[str], sets: Iterable[str] = (), file: str | None = None
) -> Trained:
    """The pipeline's training of the models that are scored, on one thread of this process."""
    config = load_config(file, list(sets))
    split = replace(split_students(histories.attempts, config.train.split), serves=False)
    with tempfile.TemporaryDirectory() as work:
        return train(histories, split, names, config.train, config.seed, Location.of(work), HERE)


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print()
