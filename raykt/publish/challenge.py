"""The night's model against the champion."""

import shlex
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.checks import refusal_reason
from raykt.console import say
from raykt.errors import DamagedError
from raykt.evaluate import Decision, decide, shrinkage
from raykt.predict import ALWAYS_TRAINED, extend, fold_probabilities, held_out_by, with_short_gaps_hidden
from raykt.publish.data_checks import CheckResult, Checks
from raykt.publish.guards import MAY_PASS, overtaken_reason, undone_reason
from raykt.publish.lifecycle import PipelineRun
from raykt.publish.rival import Rival, RivalJudgeError, Rivals
from raykt.schema import TaskMap, is_carried, student_index
from raykt.store import (
    Manifest,
    Move,
    Pointer,
    champion_damage,
    list_runs,
    read_pointer,
    rollback_target,
)
from raykt.train import Trained


@dataclass(frozen=True)
class Challenger:
    """The night's run, with all that is needed to compare it with any champion."""

    run: PipelineRun
    manifest: Manifest  # so far
    trained: Trained
    in_time_metrics: list[pa.Table]  # for metrics.csv
    rivals: Rivals
    checks: Checks
    map_tasks: TaskMap


@dataclass(frozen=True)
class Comparison:
    decision: Decision
    pointer: Pointer  # as it stood; the decision holds only until it moves
    earlier_runs: list[Manifest]  # oldest first
    verdict: CheckResult | None  # of the checks on the data, where there was a champion to check it against


def compare_with_champion(challenger: Challenger) -> Comparison:
    """A damaged champion serves nobody. The one before it stands in, so that a sound run can replace it."""
    run = challenger.run
    pointer = read_pointer(run.term)
    published = list_runs(run.term).manifests  # after the pointer, so that its runs are among them
    earlier = [each for each in published if each.get("sequence", 0) < run.sequence]

    damage = champion_damage(run.term, pointer)
    if not damage:
        try:
            decision, verdict = _decide(
                challenger, pointer, pointer.champion, published, champion_is_sound=True
            )
            return Comparison(decision, pointer, earlier, verdict)
        except DamagedError as error:  # a fault that only loading shows
            damage = f"The champion is damaged: {error}"

    say(damage)
    stand_in = rollback_target(run.term, pointer)
    decision, verdict = _decide(challenger, pointer, stand_in, published, champion_is_sound=False)
    damaged = f"run {pointer.champion.run_id}" if pointer.champion else "the pointer's last move"
    preface = f"The champion ({damaged}) is damaged."
    if stand_in:
        preface += f" Run {stand_in.run_id}, an earlier champion, stood in for it."
    return Comparison(replace(decision, reason=f"{preface} {decision.reason}"), pointer, earlier, verdict)


def _decide(
    challenger: Challenger,
    pointer: Pointer,
    rival: Move | None,
    published: list[Manifest],
    champion_is_sound: bool,
) -> tuple[Decision, CheckResult | None]:
    run = challenger.run
    if overtaken := overtaken_reason(run, pointer, published):
        return Decision(False, overtaken, {MAY_PASS: True}), None
    if champion_is_sound and (undone := undone_reason(run.identity.fingerprint, pointer, published)):
        return Decision(False, undone, {}), None
    try:
        verdict = challenger.checks.with_night_score(rival, challenger.manifest) if rival else None
    except RivalJudgeError as error:
        reason = f"It cannot be compared with the champion, whose dialogue engine failed. {error}"
        return Decision(False, f"{reason} To switch engines, use `raykt promote`.", {MAY_PASS: True}), None
    if verdict and verdict.findings:
        accept = shlex.join(
            ["raykt", "promote", run.id, "--term", run.term.name, "--store", run.term.store.uri]
        )
        return Decision(False, refusal_reason(verdict.findings, accept), {}), verdict

    mended = verdict.reference if verdict and verdict.reference != rival else None
    if mended:
        reference: Manifest | None = challenger.rivals.open(mended).manifest
    else:
        reference = _data_reference(pointer, rival, published, run)
    if reference and (refusal := _bad_data_reason(challenger, reference)):
        return Decision(False, refusal, {}), verdict
    decision = _compare_scores(challenger, challenger.rivals.open(verdict.reference) if verdict else None)
    if mended:
        preface = (
            f"The export agrees with that of run {mended.run_id}, and not with the champion's, which never "
            "passed the checks. That run stood in for the champion."
        )
        decision = replace(decision, reason=f"{preface} {decision.reason}")
    return decision, verdict


def _data_reference(
    pointer: Pointer, rival: Move | None, published: list[Manifest], run: PipelineRun
) -> Manifest | None:
    """The run whose data tonight's must measure up to: the champion, or the nearest thing that is left."""
    if not pointer.moves and not pointer.lost_move:
        return None
    by_id = {each["run_id"]: each for each in published}
    named = [by_id[move.run_id] for move in (pointer.champion, rival) if move and move.run_id in by_id]
    others = [each for each in reversed(published) if each["run_id"] != run.id]
    return next(iter(named + others), None)


def _bad_data_reason(challenger: Challenger, reference: Manifest) -> str | None:
    manifest, run = challenger.manifest, challenger.run
    if manifest["synthetic"] and not reference["synthetic"]:
        return "Its data is synthetic, and the champion's is not."
    profile = manifest["profile"]
    if run.inputs.dialogues and challenger.rivals.judge is None:  # they are there, and no model read them
        profile = profile | {"dialogues": reference["profile"]["dialogues"]}
    return shrinkage(profile, reference["profile"], run.config.promotion)


def _compare_scores(challenger: Challenger, rival: Rival | None) -> Decision:
    """Both are scored by the folds that held a student out, on students who did not choose the model."""
    config, trained = challenger.run.config, challenger.trained
    test = trained.test
    compared_students = ~trained.split.validates[trained.split.scored_in >= 0]
    if rival is not None and not rival.manifest.get("carried"):  # which has learned nothing of this term
        compared_students &= held_out_by(rival.model, test.attempts) != ALWAYS_TRAINED
    rows = compared_students[student_index(test.attempts)]
    attempts, p = test.attempts.filter(rows), test.p[trained.chosen][rows]
    rival_p = None
    if rival is not None:
        is_compared = pc.is_in(rival.term.attempts["attempt_id"], attempts["attempt_id"]).to_numpy()
        # Of this term, the rival sees only tonight's rows, as the challenger does.
        carried = np.flatnonzero(is_carried(rival.kept.attempts))
        kept = rival.kept.take(carried) if len(carried) else None
        extended = extend(rival.model, kept, rival.term.take(np.flatnonzero(is_compared)), news=False)
        model = with_short_gaps_hidden(rival.model)
        rival_p = fold_probabilities(model, extended.histories, challenger.map_tasks)[extended.is_given]
    return decide(attempts, p, rival_p, config.promotion, config.seed, config.evaluate)
