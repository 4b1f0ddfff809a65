"""A saved model's probabilities for any students, known to it or new."""

from collections.abc import Callable
from itertools import starmap

import numpy as np
import pyarrow as pa

from raykt.features import Featurizer, Histories, Summing, labels_by_row, probability
from raykt.models import attempt_windows, question_windows, score
from raykt.predict.saved import Predictor, SavedModel
from raykt.schema import Flags, Floats, Ints, TaskMap, student_hashes, student_index

ALWAYS_TRAINED, NEW = -1, -2


def held_out_by(model: SavedModel, attempts: pa.Table) -> Ints:
    """For each student: the fold that held them out, ALWAYS_TRAINED if none did, or NEW."""
    hashes = student_hashes(attempts)
    place = np.searchsorted(model.student_hashes, hashes) % len(model.student_hashes)
    return np.where(model.student_hashes[place] == hashes, model.scored_in[place], NEW)


def inputs_of(model: SavedModel, histories: Histories) -> Histories:
    """Without the columns that the model does not read, which would only weigh on its tasks."""
    return histories.with_columns(Featurizer.inputs_read(list(model.serving[0].featurizer.families)))


def probabilities(model: SavedModel, histories: Histories, map_tasks: TaskMap = starmap) -> Floats:
    """Each row's chance of a correct answer, from what was known before it: the served model's."""
    return _by_block(block_probabilities, model, histories, map_tasks)


def fold_probabilities(model: SavedModel, histories: Histories, map_tasks: TaskMap = starmap) -> Floats:
    """The same from the folds' models, for rows whose answers the served model has learned."""
    return _by_block(_fold_block_probabilities, model, histories, map_tasks)


def _by_block(function: Callable, model: SavedModel, histories: Histories, map_tasks: TaskMap) -> Floats:
    jobs = ((model, block) for block in inputs_of(model, histories).blocks())
    return np.concatenate([np.empty(0, np.float32), *map_tasks(function, jobs)])


def block_probabilities(model: SavedModel, block: Histories, questions_only: bool = False) -> Floats:
    if model.served is None:
        return _fold_block_probabilities(model, block, questions_only)
    logits, caution = _logits(model.served, block, False, questions_only)
    return probability(logits * caution)


def last_probabilities(served: Predictor, block: Histories, count: int, summing: Summing | None) -> Floats:
    """For one student's last `count` rows. Only the windows that hold them go through the network."""
    inputs = served.featurizer.transform(block, summing=summing)
    logits = score(served.network, inputs, question_windows(inputs, served.config)).logit
    if new_answers := (inputs.correct[-count:] >= 0).sum():
        windows = attempt_windows(inputs, served.config)
        ends = windows.first_answer + windows.answers
        answered = score(served.network, inputs, windows.take(ends > ends[-1] - new_answers)).logit
        logits = np.where(inputs.correct < 0, logits, answered)
    return probability(logits * inputs.caution)[-count:]


def _fold_block_probabilities(model: SavedModel, block: Histories, questions_only: bool = False) -> Floats:
    """A student whom a fold held out gets that fold's model, as in the run's evaluation.

    Others get the mean of all folds' logits.
    """
    own_fold, student = held_out_by(model, block.attempts), student_index(block.attempts)
    weight = np.where(own_fold >= 0, 1, 1 / len(model.folds))[student]
    total = np.zeros(len(student), np.float32)
    for fold, predictor in model.folds.items():
        students = (own_fold == fold) | (own_fold < 0)
        if students.any():
            rows = students[student]
            learned_from = own_fold[student[rows]] == ALWAYS_TRAINED
            logits, _ = _logits(predictor, block.of_students(students), learned_from, questions_only)
            total[rows] += weight[rows] * logits
    return probability(total)


def _logits(
    predictor: Predictor, block: Histories, learned_from: Flags | bool, questions_only: bool
) -> tuple[Floats, Floats]:
    """With each row's caution."""
    inputs = predictor.featurizer.transform(block, learned_from)
    logits = score(predictor.network, inputs, question_windows(inputs, predictor.config)).logit
    if not questions_only:
        answered = score(predictor.network, inputs, attempt_windows(inputs, predictor.config)).logit
        logits = np.where(inputs.correct < 0, logits, answered)
    return logits, inputs.caution


def unseen(model: SavedModel, attempts: pa.Table, level: str) -> Flags:
    """The rows with a skill or an item that training did not meet."""
    if level not in attempts.column_names:
        return np.zeros(len(attempts), bool)
    row_starts, label, labels = labels_by_row(attempts, level)
    is_known = np.any([each.featurizer.vocabulary.knows(labels, level) for each in model.serving], axis=0)
    unknown_so_far = np.append(0, np.cumsum(~is_known[label]))[row_starts]
    return unknown_so_far[1:] > unknown_so_far[:-1]
