"""A fold's features as files in the store, one for each block of students, and which worker reads which.

So they outlast the loss of a node, and no process ever holds more than one worker's.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from raykt.evaluate import volume_cohorts
from raykt.models import Catalog, Practice, Rows, featurize, fit_catalog, join_rows, student_parts
from raykt.schema import Flags, Floats, Ints, TaskMap, student_starts
from raykt.store import Location
from raykt.train.split import Split

SIDES = "train", "validation", "scored"


@dataclass(frozen=True)
class Shard:
    """All that one worker reads."""

    files: dict[str, list[Location]]  # by side; consecutive runs of students, so results join in table order
    attempts: dict[str, int]  # by side
    cohorts: Ints  # each training student's volume cohort
    evidence: list[list[str]]  # the names of each source's values
    skills: int  # embeddings
    items: int

    def blocks(self, side: str) -> Iterator[Rows]:
        return (Rows(**safetensors.numpy.load(file.read())) for file in self.files[side])

    def rows(self, side: str) -> Rows | None:
        return join_rows(self.blocks(side), self.attempts[side]) if self.files[side] else None


@dataclass(frozen=True)
class Fold:
    catalog: Catalog
    shards: list[Shard]  # by worker
    reference: dict[str, Floats]  # difficulty alone, as a result. In place of α: whether evidence is known


def prepare_fold(
    practice: Practice,
    split: Split,
    fold: int,
    history: bool,
    workers: int,
    folder: Location,
    map_tasks: TaskMap,
) -> Fold:
    (catalog,) = map_tasks(_catalog, [(practice, split.scored_in != fold)])
    lengths = np.diff(student_starts(practice.attempts))
    sides = dict(zip(SIDES, split.roles(fold), strict=True))
    cohort = np.zeros(len(lengths), np.int8)
    cohort[sides["train"]] = volume_cohorts(lengths[sides["train"]])[0]
    owned = {side: list(divide(students, lengths, workers)) for side, students in sides.items()}
    shards = [
        Shard(
            {side: [] for side in SIDES},
            {side: int(lengths[owned[side][worker]].sum()) for side in SIDES},
            cohort[owned["train"][worker]],
            [catalog.rubric, catalog.aux],
            catalog.embeddings("skill_id"),
            catalog.embeddings("item_id"),
        )
        for worker in range(workers)
    ]

    def jobs() -> Iterator[tuple]:
        for side in SIDES:
            for worker, shard in enumerate(shards):
                for number, block in enumerate(practice.blocks(owned[side][worker])):
                    file = folder / f"fold{fold}.{side}.{worker}.{number}.safetensors"
                    shard.files[side].append(file)
                    yield block, catalog, history, side, file

    outputs = np.hstack(list(map_tasks(_write_block, jobs())))
    validation, scored = np.split(outputs, [lengths[sides["validation"]].sum()], axis=1)
    return Fold(catalog, shards, {"validation": validation, "scored": scored})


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


def _catalog(practice: Practice, known: Flags) -> Catalog:
    taught = practice.of(known)
    return fit_catalog(taught.attempts, taught.scores)


def _write_block(block: Practice, catalog: Catalog, history: bool, side: str, file: Location) -> Floats:
    """Returns the reference's outputs, for the rows that need them."""
    rows = featurize(block, catalog, history, None if side == "scored" else student_parts(block.attempts))
    file.write(
        safetensors.numpy.save({name: np.ascontiguousarray(each) for name, each in vars(rows).items()})
    )
    if side == "train":
        return np.zeros((2, 0), np.float32)
    return np.stack([rows.prior, rows.evidence.any(axis=1)], dtype=np.float32)
