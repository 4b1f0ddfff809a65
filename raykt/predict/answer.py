"""A saved model's probabilities for any students, known to it or new."""

from itertools import starmap

import numpy as np
import pyarrow as pa

from raykt.models import (
    PARTS,
    Practice,
    attempt_windows,
    featurize,
    probability,
    question_windows,
    score,
    student_parts,
)
from raykt.predict.saved import SavedModel
from raykt.schema import Flags, Floats, Ints, TaskMap, student_hashes, student_index

NEW = -2


def standing(model: SavedModel, attempts: pa.Table) -> Ints:
    """For each student: the fold that held them out, -1 if every fold trained on them, or NEW."""
    hashes = student_hashes(attempts)
    place = np.searchsorted(model.student_hashes, hashes) % len(model.student_hashes)
    return np.where(model.student_hashes[place] == hashes, model.scored_in[place], NEW)


def probabilities(model: SavedModel, practice: Practice, map_tasks: TaskMap = starmap) -> Floats:
    """Each row's chance of a correct answer, from what was known before it."""
    jobs = ((model, block) for block in practice.inputs().blocks())
    return np.concatenate([np.empty(0, np.float32), *map_tasks(block_probabilities, jobs)])


def block_probabilities(model: SavedModel, block: Practice, questions_only: bool = False) -> Floats:
    """A student whom a fold held out gets that fold's model, as in the run's evaluation.

    Others get the mean of all folds' logits.
    """
    stands, student = standing(model, block.attempts), student_index(block.attempts)
    # A training student's own answers are kept out of the item difficulties, as they were in training.
    part = np.where(stands[student] == -1, student_parts(block.attempts), PARTS).astype(np.int8)
    share, logits = (
        np.where(stands >= 0, 1, 1 / len(model.members))[student],
        np.zeros(len(student), np.float32),
    )
    for fold, member in model.members.items():
        served = (stands == fold) | (stands < 0)
        if not served.any():
            continue
        own = served[student]
        rows = featurize(block.of(served), member.catalog, member.config.history_features, part[own])
        logit, _ = score(member.network, rows, question_windows(rows, member.config))
        if not questions_only:
            answered, _ = score(member.network, rows, attempt_windows(rows, member.config))
            logit = np.where(rows.correct < 0, logit, answered)
        logits[own] += share[own] * logit
    return probability(logits)


def unseen(model: SavedModel, attempts: pa.Table, level: str) -> Flags:
    """The rows with a skill or an item that no fold's training met."""
    lookups = [(member.catalog, *member.catalog.lookup(attempts, level)) for member in model.members.values()]
    new = np.all([known == len(catalog.labels[level]) for catalog, _, known in lookups], axis=0)
    return lookups[0][1] @ new.astype(np.float32) > 0
