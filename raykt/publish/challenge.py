"""The night's model against the champion."""

from dataclasses import dataclass

import numpy as np

from raykt.config import Config
from raykt.errors import RayktError, StoreError
from raykt.evaluate import Decision, decide, shrinkage
from raykt.extract import Judge, extract
from raykt.features import Histories
from raykt.predict import held_out_by, load_model, probabilities
from raykt.schema import TaskMap, student_starts
from raykt.store import File, Manifest, Move, Term, manifest_of, moves
from raykt.train import Trained


@dataclass(frozen=True)
class Challenger:
    histories: Histories
    trained: Trained
    judge: Judge | None
    dialogues: list[File]
    map_tasks: TaskMap


def challenge(
    term: Term,
    manifest: Manifest,
    challenger: Challenger,
    holder: Move | None,
    runs: list[Manifest],
    config: Config,
) -> Decision:
    """Both are scored on students that neither trained on, and that did not choose the night's model."""
    split, test = challenger.trained.split, challenger.trained.test
    scored = split.scored_in >= 0
    fair, holder_p = scored & ~split.validates, None
    if holder is not None:
        held = manifest_of(term, holder.run_id)
        inputs = manifest["profile"]
        if challenger.dialogues and challenger.judge is None:  # they are there, and no model read them
            inputs = inputs | {"dialogues": held["profile"]["dialogues"]}
        if reason := _barred(term, manifest, held, runs) or shrinkage(
            inputs, held["profile"], config.promotion
        ):
            return Decision(False, reason, {})
        model = load_model(term.runs / holder.run_id / "models", holder.model)
        histories = challenger.histories
        fair &= held_out_by(model, histories.attempts) != -1
        if model.judge is not None and model.judge != challenger.judge:
            try:  # a model is fed only the kind of scores that it trained on
                scores = extract(challenger.dialogues, histories.attempts, config, judge=model.judge).scores
            except StoreError:
                raise
            except RayktError as error:
                reason = f"It cannot be compared with the champion, whose dialogue engine failed. {error}"
                return Decision(False, f"{reason} To switch engines, use `raykt promote`.", {})
            histories = Histories(histories.attempts, scores)
        holder_p = probabilities(model, histories.of_students(fair), challenger.map_tasks)
    rows = np.repeat(fair[scored], np.diff(student_starts(test.attempts)))
    p = test.p[challenger.trained.chosen][rows]
    return decide(test.attempts.filter(rows), p, holder_p, config.promotion, config.seed, config.evaluate)


def _barred(term: Term, manifest: Manifest, holder: Manifest, runs: list[Manifest]) -> str | None:
    """Why the run may not replace the champion, however good it is."""
    newer = {run["run_id"] for run in runs if run["started_at"] > manifest["started_at"]}
    for move in moves(term):
        if move.run_id in newer:
            return f"A newer run, {move.run_id}, was promoted first."
        if move.action != "nightly" and move.at > manifest["started_at"]:
            return f"`raykt {move.action}` moved the champion after this run began."
    if manifest["synthetic"] and not holder["synthetic"]:
        return "Its data is synthetic, and the champion's is not."
    return None
