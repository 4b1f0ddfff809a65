"""Replays public terms night by night, clean and damaged, through the checks on an export.

    python -m benchmarks.damages DATA [--sets forget_se cloze] [--cache FOLDER]

A champion is trained every few nights, and each clean night until the next is checked against it. Each
damage is tried on the week after some of the champions. Where the checks let one through, a model is trained
on it, and its harm is the rise in log loss on the next clean week.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from benchmarks.damage_kinds import DAMAGES, NORMAL_CHANGES
from benchmarks.nightly_champions import CONFIG, Champion, champion_of, exported, read_term
from raykt.checks import Finding, check_export, check_live_score, check_night_score
from raykt.console import quiet
from raykt.errors import InputError
from raykt.evaluate import Forecast, score_forecast
from raykt.features import Featurizer, Histories
from raykt.predict import forecast

# The first champion's night, the nights from one to the next, and the champions after which damage is tried.
PLANS = {
    "forget_se": (2, 3, (14, 20, 29, 56, 68)),
    "cloze": (5, 4, (9, 13, 17, 25)),
    "algebra05": (10, 21, (31, 73, 136)),
}
WEEK = 7


def findings(champion: Champion, tonight: Histories, predicted: Forecast | None = None) -> list[Finding]:
    """The checks that need no training, the cheaper ones first."""
    read = Featurizer.inputs_read(CONFIG.train.model.families)
    if found := check_export(champion.kept, tonight, read, predicted, CONFIG):
        return found
    if predicted is None:
        return findings(champion, tonight, forecast(champion.model, champion.kept, tonight))
    if not len(predicted.rows):
        return []
    live = score_forecast("live", predicted, CONFIG.evaluate, CONFIG.seed).summary
    return check_live_score(live, [champion.score], predicted.new_item.mean())


def night_score_findings(champion: Champion, tonight: Champion) -> list[Finding]:
    share_new = max(0, 1 - len(champion.kept.attempts) / len(tonight.kept.attempts))
    return check_night_score(tonight.score, champion.score, share_new, same_settings=True)


def clean_nights(frame: pd.DataFrame, champions: dict[int, Champion], every: int) -> Iterator[list[Finding]]:
    for night, champion in champions.items():
        latest = exported(frame[frame["night"] <= night + every])
        predicted = forecast(champion.model, champion.kept, latest)  # no prediction depends on a later night
        day = latest.attempts["timestamp"].to_numpy() // 86_400
        for last_day in np.unique(day)[night:]:
            rows, asked = np.flatnonzero(day <= last_day), day[predicted.rows] <= last_day
            tonight = latest.take(rows)
            so_far = replace(
                predicted,
                attempts=tonight.attempts,
                rows=np.searchsorted(rows, predicted.rows[asked]),
                **{name: getattr(predicted, name)[asked] for name in ("p", "new_item", "earlier_rate")},
            )
            found = findings(champion, tonight, so_far)
            if last_day == day.max() and night + every in champions:
                found += night_score_findings(champion, champions[night + every])
            yield found


def next_weeks_log_loss(champion: Champion, frame: pd.DataFrame, night: int) -> float:
    """The export is mended by then, so the students' histories are clean."""
    known, later = (exported(frame[frame["night"] <= last]) for last in (night, night + WEEK))
    predicted = forecast(champion.model, known, later)
    return score_forecast("live", predicted, CONFIG.evaluate, CONFIG.seed).summary["log_loss"]


def tried(frame: pd.DataFrame, champion: Champion, night: int) -> Iterator[tuple[str, str, float | None]]:
    """Each change, with what refused it or else its harm."""
    export = frame[frame["night"] <= night + WEEK]
    clean_loss = None
    for name, change in (DAMAGES | NORMAL_CHANGES).items():
        try:
            tonight = exported(change(export, export["night"] > night))
        except InputError:
            yield name, "reading", None
            continue
        found, harm = findings(champion, tonight), None
        if not found and name in DAMAGES:
            damaged = champion_of(tonight)
            found = night_score_findings(champion, damaged)
            if not found:
                clean_loss = clean_loss or next_weeks_log_loss(
                    champion_of(exported(export)), frame, night + WEEK
                )
                harm = next_weeks_log_loss(damaged, frame, night + WEEK) - clean_loss
        yield name, found[0].check if found else "", harm


def cell(outcomes: list[tuple[str, float | None]]) -> str:
    checks = [check for check, _ in outcomes if check]
    harms = ", ".join(f"{harm:+.3f}" for _, harm in outcomes if harm is not None)
    by = f" ({', '.join(sorted(set(checks)))})" * bool(checks)
    return f"{len(checks)} of {len(outcomes)}{by}" + f"; harm {harms}" * bool(harms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=PLANS, default=list(PLANS))
    parser.add_argument("--cache", type=Path, help="a folder that keeps the champions between runs")
    args = parser.parse_args()
    table: dict[str, list[str]] = defaultdict(list)
    for name in args.sets:
        frame, (first, every, damaged_after) = read_term(args.data, name), PLANS[name]
        champions = {
            night: champion_of(
                exported(frame[frame["night"] <= night]), args.cache and args.cache / f"{name}-{night}.pickle"
            )
            for night in range(first, frame["night"].max(), every)
        }
        outcomes: dict[str, list[tuple[str, float | None]]] = defaultdict(list)
        for found in clean_nights(frame, champions, every):
            outcomes["clean nights"].append((found[0].check if found else "", None))
        for night in damaged_after:
            for change, check, harm in tried(frame, champions[night], night):
                outcomes[change].append((check, harm))
        for change, own in outcomes.items():
            table[change].append(cell(own))
    print_table(["refused", *args.sets], ([change, *cells] for change, cells in table.items()))


if __name__ == "__main__":
    with quiet():
        main()
