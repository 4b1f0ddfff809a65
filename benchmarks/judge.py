"""The encoder's agreement with people's labels, and its speed, on `cima` and `mathdial`.

python -m benchmarks.judge [--data FOLDER] [--set extract.KEY=VALUE]
"""

import argparse
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.common import print_table
from raykt import console, ingest
from raykt.config import Config, load_config
from raykt.extract import agreement, attempt_features, extract, read_labels
from raykt.extract.case import Case
from raykt.extract.index import Problems
from raykt.extract.scorer import load_engine
from raykt.store import File, Location

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
LABELS = {"cima": ("help_seeking", "asks_question"), "mathdial": ("mastery", "solved_unaided")}


def read_set(
    folder: Path, store: str, sets: list[str]
) -> tuple[Config, list[File], pa.Table, dict[int, Case]]:
    """The config, dialogue files and attempts of a set, and each attempt's one dialogue by its row."""
    places = {"attempts": str(folder / "attempts.csv"), "dialogues": str(folder / "dialogues.jsonl")}
    config = load_config(None, sets, places | {"term": folder.name, "store": store})
    inputs = ingest.find_inputs(config)
    attempts = ingest.read_attempts(inputs.attempts, config.ingest).table
    contexts = Problems.of(attempts)
    matched = ingest.matched_dialogues(inputs.dialogues, attempts, config.ingest, ingest.DialogueTally())
    cases = {row: Case(*contexts[row], dialogue.turns) for _, _, row, dialogue in matched}
    return config, inputs.dialogues, attempts, cases


def measure(folder: Path, store: str, sets: list[str]) -> list[str]:
    item, column = LABELS[folder.name]
    config, files, attempts, cases = read_set(folder, store, ["extract.engine=encoder", *sets])
    extraction = extract(files, attempts, config, where="here", cache=False)
    features = attempt_features(attempts, extraction.scores)
    label = read_labels(Location.of(folder / "labels.csv"), attempts, [item], {item: column})[item]
    # The engine's design was chosen on the students whose id has an even checksum.
    held_out = np.array([zlib.crc32(name.encode()) % 2 == 1 for name in attempts["student_id"].to_pylist()])
    plain = [_plain_rule(item, cases[row]) if row in cases else 0 for row in range(len(attempts))]
    baseline = features.set_column(features.column_names.index(item), item, pa.array(plain, pa.float64()))
    cells = []
    for table, rows in ((features, ~held_out), (features, held_out), (features, True), (baseline, True)):
        result = agreement(attempts, table, {item: np.where(rows, label, np.nan)}, config.seed)[item]
        cells.append("{auc:.3f} ({low:.3f} to {high:.3f})".format(**result))

    engine, every = load_engine(extraction.judge, config.extract), list(cases.values())
    size = engine.needs(config.extract).batch_dialogues
    started, cpu_started = time.perf_counter(), time.process_time()
    for start in range(0, len(every), size):
        engine.score(every[start : start + size])
    rates = len(every) / (time.perf_counter() - started), len(every) / (time.process_time() - cpu_started)
    return [folder.name, f"`{item}`", *cells, *(f"{rate:.1f}" for rate in rates)]


def _plain_rule(item: str, case: Case) -> float:
    if item == "mastery":
        return -len(case.turns)
    return float(any("?" in text for speaker, text in case.turns if speaker == "student"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=PUBLIC_DATA)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as store, console.quiet():
        rows = [measure(args.data / name, store, args.set) for name in LABELS]
    aucs = "AUC, design half", "AUC, held-out half", "AUC, whole", "a question mark; fewer turns"
    print_table(["set", "item", *aucs, "dialogues/s, model loaded", "dialogues/CPU s"], rows)


if __name__ == "__main__":
    main()
