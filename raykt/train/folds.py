"""Preparing one fold: its catalog, and each worker's share of its students."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from raykt.evaluate import volume_cohorts
from raykt.models import Catalog, Practice, Rows, Sizes, featurize, fit_catalog, parts, value_columns
from raykt.schema import Flags, Ints, student_starts
from raykt.train.split import Split


@dataclass(frozen=True)
class Share:
    """All that one worker reads. A side with no students is None."""

    train: Rows
    cohort: Ints  # each training row's volume cohort
    validation: Rows | None
    scored: Rows | None
    sizes: Sizes
    evidence: dict[str, list[int]]  # each rubric item's and aux_ value's feature columns


def fold_catalog(practice: Practice, split: Split, fold: int) -> Catalog:
    known = split.scored_in != fold
    taught = practice.of(known)
    return fit_catalog(taught.attempts, taught.scores, _parts(split, known, taught))


def shares(
    practice: Practice, split: Split, fold: int, catalog: Catalog, history: bool, workers: int
) -> Iterator[Share]:
    """Each side is cut into consecutive runs of students, so the workers' results join in table order."""
    lengths = np.diff(student_starts(practice.attempts))
    train, validation, scored = split.roles(fold)
    cohort = np.zeros(len(lengths), np.int8)
    cohort[train] = volume_cohorts(lengths[train])[0]

    def rows(students: Flags, in_catalog: bool) -> Rows | None:
        if not students.any():
            return None
        chosen = practice.of(students)
        return featurize(chosen, catalog, history, _parts(split, students, chosen) if in_catalog else None)

    for own in zip(*(divide(side, lengths, workers) for side in (train, validation, scored)), strict=True):
        training = rows(own[0], True)
        assert training is not None
        sizes = Sizes(
            before=training.before.shape[1],
            sources=[len(catalog.rubric), len(catalog.aux)],
            skills=catalog.embeddings("skill_id"),
            items=catalog.embeddings("item_id"),
        )
        yield Share(
            training,
            np.repeat(cohort[own[0]], lengths[own[0]]),
            rows(own[1], True),
            rows(own[2], False),
            sizes,
            dict(zip(catalog.rubric + catalog.aux, value_columns(sizes["sources"]), strict=True)),
        )


def divide(students: Flags, lengths: Ints, workers: int) -> Iterator[Flags]:
    """Runs of about equal attempts. None is empty unless there are fewer students than workers."""
    members = np.flatnonzero(students)
    load = np.cumsum(lengths[members])
    start = 0
    for worker in range(1, workers + 1):
        fair = np.searchsorted(load, lengths[members].sum() * worker / workers, side="right")
        stop = max(start + 1, min(int(fair), len(members) - (workers - worker)))
        own = np.zeros_like(students)
        own[members[start:stop]] = True
        start = stop
        yield own


def _parts(split: Split, students: Flags, chosen: Practice) -> Ints:
    return np.repeat(parts(split.hashes[students]), np.diff(student_starts(chosen.attempts)))
