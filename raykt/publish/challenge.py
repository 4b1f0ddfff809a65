"""The night's model against the champion."""

from dataclasses import dataclass, replace

import numpy as np

from raykt.console import say
from raykt.errors import DamagedError, RayktError, StoreError
from raykt.evaluate import Decision, decide, shrinkage
from raykt.extract import Judge, extract
from raykt.features import Histories
from raykt.predict import SavedModel, held_out_by, load_model, probabilities
from raykt.publish.guards import overtaken_reason, undone_reason
from raykt.publish.lifecycle import PipelineRun
from raykt.schema import TaskMap, student_starts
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
    histories: Histories
    trained: Trained
    judge: Judge | None
    map_tasks: TaskMap


@dataclass(frozen=True)
class Comparison:
    decision: Decision
    pointer: Pointer  # as it stood; the decision holds only until it moves
    earlier_runs: list[Manifest]  # oldest first


def compare_with_champion(challenger: Challenger) -> Comparison:
    """A damaged champion serves nobody. The one before it stands in, so that a sound run can replace it."""
    run = challenger.run
    pointer = read_pointer(run.term)
    published = list_runs(run.term).manifests  # after the pointer, so that its runs are among them
    earlier = [each for each in published if each.get("sequence", 0) < run.sequence]

    damage = champion_damage(run.term, pointer)
    if not damage:
        try:
            decision = _decide(challenger, pointer, pointer.champion, published, champion_is_sound=True)
            return Comparison(decision, pointer, earlier)
        except DamagedError as error:  # a fault that only loading shows
            damage = f"The champion is damaged: {error}"

    say(damage)
    stand_in = rollback_target(run.term, pointer)
    decision = _decide(challenger, pointer, stand_in, published, champion_is_sound=False)
    damaged = f"run {pointer.champion.run_id}" if pointer.champion else "the pointer's last move"
    preface = f"The champion ({damaged}) is damaged."
    if stand_in:
        preface += f" Run {stand_in.run_id}, an earlier champion, stood in for it."
    return Comparison(replace(decision, reason=f"{preface} {decision.reason}"), pointer, earlier)


def _decide(
    challenger: Challenger,
    pointer: Pointer,
    rival: Move | None,
    published: list[Manifest],
    champion_is_sound: bool,
) -> Decision:
    run = challenger.run
    refusal = overtaken_reason(run, pointer, published)
    if champion_is_sound:
        refusal = refusal or undone_reason(run, pointer)
    if reference := _data_reference(pointer, rival, published, run):
        refusal = refusal or _bad_data_reason(challenger, reference)
    if refusal:
        return Decision(False, refusal, {})
    model = load_model(run.term.runs / rival.run_id / "models", rival.model) if rival else None
    return _compare_scores(challenger, model)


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
    if run.inputs.dialogues and challenger.judge is None:  # they are there, and no model read them
        profile = profile | {"dialogues": reference["profile"]["dialogues"]}
    return shrinkage(profile, reference["profile"], run.config.promotion)


def _compare_scores(challenger: Challenger, rival: SavedModel | None) -> Decision:
    """Both are scored on students that neither trained on, and that did not choose the night's model."""
    config, histories = challenger.run.config, challenger.histories
    split, test = challenger.trained.split, challenger.trained.test
    scored_students = split.scored_in >= 0
    compared_students = scored_students & ~split.validates
    rival_p = None
    if rival is not None:
        compared_students &= held_out_by(rival, histories.attempts) != -1
        if rival.judge is not None and rival.judge != challenger.judge:
            dialogues = challenger.run.inputs.dialogues
            try:  # a model is fed only the kind of scores that it trained on
                scores = extract(dialogues, histories.attempts, config, judge=rival.judge).scores
            except StoreError:
                raise
            except RayktError as error:
                reason = f"It cannot be compared with the champion, whose dialogue engine failed. {error}"
                return Decision(False, f"{reason} To switch engines, use `raykt promote`.", {})
            histories = Histories(histories.attempts, scores)
        rival_p = probabilities(rival, histories.of_students(compared_students), challenger.map_tasks)
    attempts_per_student = np.diff(student_starts(test.attempts))
    rows = np.repeat(compared_students[scored_students], attempts_per_student)
    p = test.p[challenger.trained.chosen][rows]
    return decide(test.attempts.filter(rows), p, rival_p, config.promotion, config.seed, config.evaluate)
