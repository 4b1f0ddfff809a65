"""Time and peak memory of whole `raykt pipeline` runs, stage by stage, on simulated terms of growing size.

    python -m benchmarks.scale --attempts 10000 1000000 10000000

Each run trains one model on one fold, on a private Ray, with the `encoder` engine and an empty cache.
Memory is the proportional set size of all the run's processes, so that a shared page counts once. It is
sampled, and so can miss a peak shorter than `--sample-s`. The driver's own resident size
is in brackets. It needs Linux.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import psutil

RAYKT = sys.executable, "-m", "raykt"
WHOLE = "whole run"


@dataclass
class Cost:
    seconds: float = 0
    peak_gb: float = 0
    driver_gb: float = 0


def tree_gb(root: psutil.Process) -> float:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
    return total / 1e9


def stage_of(line: str) -> str | None:
    """The stage that this line of the log begins, if any."""
    if line.startswith("Stage: "):
        return line.removeprefix("Stage: ").strip()
    return "import torch, start Ray" if re.match(r"Read [\d,]+ attempts", line) else None


def measure(command: list[str], sample_s: float) -> dict[str, Cost]:
    """A stage lasts from its line in the log to the next one's."""
    costs, log = {"start": (current := Cost())}, []
    began = changed = time.monotonic()
    run = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    root, ended = psutil.Process(run.pid), threading.Event()

    def sample() -> None:
        while not ended.wait(sample_s):
            cost = current
            cost.peak_gb = max(cost.peak_gb, tree_gb(root))
            with suppress(psutil.NoSuchProcess):
                cost.driver_gb = max(cost.driver_gb, root.memory_info().rss / 1e9)

    threading.Thread(target=sample, daemon=True).start()
    for line in run.stdout or ():
        log.append(line)
        if stage := stage_of(line):
            now = time.monotonic()
            current.seconds, changed = now - changed, now
            previous, current = current, Cost(0, tree_gb(root), root.memory_info().rss / 1e9)
            previous.peak_gb = max(previous.peak_gb, current.peak_gb)
            previous.driver_gb = max(previous.driver_gb, current.driver_gb)
            costs[stage] = current
    failed, now = run.wait(), time.monotonic()
    ended.set()
    if failed:
        sys.exit("".join(log))
    current.seconds = now - changed
    peaks = (max(getattr(cost, name) for cost in costs.values()) for name in ("peak_gb", "driver_gb"))
    return costs | {WHOLE: Cost(now - began, *peaks)}


def run_term(attempts: int, args: argparse.Namespace) -> dict[str, Cost]:
    backbone, variant = args.model.split("/")
    with tempfile.TemporaryDirectory(prefix="raykt-scale-") as store:
        shape = [f"--attempts={attempts}", f"--students={attempts // args.attempts_per_student}"]
        shape += [f"--dialogues-per-attempt={args.dialogues_per_attempt}"]
        subprocess.run([*RAYKT, "simulate", f"--out={store}/input/scale", *shape], stdout=2, check=True)
        settings = "extract.engine=encoder", "train.split.cross_validate_below_attempts=0", *args.set
        options = [f"--store={store}", f"--backbone={backbone}", f"--variant={variant}"]
        options += [f"--set={setting}" for setting in settings]
        return measure([*RAYKT, "pipeline", "--term=scale", *options], args.sample_s)


def table(runs: dict[int, dict[str, Cost]]) -> str:
    def cells(stage: str) -> list[str]:
        costs = (run.get(stage) for run in runs.values())
        return [
            f"{cost.seconds:,.1f} s, {cost.peak_gb:.2f} GB ({cost.driver_gb:.2f})" if cost else "–"
            for cost in costs
        ]

    growth = [
        f"{(runs[large][WHOLE].seconds / runs[small][WHOLE].seconds) ** (1 / math.log10(large / small)):.1f}×"
        for small, large in pairwise(runs)
    ]
    rows = [
        ["stage", *(f"{attempts:,} attempts" for attempts in runs)],
        ["---", *["---:"] * len(runs)],
        *([stage, *cells(stage)] for stage in runs[max(runs)]),
        ["time for each tenfold, from the size before", "", *growth],
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--attempts", type=int, nargs="+", default=[10_000, 1_000_000, 10_000_000])
    parser.add_argument("--attempts-per-student", type=int, default=50)
    parser.add_argument("--dialogues-per-attempt", type=float, default=0.002)
    parser.add_argument("--model", default="dkt/rl")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--sample-s", type=float, default=0.5)
    args = parser.parse_args()
    os.environ["RAY_ADDRESS"] = "local"

    runs = {}
    for attempts in sorted(set(args.attempts)):
        runs[attempts] = run_term(attempts, args)
        print(f"{attempts:,} attempts: {runs[attempts][WHOLE]}", file=sys.stderr)
    print(
        f"Simulated terms, {args.attempts_per_student} attempts a student and {args.dialogues_per_attempt:g} "
        f"dialogues an attempt; {args.model} on {psutil.cpu_count()} cores.\n\n{table(runs)}"
    )


if __name__ == "__main__":
    main()
