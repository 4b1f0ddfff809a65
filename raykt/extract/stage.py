"""The extraction stage: find what the cache lacks, score that, and give every dialogue its scores."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from raykt import cluster, console, ingest
from raykt.config import Config
from raykt.extract import cache as score_cache
from raykt.extract.choose import choose_judge, verify
from raykt.extract.engines import ENGINES
from raykt.extract.index import Index, Work, index_dialogues
from raykt.extract.judge import Judge
from raykt.extract.pool import score_on_ray
from raykt.extract.scorer import score_here
from raykt.extract.sheet import ScoreSheet
from raykt.schema import Floats, Ints
from raykt.store import File, Location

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
    sheet = ScoreSheet(index, judge, config, cache)
    reused, unscored = sheet.scored(), sheet.slots_to_score()
    if len(unscored):
        engine = ENGINES[judge.engine]
        work = Work.of(unscored, index, files, attempts, config.ingest)
        console.say(f"Scoring with the {judge.engine} engine and {judge.model} ({reused:,} in the cache)")
        few = len(unscored) <= engine.needs(config.extract).few_dialogues
        if where == "here" or (where == "auto" and few) or not engine.holds_weights:
            sheet.fill(score_here(work, judge, config.extract), len(unscored))
        else:
            sheet.fill(score_on_ray(work, judge, config), len(unscored))
    sheet.announce_missing()
    summary = tally.summary | {
        "engine": judge.engine,
        "model": judge.model,
        "scored": sheet.scored() - reused,
        "reused": reused,
        "failed": sheet.failures.total(),
        "failures": dict(sheet.failures),
        "refused": sheet.refused(),
        "shortened": int(sheet.shortened[index.slot].sum()),
        **{name: sheet.tokens[name] for name in TOKEN_COUNTS},
    }
    return Extraction(_scores_table(index, sheet.values, judge.items), judge, tally, summary)


def forget(files: list[File], attempts: pa.Table, config: Config, rows: Ints) -> int:
    """Erase what the cache holds of these attempts' dialogues, under every judge. Returns how many."""
    index = index_dialogues(files, attempts, config.ingest, ingest.DialogueTally())
    keys = index.keys[index.slot[np.isin(index.row, rows)]]
    return score_cache.erase(score_cache.scores_root(Location.of(config.store)), keys)


def _scores_table(index: Index, values: Floats, items: list[str]) -> pa.Table:
    order = np.lexsort((index.slot, index.ended_at, index.row))
    order = order[~np.isnan(values[index.slot[order], 0])]
    slots = index.slot[order]
    return pa.table(
        {"row": index.row[order], "ended_at": pa.array(index.ended_at[order], from_pandas=True)}
        | {item: values[slots, column] for column, item in enumerate(items)}
    )
