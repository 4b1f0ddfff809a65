"""Running an engine on batches, so that a bad dialogue fails alone and a broken engine ends the run."""

from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from raykt.config.extract import ExtractConfig
from raykt.errors import RayktError
from raykt.extract.case import PROBE, Case
from raykt.extract.engines import ENGINES
from raykt.extract.engines.base import Engine, Verdict
from raykt.extract.index import CaseBatch, Work
from raykt.extract.judge import Judge
from raykt.schema import Flags, Floats, Ints


class EngineDownError(RayktError):
    """An engine that once worked has stopped, and a new one might work."""


@dataclass(frozen=True)
class BatchScores:
    slots: Ints
    values: Floats  # [slots, items], NaN where the dialogue failed
    shortened: Flags
    failures: list[str]  # a reason for each slot, empty where it was scored
    tokens: Counter[str]
    refused_slots: list[int] = field(default_factory=list)  # the failures that are a content filter's


def load_engine(judge: Judge, settings: ExtractConfig) -> Engine:
    try:
        engine = ENGINES[judge.engine](judge, settings)
        (verdict,) = engine.score([PROBE])
    except RayktError:
        raise
    except Exception as error:  # it has seen no user's dialogue yet, so its own words are safe to show
        raise RayktError(
            f"The {judge.engine} engine cannot start with {judge.model}: {type(error).__name__}: "
            f"{' '.join(str(error).split())[:600]} Check `extract.model` and `extract.engine_args`."
        ) from None
    if verdict.scores is None:
        engine.close()
        raise RayktError(f"The {judge.engine} engine cannot score with {judge.model}: {verdict.failure}.")
    engine.tokens.clear()
    return engine


def score_batch(engine: Engine, batch: CaseBatch) -> BatchScores:
    verdicts = _verdicts(engine, batch.cases)
    if all(verdict.scores is None for verdict in verdicts):
        _require_alive(engine)
    values = np.full((len(verdicts), len(engine.judge.items)), np.nan, np.float32)
    for row, verdict in enumerate(verdicts):
        if verdict.scores is not None:
            values[row] = verdict.scores
    shortened = np.logical_or(batch.shortened, [verdict.shortened for verdict in verdicts])
    tokens, engine.tokens = engine.tokens, Counter()
    failures = [verdict.failure for verdict in verdicts]
    refused = [slot for slot, verdict in zip(batch.slots, verdicts, strict=True) if verdict.refused]
    return BatchScores(np.array(batch.slots), values, shortened, failures, tokens, refused)


def score_here(work: Work, judge: Judge, settings: ExtractConfig) -> Generator[BatchScores, None, None]:
    with closing(load_engine(judge, settings)) as engine:
        size = settings.batch_dialogues or engine.needs(settings).batch_dialogues
        for batch in work.batches(size, judge.max_dialogue_bytes):
            yield score_batch(engine, batch)


def _verdicts(engine: Engine, cases: list[Case]) -> list[Verdict]:
    """A batch that raises is tried again in halves, until the dialogue at fault stands alone."""
    result = _try(engine, cases)
    for _ in range(engine.settings.retries if len(cases) == 1 else 0):
        result = _try(engine, cases) if isinstance(result, str) else result
    if not isinstance(result, str):
        return result
    _require_alive(engine)
    if len(cases) == 1:
        return [Verdict(failure=result)]
    half = len(cases) // 2
    return _verdicts(engine, cases[:half]) + _verdicts(engine, cases[half:])


def _try(engine: Engine, cases: list[Case]) -> list[Verdict] | str:
    try:
        verdicts = engine.score(cases)
    except RayktError:
        raise
    except Exception as error:
        return f"the engine raised {type(error).__name__}"  # its message may quote the dialogue
    return [
        verdict
        if all(0 <= score <= 1 for score in verdict.scores or ())
        else Verdict(failure="a score was not a number from 0 to 1")
        for verdict in verdicts
    ]


def _require_alive(engine: Engine) -> None:
    result = _try(engine, [PROBE])
    if failure := result if isinstance(result, str) else result[0].failure:
        raise EngineDownError(
            f"The {engine.judge.engine} engine stopped working: {failure}. "
            "Run again once it is mended: the scores so far are kept."
        )
