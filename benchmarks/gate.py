"""The three variants and the gate's ablations, on simulated terms of the published size."""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import torch
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.common import print_table, train_here
from raykt import console
from raykt.config import load_config
from raykt.config.simulate import Shape
from raykt.extract import extract
from raykt.features import Histories
from raykt.ingest import find_inputs, read_attempts
from raykt.schema import Scored, steps, student_starts
from raykt.simulate import simulate
from raykt.store import Term

SCENARIOS = {
    "informative": {},
    "noise": {"signal": 0},
    "some students": {"informs": "some-students"},
    "early attempts": {"informs": "early-attempts"},
}
ABLATIONS = {
    "Φ = variance": "penalty=variance",
    "λ = 0": "penalty_weight=0",
    "β = 0": "entropy_weight=0",
    "α fixed at 0.5": "learner=fixed",
    "backpropagation": "learner=backpropagation",
}
MODELS = [
    f"{backbone}/{variant}" for backbone in ("dkt", "sakt") for variant in ("baseline", "features", "rl")
]

COHORT_STARTS = [2, 3, 4, 5, 6, 9]

Figures = dict[str, dict[str, np.ndarray]]  # by model, then by measure


def one_term(scenario: str, seed: int) -> Figures:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as store, console.quiet():
        simulate(Term.of(store, "T").input, Shape(seed=seed, **SCENARIOS[scenario]))
        config = load_config(flags={"store": store, "term": "T", "extract.engine": "encoder"})
        inputs = find_inputs(config)
        attempts = read_attempts(inputs.attempts, config.ingest).table
        histories = Histories(attempts, extract(inputs.dialogues, attempts, config, where="here").scores)
    test = train_here(histories, MODELS).test
    figures = {name: _measure(test, name) for name in MODELS}
    for label, setting in ABLATIONS.items():
        figures[label] = _measure(
            train_here(histories, ["dkt/rl"], [f"train.model.gate.{setting}"]).test, "dkt/rl"
        )
    return figures


def _measure(test: Scored, name: str) -> dict[str, np.ndarray]:
    correct, p, lengths = (
        test.attempts["correct"].to_numpy(),
        test.p[name],
        np.diff(student_starts(test.attempts)),
    )
    # Tied volumes merge deciles differently from seed to seed, so the cohorts here are fixed.
    cohort = np.repeat(np.digitize(lengths, COHORT_STARTS), lengths)
    loss = -np.log(np.where(correct, p, 1 - p))
    alpha, step = test.alpha.get(name, np.full(len(p), np.nan)), steps(test.attempts)
    return {
        "auc": np.array(roc_auc_score(correct, p)),
        "cohorts": np.bincount(cohort, loss) / np.bincount(cohort),
        "alpha": np.array([alpha[test.evidence_before & where].mean() for where in (step <= 3, step > 3)]),
    }


def _interval(values: np.ndarray) -> str:
    return f"{values.mean():+.4f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.4f}"


def _row(scenario: str, name: str, terms: list[Figures]) -> list[str]:
    backbone = name.partition("/")[0] if name in MODELS else "dkt"

    def gain(measure: str, over: str) -> np.ndarray:
        return np.array([term[name][measure] - term[f"{backbone}/{over}"][measure] for term in terms])

    cohorts = gain("cohorts", "baseline")
    alpha = np.mean([term[name]["alpha"] for term in terms], axis=0)
    return [
        scenario,
        name,
        f"{np.mean([term[name]['auc'] for term in terms]):.4f}",
        _interval(gain("auc", "baseline")),
        "" if name.endswith("features") else _interval(gain("auc", "features")),
        _interval(cohorts[:, cohorts.mean(axis=0).argmax()]),
        "" if np.isnan(alpha).any() else f"{alpha[0]:.2f} / {alpha[1]:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(20, 28)))
    parser.add_argument("--processes", type=int, default=2)
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # as in a Ray worker
    with ProcessPoolExecutor(args.processes, get_context("spawn")) as pool:
        jobs = {
            scenario: [pool.submit(one_term, scenario, seed) for seed in args.seeds] for scenario in SCENARIOS
        }
        terms = {scenario: [job.result() for job in each] for scenario, each in jobs.items()}
    header = [
        "dialogues",
        "model",
        "AUC",
        "against `baseline`",
        "against `features`",
        "worst cohort",
        "α early / late",
    ]
    for names in [name for name in MODELS if not name.endswith("baseline")], ["dkt/rl", *ABLATIONS]:
        print_table(
            header, (_row(scenario, name, terms[scenario]) for scenario in SCENARIOS for name in names)
        )


if __name__ == "__main__":
    main()
