"""The skills, difficulty bands and items that training met."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from raykt.features.columns import mean_over_labels, memberships, row_label_pairs
from raykt.features.label_index import LabelIndex
from raykt.schema import Flags, Floats, Ints, student_index

LEVELS = "skill_id", "difficulty_band", "item_id"  # coarsest first
EMBEDDED_LEVELS = "skill_id", "item_id"
MOST_EMBEDDINGS = 4096
WIDELY_MET_STUDENTS = 30


@dataclass(frozen=True)
class Vocabulary:
    """Any array over a level's labels ends with one more entry, for a label that training did not meet."""

    labels: dict[str, pa.Array]  # by level; items in the natural order of their ids
    embedding: dict[str, Ints]  # by level: each label's row in the embedding table. 0 is shared, and zero

    @classmethod
    def fit(cls, attempts: pa.Table) -> "Vocabulary":
        labels, embedding, student = {}, {}, student_index(attempts)
        for level in LEVELS:
            weights, labels[level] = memberships(attempts, level)
            if level == "item_id":
                order = pc.sort_indices(natural_sort_keys(labels[level])).to_numpy()
                weights, labels[level] = weights[:, order], labels[level].take(order)
            if level in EMBEDDED_LEVELS:
                embedding[level] = _embedding_rows(weights, student)
        return cls(labels, embedding)

    def embeddings(self, level: str) -> int:
        return int(self.embedding[level].max()) + 1

    def places_of_items(self, labels: "RowLabels") -> Floats:
        """Where each label sorts among the known items. An unknown one lies halfway between two."""
        places = labels.position.astype(np.float64)
        unknown = np.flatnonzero(labels.position == labels.unknown)
        if len(unknown):
            keys = natural_sort_keys(labels.labels.take(unknown)).to_numpy(zero_copy_only=False)
            places[unknown] = np.searchsorted(self._item_keys, keys) - 0.5
        return places

    @cached_property
    def _item_keys(self) -> np.ndarray:
        return natural_sort_keys(self.labels["item_id"]).to_numpy(zero_copy_only=False)

    @cached_property
    def _indexes(self) -> dict[str, LabelIndex]:
        return {level: LabelIndex(labels) for level, labels in self.labels.items()}

    def build_indexes(self) -> None:
        """Now, so that the first question does not wait for them."""
        for index in self._indexes.values():
            index.build()

    def knows(self, labels: pa.Array, level: str) -> Flags:
        return self._indexes[level].positions(labels) < len(self.labels[level])

    def look_up(self, attempts: pa.Table, level: str) -> "RowLabels":
        weights, labels = memberships(attempts, level)
        return RowLabels(weights, labels, self._indexes[level].positions(labels), len(self.labels[level]))


@dataclass(frozen=True)
class RowLabels:
    """Some rows' labels at one level."""

    weights: sparse.csr_array  # [rows, labels]
    labels: pa.Array  # the rows' own, known or not
    position: Ints  # each one's in the vocabulary
    unknown: int  # the position of a label that the vocabulary lacks

    @cached_property
    def first(self) -> Ints:
        """Each row's first label, among `labels`; or -1 where it has none."""
        has_label = np.diff(self.weights.indptr) > 0
        first = np.full(len(has_label), -1)
        first[has_label] = self.weights.indices[self.weights.indptr[:-1][has_label]]
        return first

    @cached_property
    def first_position(self) -> Ints:
        """That label's position in the vocabulary; or -1 where there is none, or it is unknown."""
        known_position = np.where(self.position == self.unknown, -1, self.position)
        return np.append(known_position, -1)[self.first]

    def design(self) -> sparse.csr_array:
        """[rows, the vocabulary's labels], for the rows that the vocabulary was fitted on."""
        return self.weights[:, np.argsort(self.position)]

    def mean_of(self, values: Floats, fit: Ints) -> Floats:
        """Each row's mean over its labels of `values`, which is [vocabulary + 1, fits], in the row's fit."""
        row, label = row_label_pairs(self.weights)
        return mean_over_labels(self.weights, values[self.position[label], fit[row]])


def natural_sort_keys(labels: pa.Array) -> pa.Array:
    """Texts that sort so that `q9` comes before `q10`."""
    padded = pc.replace_substring_regex(labels, r"\d+", "0" * 20 + r"\0")
    return pc.replace_substring_regex(padded, r"0*(\d{20,})", r"\1")


def _embedding_rows(weights: sparse.csr_array, student: Ints) -> Ints:
    """The most widely met labels get an embedding each."""
    row, label = row_label_pairs(weights)
    shape = weights.shape[1], student.max(initial=0) + 1
    students_by_label = sparse.csr_array((np.ones(len(row), bool), (label, student[row])), shape)
    met_by = np.diff(students_by_label.indptr)
    count = min(MOST_EMBEDDINGS, (met_by >= WIDELY_MET_STUDENTS).sum())
    rows = np.zeros(len(met_by) + 1, np.int16)
    rows[np.argsort(-met_by, kind="stable")[:count]] = np.arange(1, count + 1)
    return rows
