"""Time `raykt validate`, with its peak memory, on a made-up export whose rows are in no order."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_CHUNK = 250_000  # this process stays small, as a child's peak memory starts from its parent's


def attempt_ids(start: int, count: int) -> pa.Array:
    """As long as a UUID."""
    scrambled = np.arange(start, start + count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return pc.utf8_lpad(pa.array(scrambled).cast(pa.string()), 36, "a")


def write_attempts(path: Path, attempts: int, with_ids: bool) -> None:
    random = np.random.default_rng(0)

    def named(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")

    with path.open("wb") as file:
        for start in range(0, attempts, _CHUNK):
            count = min(_CHUNK, attempts - start)
            item = random.integers(20_000, size=count)
            moments = pa.array(1_725_000_000 + random.integers(10**7, size=count), pa.timestamp("s", "UTC"))
            columns = {
                "student_id": named("student-", random.integers(max(attempts // 50, 1), size=count)),
                "item_id": named("item-", item),
                "skill_id": named("skill-", item % 300),
                "correct": random.integers(2, size=count),
                "timestamp": moments,
                "response_time_s": random.gamma(2, 15, count).round(3),
                "aux_hints": random.poisson(0.4, count),
            } | ({"attempt_id": attempt_ids(start, count)} if with_ids else {})
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=start == 0))


def write_dialogues(path: Path, dialogues: int) -> None:
    messages = [
        {"role": role, "content": "So the two sides are equal? " * 4} for role in ["tutor", "student"] * 4
    ]
    with path.open("w") as file:
        for start in range(0, dialogues, _CHUNK):
            for attempt_id in attempt_ids(start, min(_CHUNK, dialogues - start)).to_pylist():
                print(json.dumps({"attempt_id": attempt_id, "messages": messages}), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=10_000_000)
    parser.add_argument("--dialogues", type=int, default=0, help="of eight turns each")
    parser.add_argument("--no-ids", action="store_true", help="leave the attempt ids to be derived")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        attempts, dialogues = Path(folder, "attempts.csv"), Path(folder, "dialogues.jsonl")
        write_attempts(attempts, options.attempts, not options.no_ids)
        command = [sys.executable, "-m", "raykt", "validate", "--json", "--attempts", str(attempts)]
        if options.dialogues:
            write_dialogues(dialogues, options.dialogues)
            command += ["--dialogues", str(dialogues)]
        megabytes = sum(path.stat().st_size for path in Path(folder).iterdir()) // 2**20
        started = time.perf_counter()
        with Path(folder, "answer.json").open("w+") as answer:
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=answer).pid, 0)
            wall_s = time.perf_counter() - started
            if status:
                sys.exit("raykt validate failed")
            answer.seek(0)
            counts = json.load(answer)
    print("| attempts | dialogues | input MB | wall s | CPU s | peak MB |\n" + "|---:" * 6 + "|")
    print(
        f"| {counts['attempts']:,} | {counts['dialogues']:,} | {megabytes:,} | {wall_s:.1f} "
        f"| {usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss // 1024:,} |"
    )


if __name__ == "__main__":
    main()
