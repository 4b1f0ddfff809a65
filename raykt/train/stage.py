"""The training stage: every model on every fold and on everyone, and the folds' out-of-sample predictions."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from raykt.config.train import TrainConfig
from raykt.console import say
from raykt.errors import InputError, StoreError
from raykt.features import FAMILIES, Featurizer, Histories, probability
from raykt.schema import REFERENCE, Floats, Scored, answer_times, is_carried, student_starts
from raykt.store import Location
from raykt.train.choice import choose_model
from raykt.train.runners import Runner
from raykt.train.search import search, settings
from raykt.train.shards import Fold, prepare_fold
from raykt.train.split import SERVED, Split, fold_name
from raykt.train.trial import Result, Trial

LISTED_FEATURES = 10


@dataclass(frozen=True)
class Trained:
    split: Split
    featurizers: dict[int, Featurizer]  # by fold, and SERVED
    results: dict[str, dict[int, Result]]  # by model, then likewise
    test: Scored
    validation: Scored
    models: dict[str, dict[str, Any]]  # each model's validation loss, curves and importances
    chosen: str
    reused_trials: int
    data_end: float | None  # when the term's last attempt was answered


def model_names(config: TrainConfig, histories: Histories) -> tuple[list[str], list[str]]:
    """The models to train, and a note on any that were asked for and cannot be."""
    variants, notes = [name for name in ("baseline", "features", "rl") if name in config.variants], []
    if variants != ["baseline"] and not histories.has_evidence:
        variants, notes = ["baseline"], ["There are no dialogues or aux_ columns, so only `baseline` ran."]
    return [
        f"{backbone}/{variant}" for backbone in sorted(set(config.backbones)) for variant in variants
    ], notes


def train(
    histories: Histories,
    split: Split,
    names: list[str],
    config: TrainConfig,
    seed: int,
    work: Location,
    runner: Runner,
) -> Trained:
    """Trials whose results are already in `work` are not run again."""
    fewest = min(int(split.sides(fold)["train"].sum()) for fold in split.trained_folds)
    if fewest < runner.workers:
        raise InputError(
            f"{fewest} training students cannot occupy {runner.workers} workers. Lower train.workers."
        )
    features = work / f"features-{uuid.uuid4().hex}"  # the same run, started twice, shares `work`
    families = config.model.families
    inputs = histories.with_columns(Featurizer.inputs_read(families))
    try:
        folds = {
            fold: prepare_fold(
                inputs, split.sides(fold), families, runner.workers, features / str(fold), runner.map_tasks
            )
            for fold in split.trained_folds
        }
        results, reused = _best_results(folds, names, config, seed, work, runner)
    finally:
        with suppress(StoreError):
            features.delete()
    evaluated = {number: folds[number] for number in split.folds or [SERVED]}
    test, validation = (
        _scored(histories, split, evaluated, results, side) for side in ("scored", "validation")
    )
    models = {name: _summary([own[number] for number in split.folds]) for name, own in results.items()}
    featurizers = {number: fold.featurizer for number, fold in folds.items()}
    last_time = answer_times(histories.attempts)[~is_carried(histories.attempts)].max(initial=-np.inf)
    data_end = float(last_time) if np.isfinite(last_time) else None
    return Trained(
        split, featurizers, results, test, validation, models, choose_model(validation), reused, data_end
    )


def _best_results(
    folds: dict[int, Fold], names: list[str], config: TrainConfig, seed: int, work: Location, runner: Runner
) -> tuple[dict[str, dict[int, Result]], int]:
    """By model and fold; and how many trials an earlier try had finished."""
    reused = 0

    def run(label: str, trials: list[Trial]) -> list[Result]:
        nonlocal reused
        stored = set(work.children())
        results = {trial.result: Result.read(trial.result) for trial in trials if trial.result in stored}
        pending = [trial for trial in trials if results.get(trial.result) is None]
        if len(pending) < len(trials):
            reused += len(trials) - len(pending)
            say(f"{label}: reusing {len(trials) - len(pending)} of {len(trials)} trials from an earlier try")
        if pending:
            runner.run(label, pending)
        return [results.get(trial.result) or _just_written(trial) for trial in trials]

    tried = settings(config.model, config.trials, seed)
    contests = [
        [
            Trial(
                name,
                folds[fold].shards,
                setting,
                seed,
                work / f"{name.replace('/', '-')}.{fold_name(fold)}.setting{number}",
                serves=fold == SERVED,
            )
            for number, setting in enumerate(tried)
        ]
        for name in names
        for fold in folds
    ]
    best = iter(search(contests, run))
    return {name: {fold: next(best) for fold in folds} for name in names}, reused


def _just_written(trial: Trial) -> Result:
    if result := Result.read(trial.result):
        return result
    raise StoreError(f"{trial.result} was damaged as it was written. Check the store, and run again.")


def _scored(
    histories: Histories,
    split: Split,
    folds: dict[int, Fold],
    results: dict[str, dict[int, Result]],
    side: str,
) -> Scored:
    """One side's rows over all folds. A student who validates in several gets the mean of their logits."""
    lengths = np.diff(student_starts(histories.attempts))
    members = {number: split.sides(number)[side] for number in folds}
    fold_count = np.sum(list(members.values()), axis=0)
    in_any = fold_count > 0
    attempts = histories.of_students(in_any).attempts
    this_term = ~is_carried(attempts)

    def mean(by_fold: dict[int, np.ndarray]) -> Floats:
        total = np.zeros(lengths[in_any].sum(), np.float32)
        for number, values in by_fold.items():
            total[np.repeat(members[number][in_any], lengths[in_any])] += values
        return (total / np.repeat(fold_count[in_any], lengths[in_any]).astype(np.float32))[this_term]

    p, alpha = {}, {}
    for name, by_fold in results.items():
        predictions = {
            number: result.predictions(side) for number, result in by_fold.items() if number in folds
        }
        p[name] = probability(mean({number: each.logit for number, each in predictions.items()}))
        if name.endswith("/rl"):
            alpha[name] = mean({number: each.alpha for number, each in predictions.items()})
    p[REFERENCE] = probability(mean({number: fold.difficulty_logit[side] for number, fold in folds.items()}))
    evidence_known = mean({number: fold.evidence_known[side] for number, fold in folds.items()}) > 0
    return Scored(attempts.filter(this_term), p, alpha, evidence_known)


def _summary(folds: list[Result]) -> dict[str, Any]:
    """What the manifest keeps of a model: means over its folds, weighted by their validation attempts."""
    validated = [result for result in folds if np.isfinite(result.loss)]
    attempts = [len(result.predictions("validation").logit) for result in validated]

    def mean(values: list[float]) -> float:
        return float(np.average(values, weights=attempts))

    def mean_by_name(fact: str) -> dict[str, float]:
        names = dict.fromkeys(name for result in validated for name in result.facts[fact])
        return {name: mean([result.facts[fact].get(name, 0) for result in validated]) for name in names}

    weights = mean_by_name("weights")
    heaviest = sorted(weights, key=lambda name: -abs(weights[name]))[:LISTED_FEATURES]
    return {
        "validation_loss": mean([result.loss for result in validated]) if validated else None,
        "curves": [result.facts["curve"] for result in folds],
        "importance": mean_by_name("importance"),
        "families": {
            name: {"about": FAMILIES[name].about, "loss_rise": rise}
            for name, rise in mean_by_name("families").items()
        },
        "features": {name: weights[name] for name in heaviest},
    }
