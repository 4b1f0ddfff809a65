"""The default config's accuracy on the public sets, over every attempt of their test students."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.metrics import roc_auc_score

from benchmarks.common import print_table, read_set, train_here
from raykt.config.evaluate import EvaluateConfig
from raykt.evaluate import evaluate
from raykt.features import Histories
from raykt.schema import REFERENCE, Flags, codes, steps, student_index, student_starts

SETS = ["assist09", "statics", "assist15", "cloze"]


def _rows(label: str, attempts: pa.Table, config: str | None = None) -> Iterator[list[str]]:
    for name in "dkt/baseline", "sakt/baseline":
        start = time.process_time()
        trained = train_here(Histories(attempts), [name], file=config)
        seconds, test = time.process_time() - start, trained.test
        overall = evaluate(test, trained.validation, EvaluateConfig(), 0).headline
        own, early = overall[name], steps(test.attempts) <= 5
        first_five = roc_auc_score(test.attempts["correct"].to_numpy()[early], test.p[name][early])
        yield [
            label,
            name.partition("/")[0].upper(),
            f"{own['auc']:.4f} ({own['auc_low']:.3f} to {own['auc_high']:.3f})",
            *(f"{value:.3f}" for value in (first_five, own["acc"], own["ece"], overall[REFERENCE]["auc"])),
            f"{seconds:.1f}",
        ]


def _sources_of_accuracy(data: Path, names: list[str]) -> Iterator[list[str]]:
    def auc(attempts: pa.Table, *sets: str) -> str:
        test = train_here(Histories(attempts), ["dkt/baseline"], sets).test
        return f"{roc_auc_score(test.attempts['correct'], test.p['dkt/baseline']):.4f}"

    no_network = "train.model.epochs=1", "train.model.learning_rate=1.0e-12"
    for name in names:
        attempts = read_set(data, name)
        yield [f"`{name}`", auc(attempts, *no_network), auc(attempts)]


def _copies(attempts: pa.Table) -> Flags:
    """The training students who repeat a test student's record: most of its items, with its answers."""
    student, item = student_index(attempts), codes(attempts["item_id"])[0]
    answers = sparse.csr_array((2.0 * attempts["correct"].to_numpy() - 1, (student, item))).sign()
    tested = attempts["split"].take(student_starts(attempts)[:-1]).cast(pa.string()).to_numpy() == "test"
    met = abs(answers)
    shared, agreed, missed = (
        (each @ each[tested].T).toarray() for each in (met, answers, (met - answers) / 2)
    )
    shorter = np.minimum.outer(met.sum(axis=1), met[tested].sum(axis=1))
    alike = (shared >= np.maximum(0.8 * shorter, 20)) & (agreed >= 0.94 * shared) & (missed >= 5)
    return alike.any(axis=1) & ~tested


def _with_shuffled_item_ids(attempts: pa.Table) -> pa.Table:
    index, labels = codes(attempts["item_id"])
    shuffled = labels.take(np.random.default_rng(0).permutation(len(labels)))
    return attempts.drop_columns("item_id").append_column(
        "item_id", pa.DictionaryArray.from_arrays(index, shuffled)
    )


def _all_rows(data: Path, names: list[str]) -> Iterator[list[str]]:
    for name in names:
        yield from _rows(f"`{name}`", read_set(data, name))
    attempts = read_set(data, names[0])
    copies = _copies(attempts)
    yield from _rows(
        f"`{names[0]}`, less {copies.sum()} copies", Histories(attempts).of_students(~copies).attempts
    )
    yield from _rows(f"`{names[0]}`, item ids shuffled", _with_shuffled_item_ids(attempts))
    student = attempts["student_id"].combine_chunks().indices.to_numpy()
    keep = np.random.default_rng(0).geometric(1 / 4, student.max() + 1)[student]
    yield from _rows(f"`{names[0]}`, cut short", attempts.filter(steps(attempts) <= keep))
    yield from _rows(f"`{names[0]}`, `jobs/paper.yaml`", attempts, "jobs/paper.yaml")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with NAME/attempts.csv.gz for each set")
    parser.add_argument("--sets", nargs="+", default=SETS)
    args = parser.parse_args()
    header = ["data", "backbone", "AUC (95% interval)", "first five", "ACC", "ECE", "item alone", "CPU s"]
    print_table(header, _all_rows(args.data, args.sets))
    print_table(["data", "the regression alone", "with DKT"], _sources_of_accuracy(args.data, args.sets))


if __name__ == "__main__":
    main()
