"""The training stage: every model on every fold, and their out-of-sample predictions."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from raykt.config.train import TrainConfig
from raykt.console import say
from raykt.errors import InputError, StoreError
from raykt.models import Catalog, Practice, probability
from raykt.schema import REFERENCE, Flags, Floats, Scored, student_starts
from raykt.store import Location
from raykt.train.runners import Runner
from raykt.train.search import search, settings
from raykt.train.shards import Fold, prepare_fold
from raykt.train.split import Split
from raykt.train.trial import Result, Trial


@dataclass(frozen=True)
class Trained:
    split: Split
    catalogs: dict[int, Catalog]  # by fold
    results: dict[str, dict[int, Result]]  # by model, then by fold
    test: Scored
    validation: Scored
    models: dict[str, dict[str, Any]]  # each model's validation loss, curves and importances
    chosen: str
    reused_trials: int


def model_names(config: TrainConfig, practice: Practice) -> tuple[list[str], list[str]]:
    """The models to train, and a note on any that were asked for and cannot be."""
    variants, notes = [name for name in ("baseline", "features", "rl") if name in config.variants], []
    if variants != ["baseline"] and not practice.has_evidence:
        variants, notes = ["baseline"], ["There are no dialogues or aux_ columns, so only `baseline` ran."]
    return [
        f"{backbone}/{variant}" for backbone in sorted(set(config.backbones)) for variant in variants
    ], notes


def train(
    practice: Practice,
    split: Split,
    names: list[str],
    config: TrainConfig,
    seed: int,
    work: Location,
    runner: Runner,
) -> Trained:
    """Trials whose results are already in `work` are not run again."""
    fewest = min(int(split.roles(fold)[0].sum()) for fold in split.folds)
    if fewest < runner.workers:
        raise InputError(
            f"{fewest} training students cannot occupy {runner.workers} workers. Lower train.workers."
        )
    features = work / f"features-{uuid.uuid4().hex}"  # the same run, started twice, shares `work`
    history, inputs = config.model.history_features, practice.inputs()
    try:
        folds = {
            fold: prepare_fold(inputs, split, fold, history, runner.workers, features, runner.map_tasks)
            for fold in split.folds
        }
        results, reused = _best_results(folds, names, config, seed, work, runner)
    finally:
        with suppress(StoreError):
            features.delete()
    outputs = {name: {fold: result.arrays for fold, result in own.items()} for name, own in results.items()}
    outputs[REFERENCE] = {number: fold.reference for number, fold in folds.items()}
    test = _pool(practice, outputs, "scored", lambda fold: split.roles(fold)[2])
    validation = _pool(practice, outputs, "validation", lambda fold: split.roles(fold)[1])
    models = {name: _facts(list(own.values())) for name, own in results.items()}
    chosen = min(names, key=lambda name: models[name]["validation_loss"] or np.inf)
    catalogs = {number: fold.catalog for number, fold in folds.items()}
    return Trained(split, catalogs, results, test, validation, models, chosen, reused)


def _best_results(
    folds: dict[int, Fold], names: list[str], config: TrainConfig, seed: int, work: Location, runner: Runner
) -> tuple[dict[str, dict[int, Result]], int]:
    """By model and fold; and how many trials an earlier try had finished."""
    reused = 0

    def run(label: str, trials: list[Trial]) -> list[Result]:
        nonlocal reused
        finished = set(work.children())
        pending = [trial for trial in trials if trial.result not in finished]
        if len(pending) < len(trials):
            reused += len(trials) - len(pending)
            say(f"{label}: reusing {len(trials) - len(pending)} of {len(trials)} trials from an earlier try")
        if pending:
            runner.run(label, pending)
        return [Result.read(trial.result) for trial in trials]

    tried = settings(config.model, config.trials, seed)
    contests = [
        [
            Trial(
                name,
                folds[fold].shards,
                setting,
                seed,
                work / f"{name.replace('/', '-')}.fold{fold}.setting{number}",
            )
            for number, setting in enumerate(tried)
        ]
        for name in names
        for fold in folds
    ]
    best = iter(search(contests, run))
    return {name: {fold: next(best) for fold in folds} for name in names}, reused


def _pool(
    practice: Practice,
    outputs: dict[str, dict[int, dict[str, Floats]]],
    side: str,
    students: Callable[[int], Flags],
) -> Scored:
    """One side's rows over all folds. A student who validates in several gets the mean of their logits."""
    lengths = np.diff(student_starts(practice.attempts))
    members = {fold: students(fold) for fold in outputs[REFERENCE]}
    times = np.sum(list(members.values()), axis=0)
    anyone = times > 0
    pooled = {}
    for name, folds in outputs.items():
        total = np.zeros((2, lengths[anyone].sum()), np.float32)
        for fold, arrays in folds.items():
            total[:, np.repeat(members[fold][anyone], lengths[anyone])] += arrays[side]
        pooled[name] = total / np.repeat(times[anyone], lengths[anyone]).astype(np.float32)
    return Scored(
        practice.of(anyone).attempts,
        {name: probability(logit) for name, (logit, _) in pooled.items()},
        {name: alpha for name, (_, alpha) in pooled.items() if name.endswith("/rl")},
        pooled[REFERENCE][1] > 0,
    )


def _facts(folds: list[Result]) -> dict[str, Any]:
    validated = [result for result in folds if np.isfinite(result.loss)]

    def mean(values: list[float]) -> float:
        return float(
            np.average(values, weights=[result.arrays["validation"].shape[1] for result in validated])
        )

    names = dict.fromkeys(name for result in validated for name in result.facts["importance"])
    return {
        "validation_loss": mean([result.loss for result in validated]) if validated else None,
        "curves": [result.facts["curve"] for result in folds],
        "importance": {
            name: mean([each.facts["importance"].get(name, 0) for each in validated]) for name in names
        },
    }
