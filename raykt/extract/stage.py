"""The extraction stage: find what the cache lacks, score that, and give every dialogue its scores."""

import time
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from raykt import cluster, console, ingest
from raykt.config import Config
from raykt.errors import RayktError
from raykt.extract import cache as score_cache
from raykt.extract.choose import choose_judge, verify
from raykt.extract.engines import ENGINES
from raykt.extract.index import Index, Work, index_dialogues
from raykt.extract.judge import Judge
from raykt.extract.pool import score_on_ray
from raykt.extract.scorer import Outcome, score_here
from raykt.schema import Floats, Ints
from raykt.store import File, Location

SAVE_EVERY_S = 10
TOKEN_COUNTS = "prompt_tokens", "computed_tokens", "generated_tokens"


@dataclass(frozen=True)
class Extraction:
    scores: pa.Table
    judge: Judge
    tally: "ingest.DialogueTally"
    summary: dict[str, Any]


def extract(
    files: list[File],
    attempts: pa.Table,
    config: Config,
    *,
    judge: Judge | None = None,
    where: Literal["ray", "here", "auto"] | None = None,
    cache: bool = True,
) -> Extraction:
    """Score the dialogues that match `attempts`. With `cache` off, the store is read and never written.

    `auto` scores a few dialogues here and many on Ray. It is the default where there is no cluster to join.
    """
    where = where or ("auto" if cluster.is_private() else "ray")
    tally = ingest.DialogueTally()
    index = index_dialogues(files, attempts, config.ingest, tally)
    if judge is None:
        judge = choose_judge(config, on_ray=where == "ray", remember=cache)
    else:
        verify(judge, Location.of(config.store))
    sheet = _Sheet(index, judge, config, cache)
    reused, unscored = sheet.scored(), sheet.unscored()
    if len(unscored):
        engine = ENGINES[judge.engine]
        work = Work.of(unscored, index, files, attempts, config.ingest)
        console.say(f"Scoring with the {judge.engine} engine and {judge.model} ({reused:,} in the cache)")
        few = len(unscored) <= engine.needs(config.extract).few_dialogues
        if where == "here" or (where == "auto" and few) or not engine.holds_weights:
            sheet.fill(score_here(work, judge, config.extract), len(unscored))
        else:
            sheet.fill(score_on_ray(work, judge, config), len(unscored))
    summary = tally.summary | {
        "engine": judge.engine,
        "model": judge.model,
        "scored": sheet.scored() - reused,
        "reused": reused,
        "failed": sheet.failures.total(),
        "failures": dict(sheet.failures),
        "shortened": int(sheet.shortened[index.slot].sum()),
        **{name: sheet.tokens[name] for name in TOKEN_COUNTS},
    }
    return Extraction(_scores_table(index, sheet.values, judge.items), judge, tally, summary)


def forget(files: list[File], attempts: pa.Table, config: Config, rows: Ints) -> int:
    """Erase the cached scores of these attempts' dialogues, under every judge. Returns how many went."""
    index = index_dialogues(files, attempts, config.ingest, ingest.DialogueTally())
    keys = index.keys[index.slot[np.isin(index.row, rows)]]
    return score_cache.erase(score_cache.scores_root(Location.of(config.store)), keys)


class _Sheet:
    """The scores so far, by slot: first the cache's, then the engine's as they arrive."""

    def __init__(self, index: Index, judge: Judge, config: Config, cache: bool) -> None:
        self.keys, self.items, self.cache = index.keys, judge.items, cache
        self.folder = score_cache.scores_root(Location.of(config.store)) / judge.key
        self.values, self.shortened = score_cache.read(self.folder, index.keys, len(judge.items))
        self.dialogues = np.bincount(index.slot, minlength=len(index.keys))  # that share each slot
        self.max_failed_share = config.extract.max_failed_share
        self.failures: Counter[str] = Counter()
        self.tokens: Counter[str] = Counter()
        self.unsaved: list[int] = []

    def unscored(self) -> Ints:
        return np.flatnonzero(np.isnan(self.values[:, 0]))

    def scored(self) -> int:
        return int(self.dialogues[~np.isnan(self.values[:, 0])].sum())

    def fill(self, outcomes: Generator[Outcome, None, None], total: int) -> None:
        saved_at = time.monotonic()
        with console.progress("Scoring dialogues", total) as advance, closing(outcomes):
            try:
                for outcome in outcomes:
                    self._enter(outcome)
                    if time.monotonic() - saved_at >= SAVE_EVERY_S:
                        self._save()
                        saved_at = time.monotonic()
                    advance(len(outcome.slots))
            finally:
                self._save()
        if self.failures:
            console.say(f"Treated as missing: {self._failed()}")

    def _enter(self, outcome: Outcome) -> None:
        self.values[outcome.slots] = outcome.values
        self.tokens += outcome.tokens
        for slot, shortened, failure in zip(outcome.slots, outcome.shortened, outcome.failures, strict=True):
            if failure:
                self.failures[failure] += int(self.dialogues[slot])
            else:
                self.shortened[slot] = shortened
                self.unsaved.append(slot)
        if any(outcome.failures) and self.failures.total() > self.max_failed_share * self.dialogues.sum():
            raise RayktError(
                f"{self._failed()} That is over the {self.max_failed_share * 100:g}% that "
                "`extract.max_failed_share` allows. Mend the cause and run again: the scores so far are kept."
            )

    def _failed(self) -> str:
        reasons = "; ".join(f"{count:,}: {reason}" for reason, count in self.failures.most_common(3))
        return f"{self.failures.total():,} of {self.dialogues.sum():,} dialogues failed ({reasons})."

    def _save(self) -> None:
        slots, self.unsaved = self.unsaved, []
        if slots and self.cache:
            score_cache.write(
                self.folder, self.keys[slots], self.values[slots], self.shortened[slots], self.items
            )


def _scores_table(index: Index, values: Floats, items: list[str]) -> pa.Table:
    order = np.lexsort((index.slot, index.ended_at, index.row))
    order = order[~np.isnan(values[index.slot[order], 0])]
    slots = index.slot[order]
    return pa.table(
        {"row": index.row[order], "ended_at": pa.array(index.ended_at[order], from_pandas=True)}
        | {item: values[slots, column] for column, item in enumerate(items)}
    )
