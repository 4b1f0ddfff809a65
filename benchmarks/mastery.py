"""How well mastery, as it stood before an attempt, ranks the answers within a skill: beside pyBKT."""

import argparse
import hashlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.common import print_table
from raykt.config import load_config
from raykt.extract import extract
from raykt.features import Histories, memberships, row_label_pairs
from raykt.ingest import read_attempts
from raykt.mastery import fit_difficulty, fit_mastery, mastery_before_each_attempt
from raykt.schema import Floats, Ints, student_index
from raykt.store import Location
from raykt.train import split_students

SETS = [
    "assist09",
    "assist15",
    "statics",
    "cloze",
    "algebra05",
    "forget_se",
    "cpack",
    "beetle",
    "scientsbank",
]
RESAMPLES = 200


def _answers(histories: Histories, scored_in: Ints) -> pd.DataFrame:
    """A row for each skill of each attempt, under pyBKT's column names."""
    row, skill = row_label_pairs(memberships(histories.attempts, "skill_id")[0])
    student = student_index(histories.attempts)[row]
    columns = {"order_id": np.arange(len(row)), "user_id": student, "skill_name": skill}
    correct = histories.attempts["correct"].to_numpy()[row]
    return pd.DataFrame(columns | {"correct": correct, "scored_in": scored_in[student]})


def _pybkt(answers: pd.DataFrame, python: str, cache: Path) -> Floats:
    content = answers.to_csv(index=False).encode()
    stem = cache / hashlib.sha256(content).hexdigest()[:16]
    given, predicted = stem.with_suffix(".csv"), stem.with_suffix(".npy")
    if not predicted.exists():
        given.write_bytes(content)
        subprocess.run([python, Path(__file__).with_name("pybkt_peer.py"), given, predicted], check=True)
    return np.load(predicted)


def _mastery(histories: Histories, scored_in: Ints, answers: pd.DataFrame) -> Floats:
    mastery = np.full(len(answers), np.nan)
    for fold in np.unique(scored_in[scored_in >= 0]):
        training = histories.of_students(scored_in != fold)
        model = fit_mastery(training, fit_difficulty(training).difficulty)
        scored = histories.of_students(scored_in == fold)
        mastery[answers["scored_in"] == fold] = mastery_before_each_attempt(model, scored)
    return mastery


def _within_skill_auc(scored: pd.DataFrame, column: str, student_weights: Floats) -> Floats:
    """The mean of the skills' AUCs, by their attempts: one for each row of [resamples, students] weights."""
    total, attempts = np.zeros((2, len(student_weights)))
    for _, skill in scored.sort_values(column).groupby("skill_name"):
        ties = np.flatnonzero(np.diff(skill[column], prepend=-1))
        weights, right = student_weights[:, skill["user_id"]], skill["correct"].to_numpy()
        rights, wrongs = (np.add.reduceat(weights * side, ties, axis=1) for side in (right, 1 - right))
        ordered = (rights * (wrongs.cumsum(axis=1) - wrongs / 2)).sum(axis=1)
        pairs = rights.sum(axis=1) * wrongs.sum(axis=1)
        size = weights.sum(axis=1) * (pairs > 0)
        total, attempts = total + size * ordered / np.maximum(pairs, 1), attempts + size
    return total / attempts


def _row(label: str, histories: Histories, args: argparse.Namespace) -> list[str]:
    scored_in = split_students(histories.attempts, load_config(None).train.split).scored_in
    answers = _answers(histories, scored_in)
    plain, forgetting = _pybkt(answers, args.pybkt_python, args.cache).T
    answers = answers.assign(plain=plain, forgetting=forgetting, ours=_mastery(histories, scored_in, answers))
    scored = answers[answers["scored_in"] >= 0]

    weights = np.random.default_rng(0).poisson(1, (1 + RESAMPLES, len(scored_in))).astype(np.float32)
    weights[0] = 1
    auc = {name: _within_skill_auc(scored, name, weights) for name in ("plain", "forgetting", "ours")}
    lead = auc["ours"] - max(auc["plain"], auc["forgetting"], key=lambda each: each[0])
    low, high = np.quantile(lead[1:], [0.025, 0.975])
    return [
        label,
        *(f"{each[0]:.3f}" for each in auc.values()),
        f"{lead[0]:+.3f} ({low:+.3f} to {high:+.3f})",
        f"{roc_auc_score(scored['correct'], scored['ours']):.3f}",
    ]


def _rows(args: argparse.Namespace) -> Iterator[list[str]]:
    config = load_config(None, flags={"store": str(args.cache)})
    for name in args.sets:
        files = Location.of(args.data / name).files()
        attempts = read_attempts(
            [each for each in files if each.name.startswith("attempts")], config.ingest
        ).table
        yield _row(f"`{name}`", Histories(attempts), args)
        if args.dialogues and (dialogues := [each for each in files if each.name.startswith("dialogues")]):
            scores = extract(dialogues, attempts, config, where="here").scores
            yield _row(f"`{name}`, with dialogues", Histories(attempts, scores), args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with NAME/attempts.csv[.gz] for each set")
    parser.add_argument("--pybkt-python", required=True, help="the Python of an environment with pyBKT")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for pyBKT's predictions")
    parser.add_argument("--dialogues", action="store_true", help="also score and use the sets' dialogues")
    parser.add_argument("--sets", nargs="+", default=SETS)
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    header = ["data", "pyBKT", "with forgetting", "mastery", "lead over the better (95%)", "across skills"]
    print_table(header, _rows(args))


if __name__ == "__main__":
    main()
