"""raykt's training beside pyKT's, on one split. Needs `pip install --no-deps pykt-toolkit==0.0.38`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch
from sklearn.metrics import roc_auc_score

from benchmarks import pykt_peer
from benchmarks.common import print_table, read_set, train_here
from raykt.features import Histories


def side_by_side(data: Path, name: str, backbone: str, core: int) -> dict[str, float]:
    """Both on one thread, pinned to the same core. Ours includes building features and scoring."""
    os.sched_setaffinity(0, {core})
    torch.set_num_threads(1)
    attempts, model = read_set(data, name), f"{backbone}/baseline"
    peer = pykt_peer.train(attempts, backbone)
    start = time.perf_counter()
    test = train_here(Histories(attempts), [model]).test
    seconds = time.perf_counter() - start
    return peer | {"our_seconds": seconds, "our_auc": roc_auc_score(test.attempts["correct"], test.p[model])}


def whole_command(data: Path, name: str, backbone: str, core: int) -> float:
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "raykt", "pipeline", "--term", name, "--store", store, "--json"]
        command += ["--attempts", str(data / name), "--backbone", backbone, "--variant", "baseline"]
        start = time.perf_counter()
        done = subprocess.run(
            command, capture_output=True, check=True, preexec_fn=lambda: os.sched_setaffinity(0, {core})
        )
        assert json.loads(done.stdout)["status"] == "published"
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with NAME/attempts.csv.gz")
    parser.add_argument("--set", default="assist09")
    args = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": "1", "WANDB_MODE": "disabled", "RAY_ADDRESS": "local"}
    cores = dict(zip(pykt_peer.MODELS, sorted(os.sched_getaffinity(0)), strict=False))
    with ProcessPoolExecutor(len(cores), get_context("spawn")) as pool:
        jobs = {
            name: pool.submit(side_by_side, args.data, args.set, name, core) for name, core in cores.items()
        }
    rows = []
    for name, job in jobs.items():
        got, whole = job.result(), whole_command(args.data, args.set, name, cores[name])
        times = (f"{each:.1f} s ({got['seconds'] / each:.0f}×)" for each in (got["our_seconds"], whole))
        rows.append(
            [name.upper(), f"{got['auc']:.4f}", f"{got['seconds']:.0f} s", f"{got['our_auc']:.4f}", *times]
        )
    print_table(
        ["backbone", "pyKT AUC", "pyKT training", "raykt AUC", "raykt training", "`raykt pipeline`"], rows
    )


if __name__ == "__main__":
    main()
