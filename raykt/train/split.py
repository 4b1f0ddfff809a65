"""Which students train, validate and are scored. A student's side depends on the id alone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from raykt.config.train import SplitConfig
from raykt.errors import InputError, TooLittleDataError
from raykt.schema import Flags, Ints, is_carried, student_hashes, student_starts

SERVED = 99  # in place of a fold's number: the model that learns from every student


@dataclass(frozen=True)
class Split:
    """Arrays hold one entry for each student, in the attempts table's order."""

    protocol: Literal["cross-validation", "holdout", "given"]
    hashes: NDArray[np.uint64]
    scored_in: Ints  # the fold that scores the student, or -1
    validates: Flags
    serves: bool = True  # a model of every student is trained too. A benchmark of the folds needs none

    @property
    def folds(self) -> list[int]:
        return [int(fold) for fold in np.unique(self.scored_in) if fold >= 0]

    @property
    def trained_folds(self) -> list[int]:
        return self.folds + [SERVED] * self.serves

    def sides(self, fold: int) -> dict[str, Flags]:
        """The students who train, validate and are scored in this fold. SERVED scores no one."""
        scored = self.scored_in == fold
        validation = self.validates & ~scored
        if not (~scored & ~validation).any():  # a handful of students: training needs them more
            validation = np.zeros_like(validation)
        return {"train": ~scored & ~validation, "validation": validation, "scored": scored}


def fold_name(fold: int) -> str:
    return "served" if fold == SERVED else f"fold-{fold}"


def served_only(attempts: pa.Table, config: SplitConfig) -> Split:
    """A split with no folds."""
    hashes = student_hashes(attempts)
    return Split(
        "holdout", hashes, np.full(len(hashes), -1), _validates(hashes, config) & _in_this_term(attempts)
    )


def split_students(attempts: pa.Table, config: SplitConfig) -> Split:
    """A student with no attempt in this term, only carried ones, always trains."""
    hashes, current = student_hashes(attempts), _in_this_term(attempts)
    if current.sum() < 2:
        raise TooLittleDataError("The attempts hold one student, and a model is scored on other students.")
    fold = np.where(current, (hashes % np.uint64(config.folds)).astype(np.int8), -1)
    validates = _validates(hashes, config) & current
    if "split" in attempts.column_names:
        given = attempts["split"].take(student_starts(attempts)[1:] - 1).cast(pa.string()).fill_null("")
        side = given.to_numpy()
        scored = (side == "test") | ((side == "") & (fold == 0) & ~(side == "test").any())
        if scored.all() or not scored.any():
            raise InputError(
                "The `split` column must mark some students `train` and others `test`. "
                "Mend it, or remove it to split by a hash of the student's id."
            )
        if (side == "validation").any():
            validates = side == "validation"
        return Split("given", hashes, np.where(scored, 0, -1), validates & ~scored)
    if len(np.unique(fold[current])) == 1:  # so few students that they share a fold
        fold[current] = np.argsort(np.argsort(hashes[current])) % config.folds
    if len(attempts) < config.cross_validate_below_attempts or not (fold == 0).any():
        return Split("cross-validation", hashes, fold, validates)
    return Split("holdout", hashes, np.where(fold == 0, 0, -1), validates & (fold != 0))


def _validates(hashes: NDArray[np.uint64], config: SplitConfig) -> Flags:
    return hashes / 2.0**64 < config.validation_share


def _in_this_term(attempts: pa.Table) -> Flags:
    last_rows = student_starts(attempts)[1:] - 1
    return ~is_carried(attempts)[last_rows]
