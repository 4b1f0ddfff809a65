"""The default config's backtest on the public sets with times, beside LightGBM on the same attempts."""

import argparse
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks import lightgbm_peer
from benchmarks.common import print_table, read_set
from raykt.backtest import Window
from raykt.backtest.replay import window_forecasts
from raykt.config import load_config
from raykt.evaluate.jackknife import Cells, Estimate, units
from raykt.evaluate.metrics import auc, log_loss, outcomes, ranks
from raykt.features import Histories
from raykt.predict import probabilities
from raykt.schema import Floats, student_index
from raykt.train import model_names

DAYS = 7
THURSDAYS = [date(2024, 2, 22) + timedelta(weeks=week) for week in range(13)]
CUTS = {
    "forget_se": [str(day) for day in THURSDAYS if day != date(2024, 4, 4)],  # 25 attempts that week
    "algebra05": ["2005-10-13", "2005-11-22", "2006-01-26", "2006-03-04", "2006-03-31", "2006-05-01"],
    "cloze": ["2015-11-16", "2015-11-23", "2015-11-30"],
}
HEADER = [
    "data",
    "items",
    "attempts",
    "metric",
    "raykt",
    "LightGBM",
    "difference (95%)",
    "raykt, asked alone",
]


def _predictions(attempts: pa.Table, cuts: list[str]) -> dict[str, np.ndarray]:
    """For the attempts after each cut: `row`, `new_item`, and each contender's probabilities."""
    config, histories = load_config(None, []), Histories(attempts)
    names, _ = model_names(config.train, histories)
    windows = [Window.of(date.fromisoformat(cut), DAYS, config.ingest.timezone) for cut in cuts]
    peer_features, by_cut = lightgbm_peer.features(attempts), []
    for window, model, forecast in window_forecasts(histories, None, windows, names, config):
        by_cut.append(
            {
                "row": forecast.rows,
                "new_item": forecast.new_item,
                "raykt": forecast.p,
                "peer": lightgbm_peer.predict(peer_features, attempts, window.start_s, forecast.rows),
                "alone": probabilities(model, histories)[forecast.rows],  # these histories carry no news
            }
        )
    return {key: np.concatenate([each[key] for each in by_cut]) for key in by_cut[0]}


def _rows(name: str, attempts: pa.Table) -> Iterator[list[str]]:
    found = _predictions(attempts, CUTS[name])
    is_new = found["new_item"]
    for items, kept in ("all", np.ones_like(is_new)), ("new", is_new), ("known", ~is_new):
        if kept.any():
            p = [found[contender][kept].astype(float) for contender in ("raykt", "peer", "alone")]
            for figures in _compared(attempts, found["row"][kept], p):
                yield [f"`{name}`", items, f"{kept.sum():,}", *figures]


def _compared(attempts: pa.Table, rows: np.ndarray, predictions: list[Floats]) -> Iterator[list[str]]:
    correct = outcomes(attempts)[rows]
    cells = Cells(np.zeros(len(rows), int), 1, units(student_index(attempts)[rows], seed=0))
    for metric, (ours, peer, alone) in {
        "AUC": [auc(cells, correct, ranks(p)) for p in predictions],
        "log loss": [log_loss(cells, correct, p) for p in predictions],
    }.items():
        difference = "{:+.4f} ({:+.4f} to {:+.4f})".format(*(ours - peer).estimate.first())
        yield [metric, _value(ours.estimate), _value(peer.estimate), difference, _value(alone.estimate)]


def _value(estimate: Estimate) -> str:
    return f"{estimate.value[0]:.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with NAME/attempts.csv.gz for each set")
    parser.add_argument("--sets", nargs="+", default=list(CUTS), choices=list(CUTS))
    args = parser.parse_args()
    print_table(HEADER, (row for name in args.sets for row in _rows(name, read_set(args.data, name))))


if __name__ == "__main__":
    main()
