"""How long a loaded `Model.predict` takes for one student's 50 questions, in a large term."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from benchmarks.common import print_table
from raykt.api import Model
from raykt.config import load_config
from raykt.features import Histories
from raykt.ingest import Frame, read_attempts
from raykt.predict import Served, served_in_memory
from raykt.predict.kept import Kept
from raykt.store import Location
from raykt.train import HERE, served_only, train

QUESTIONS, SKILLS, UNITS = 50, 200, 20
LENGTHS = 30, 1_000, 20_000
STUDENTS_OF_EACH_LENGTH, USUAL_LENGTH, LATER_CALLS = 5, 100, 20


def random_term(attempts: int, items: int) -> pd.DataFrame:
    """The first students have the histories of LENGTHS. Only the shape matters here."""
    rng, measured = np.random.default_rng(0), np.repeat(LENGTHS, STUDENTS_OF_EACH_LENGTH)
    lengths = np.append(measured, np.full((attempts - measured.sum()) // USUAL_LENGTH, USUAL_LENGTH))
    student = np.repeat(np.arange(len(lengths)), lengths)
    item = rng.integers(items, size=len(student))
    return pd.DataFrame(
        {
            "student_id": student.astype(str),
            "attempt_id": np.arange(len(student)).astype(str),
            "item_id": item.astype(str),
            "skill_id": (item % SKILLS).astype(str),
            "unit": (item % UNITS).astype(str),
            "difficulty": item / items,
            "correct": (rng.random(len(student)) < 0.9 - item / items / 2).astype(int),
            "timestamp": 1.7e9 + np.cumsum(rng.integers(1, 15, len(student))),
            "response_time_s": rng.uniform(1, 60, len(student)),
        }
    )


def served_model(frame: pd.DataFrame, name: str) -> Served:
    """Trained for one epoch, with a dialogue's score after every third attempt."""
    config = load_config(None, ["train.model.epochs=1"])
    read = read_attempts([Frame.from_pandas(frame, "attempts")], config.ingest)
    row = np.arange(0, len(frame), 3)
    scores = {"row": row, "mastery": np.random.default_rng(0).random(len(row), np.float32)}
    histories = Histories(read.table, pa.table(scores | {"ended_at": pa.nulls(len(row), pa.float64())}))
    split = served_only(read.table, config.train.split)
    with tempfile.TemporaryDirectory() as work:
        trained = train(histories, split, [name], config.train, config.seed, Location.of(work), HERE)
    manifest = {"config": config.model_dump(mode="json"), "data": read.summary, "synthetic": False}
    return Served("benchmark", served_in_memory(trained), Kept(histories), manifest)


def milliseconds(call: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    call()
    return 1000 * (clock() - start)


def measure(model: Model, items: int, clock: Callable[[], float]) -> list[list[str]]:
    """Each call asks about other items."""
    rng = np.random.default_rng(1)

    def ask(student: int) -> float:
        asked = rng.integers(items, size=QUESTIONS)
        questions = pd.DataFrame({"student_id": str(student), "item_id": asked.astype(str)})
        questions = questions.assign(skill_id=(asked % SKILLS).astype(str), difficulty=asked / items)
        return milliseconds(partial(model.predict, questions.assign(unit=(asked % UNITS).astype(str))), clock)

    ask(-1)  # the process's first call loads code
    rows = []
    for number, length in enumerate(LENGTHS):
        students = number * STUDENTS_OF_EACH_LENGTH + np.arange(STUDENTS_OF_EACH_LENGTH)
        first = [ask(student) for student in students]
        later = [ask(student) for student in np.tile(students, LATER_CALLS)]
        figures = np.median(first), np.median(later), np.quantile(later, 0.95)
        rows.append([f"{length:,}", *(f"{each:.1f} ms" for each in figures)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=1_000_000)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--model", default="dkt/rl")
    parser.add_argument("--cpu-time", action="store_true", help="in place of wall time, for a busy machine")
    args = parser.parse_args()
    torch.set_num_threads(1)
    model = Model(served_model(random_term(args.attempts, args.items), args.model), load_config())
    rows = measure(model, args.items, time.process_time if args.cpu_time else time.perf_counter)
    print_table(["history", "student's first call", "later calls, median", "95th percentile"], rows)


if __name__ == "__main__":
    main()
