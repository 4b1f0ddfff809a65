"""Every command and the Python API, start-up included, on simulated terms of awkward shapes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import raykt
from benchmarks.common import print_table

LARGE = "--attempts 300000 --dialogues-per-attempt 0"
TERMS = {
    "small": "--students 500",
    "short histories": f"{LARGE} --students 150000",
    "long histories": f"{LARGE} --students 20",
    "100,000 items": f"{LARGE} --students 6000 --items 100000",
    "2,000 skills": f"{LARGE} --students 6000 --items 20000 --skills 2000",
    "long dialogues": "--students 500 --turns 200",
}
FEW_ROWS = 50


def _seconds(work: Callable[[], object]) -> str:
    start = time.perf_counter()
    work()
    return f"{time.perf_counter() - start:.2f}"


def _command(*words: object) -> str:
    line = [sys.executable, "-m", "raykt", *map(str, words)]
    return _seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def measure(shape: str, store: Path) -> dict[str, str]:
    term, inputs = ["--term", "T", "--store", store], store / "input/T"
    times = {"`simulate`": _command("simulate", "--out", inputs, "--seed", 9, *shape.split())}
    times["`validate`"] = _command("validate", *term)
    talks = (inputs / "dialogues").exists()
    times["`extract`"] = _command("extract", *term) if talks else ""
    pipeline = ["pipeline", *term, "--backbone", "dkt", "--variant", "rl" if talks else "baseline"]
    times["`pipeline`, one model"] = _command(*pipeline)
    times["`pipeline`, nothing changed"] = _command(*pipeline)
    times["`backtest`, one cut"] = _command("backtest", *pipeline[1:], "--cuts", 1)
    times["`runs`"] = _command("runs", *term)
    (run,) = (store / "terms/T/runs").iterdir()
    times["`promote`"] = _command("promote", run.name, *term)
    times["`mastery`"] = _command("mastery", *term)

    attempts = pd.read_csv(*inputs.glob("attempts/*"), dtype=str)
    dialogues = pd.read_json(*inputs.glob("dialogues/*"), lines=True) if talks else None
    attempts.head(FEW_ROWS).to_csv(store / "few.csv", index=False)
    predict = ["predict", *term, "--out", store / "out.parquet", "--attempts"]
    times[f"`predict`, {FEW_ROWS} rows"] = _command(*predict, store / "few.csv")
    whole = [inputs / "attempts", *(["--dialogues", inputs / "dialogues"] if talks else [])]
    times["`predict`, the whole term"] = _command(*predict, *whole)
    model = raykt.load("T", store)
    times["`raykt.load`, once imported"] = _seconds(lambda: raykt.load("T", store))
    model.predict(attempts.head(1))
    times[f"`Model.predict`, {FEW_ROWS} rows"] = _seconds(lambda: model.predict(attempts.head(FEW_ROWS)))
    times["`Model.predict`, the whole term"] = _seconds(lambda: model.predict(attempts, dialogues))
    times["`Model.mastery`"] = _seconds(model.mastery)
    times["`forget`"] = _command("forget", attempts["student_id"][0], "--store", store)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terms", nargs="*", choices=TERMS, default=list(TERMS))
    args = parser.parse_args()
    os.environ["RAY_ADDRESS"] = "local"
    columns = []
    for name in args.terms:
        with tempfile.TemporaryDirectory() as store:
            columns.append(measure(TERMS[name], Path(store)))
    print_table(["seconds", *args.terms], ([row, *(each[row] for each in columns)] for row in columns[0]))
    with tempfile.TemporaryDirectory() as store:
        others = [["--help"], ["doctor", "--store", store], ["demo", "--store", store]]
        print_table(["command", "seconds"], ([f"`{words[0]}`", _command(*words)] for words in others))


if __name__ == "__main__":
    main()
