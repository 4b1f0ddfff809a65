"""What the unscored students teach about items and skills: vocabularies, difficulties and scales."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from raykt.models.columns import mean_over_labels, memberships, numbers, pairs, positions
from raykt.models.rasch import RIDGES
from raykt.schema import Floats, Ints, student_hashes, student_index

PARTS = 5  # a training student's difficulties come from the other parts, as a new student's come from all
LEVELS = "skill_id", "difficulty_band", "item_id"
EMBEDDED_LEVELS = "skill_id", "item_id"


@dataclass(frozen=True)
class Catalog:
    """Arrays over labels end with one more entry, for a label that training did not see."""

    labels: dict[str, pa.Array]  # by level; items in the order of their ids
    arrays: dict[str, np.ndarray]
    scales: dict[str, tuple[float, float]]  # each numeric column's mean and SD, after `squash`
    scopes: list[str]  # the columns within which a student's history is counted
    typical_gap_s: float | None  # None where there are no timestamps
    aux: list[str]
    rubric: list[str]

    def prior(self, attempts: pa.Table, part: Ints) -> Floats:
        """[rows, 4]: the logit from difficulty alone; the skill's and item's shares; the item's doubt."""
        rows, shares = np.arange(len(attempts)), {}
        for level in LEVELS:
            weights, known = self.lookup(attempts, level)
            shares[level] = (weights @ self.arrays[f"{level}.effect"][known])[rows, part]
        # `weights` and `known` are now the items'.
        evidence = (weights @ self.arrays["item_id.evidence"][known])[rows, part]
        intercept, slope = self.arrays["calibration"]
        logit = intercept + slope * sum(shares.values())
        doubt = (1 + evidence / RIDGES["item_id"]) ** -0.5
        return np.column_stack([logit, shares["skill_id"], shares["item_id"], doubt]).astype(np.float32)

    def audience(self, attempts: pa.Table, part: Ints) -> Floats:
        """[rows, 6]: who usually meets the attempt's skills, and its item."""
        columns = []
        for level in EMBEDDED_LEVELS:
            weights, known = self.lookup(attempts, level)
            row, label = pairs(weights)
            columns.append(
                mean_over_labels(weights, self.arrays[f"{level}.audience"][known[label], part[row]])
            )
        return np.hstack(columns)

    def lookup(self, attempts: pa.Table, level: str) -> tuple[sparse.csr_array, Ints]:
        """The rows' weights on their own labels, and those labels' places in this catalog."""
        weights, labels = memberships(attempts, level)
        return weights, positions(labels, self.labels[level])

    def first(self, attempts: pa.Table, level: str) -> tuple[Ints, Ints]:
        """Each row's first label: its place among these attempts' labels, and in this catalog. Or -1."""
        weights, known = self.lookup(attempts, level)
        label = np.append(weights.indices, -1)[np.where(np.diff(weights.indptr), weights.indptr[:-1], -1)]
        return label, np.append(np.where(known < len(self.labels[level]), known, -1), -1)[label]

    def embeddings(self, level: str) -> int:
        return int(self.arrays[f"{level}.embedding"].max()) + 1

    def standard(self, table: pa.Table, name: str) -> Floats:
        """A numeric column in SDs from its training mean, with NaN where missing."""
        mean, sd = self.scales[name]
        return np.clip((squash(numbers(table, name)) - mean) / sd, -4, 4).astype(np.float32)

    def to_json(self) -> dict[str, Any]:
        """All but the arrays."""
        labels = {level: labels.to_pylist() for level, labels in self.labels.items()}
        return {name: value for name, value in vars(self).items() if name != "arrays"} | {"labels": labels}

    @classmethod
    def from_json(cls, value: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Catalog":
        labels = {level: pa.array(labels, pa.string()) for level, labels in value["labels"].items()}
        return replace(cls(**value, arrays=arrays), labels=labels)


def student_parts(attempts: pa.Table) -> Ints:
    """Each row's part, which depends on its student's id alone."""
    part = (student_hashes(attempts) >> np.uint64(16)) % np.uint64(PARTS)
    return part.astype(np.int8)[student_index(attempts)]


def squash(values: Floats) -> Floats:
    return np.sign(values) * np.log1p(np.abs(values))
