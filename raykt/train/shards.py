"""A fold's inputs as files in the store, one for each block of students, and which worker reads which.

So they outlast the loss of a node, and no process ever holds more than one worker's.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from raykt.evaluate import volume_cohorts
from raykt.features import FeatureNames, Featurizer, Histories, ModelInputs, join_inputs
from raykt.schema import Flags, Floats, Ints, TaskMap, student_starts
from raykt.store import Location


@dataclass(frozen=True)
class Shard:
    """All that one worker reads."""

    files: dict[str, list[Location]]  # by side; consecutive students, so that results join in table order
    attempts: dict[str, int]  # by side
    cohorts: dict[str, Ints]  # by side: each student's volume cohort
    names: FeatureNames

    def blocks(self, side: str) -> Iterator[ModelInputs]:
        return (ModelInputs(**safetensors.numpy.load(file.read())) for file in self.files[side])

    def inputs(self, *sides: str) -> ModelInputs:
        blocks = (block for side in sides for block in self.blocks(side))
        return join_inputs(blocks, sum(self.attempts[side] for side in sides))


@dataclass(frozen=True)
class Fold:
    featurizer: Featurizer
    shards: list[Shard]  # by worker
    # For the rows of the validation and scored sides:
    difficulty_logit: dict[str, Floats]
    evidence_known: dict[str, Flags]


def prepare_fold(
    histories: Histories,
    sides: dict[str, Flags],
    families: list[str],
    workers: int,
    folder: Location,
    map_tasks: TaskMap,
) -> Fold:
    """`sides` holds the students who train, validate and are scored."""
    (featurizer,) = map_tasks(_fit, [(histories, ~sides["scored"], families)])
    lengths = np.diff(student_starts(histories.attempts))
    cohort = np.zeros(len(lengths), np.int8)
    cohort[~sides["scored"]] = volume_cohorts(lengths[~sides["scored"]])[0]
    owned = {side: list(divide(students, lengths, workers)) for side, students in sides.items()}
    shards = [
        Shard(
            files={side: [] for side in sides},
            attempts={side: int(lengths[owned[side][worker]].sum()) for side in sides},
            cohorts={side: cohort[owned[side][worker]] for side in sides},
            names=featurizer.names,
        )
        for worker in range(workers)
    ]

    def jobs() -> Iterator[tuple]:
        for side in sides:
            for worker, shard in enumerate(shards):
                for number, block in enumerate(histories.blocks(owned[side][worker])):
                    file = folder / f"{side}.{worker}.{number}.safetensors"
                    shard.files[side].append(file)
                    yield block, featurizer, side, file

    logits = {side: [np.empty(0, np.float32)] for side in ("validation", "scored")}
    known = {side: [np.empty(0, bool)] for side in logits}
    for side, logit, evidence_known in map_tasks(_write_block, jobs()):
        if side in logits:
            logits[side].append(logit)
            known[side].append(evidence_known)
    return Fold(
        featurizer,
        shards,
        difficulty_logit={side: np.concatenate(blocks) for side, blocks in logits.items()},
        evidence_known={side: np.concatenate(blocks) for side, blocks in known.items()},
    )


def divide(students: Flags, lengths: Ints, workers: int) -> Iterator[Flags]:
    """Consecutive students, with about equal attempts. No worker gets none unless there are too few."""
    members = np.flatnonzero(students)
    load = np.cumsum(lengths[members])
    start = 0
    for worker in range(1, workers + 1):
        even_stop = np.searchsorted(load, lengths[members].sum() * worker / workers, side="right")
        latest_stop = len(members) - (workers - worker)  # which leaves a student for each later worker
        stop = max(start + 1, min(int(even_stop), latest_stop))
        own = np.zeros_like(students)
        own[members[start:stop]] = True
        start = stop
        yield own


def _fit(histories: Histories, students: Flags, families: list[str]) -> Featurizer:
    return Featurizer.fit(histories.of_students(students), families)


def _write_block(
    block: Histories, featurizer: Featurizer, side: str, file: Location
) -> tuple[str, Floats, Flags]:
    inputs = featurizer.transform(block, learned_from=side != "scored")
    file.write(
        safetensors.numpy.save({name: np.ascontiguousarray(each) for name, each in vars(inputs).items()})
    )
    return side, inputs.difficulty_logit, np.count_nonzero(inputs.evidence, axis=1) > 0
