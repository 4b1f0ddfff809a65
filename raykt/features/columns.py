"""The attempts table's columns as arrays."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from raykt.features.running_sums import ranges
from raykt.schema import SKILL_SEPARATOR, Floats, Ints, codes

MOST_SDS = 4


def numbers(table: pa.Table, name: str) -> Floats:
    """A column of numbers, with NaN where it, or a value, is missing."""
    if name not in table.column_names:
        return np.full(len(table), np.nan)
    column = table[name]
    return (column if column.type == pa.float64() else column.cast(pa.float64())).to_numpy()


def signed_log(values: Floats) -> Floats:
    return np.sign(values) * np.log1p(np.abs(values))


@dataclass(frozen=True)
class Scale:
    """A numeric column's mean and SD in training, after `signed_log`."""

    mean: float
    sd: float

    @classmethod
    def fit(cls, values: Floats) -> "Scale | None":
        """None where every value is missing."""
        if np.isnan(values).all():
            return None
        logs = signed_log(values)
        return cls(float(np.nanmean(logs)), max(float(np.nanstd(logs)), 1e-3))

    def standardise(self, values: Floats) -> Floats:
        """In SDs from the mean. NaN stays NaN."""
        return np.clip((signed_log(values) - self.mean) / self.sd, -MOST_SDS, MOST_SDS).astype(np.float32)


def memberships(attempts: pa.Table, name: str) -> tuple[sparse.csr_array, pa.Array]:
    """A text column as ([rows, labels] weights, the labels in use, sorted). A row's weights sum to 1 or 0."""
    if name not in attempts.column_names:
        return sparse.csr_array((len(attempts), 0), dtype=np.float32), pa.array([], pa.string())
    row_starts, label, labels = labels_by_row(attempts, name)
    counts = row_starts[1:] - row_starts[:-1]
    weight = 1 / counts.repeat(counts).astype(np.float32)
    return sparse.csr_array((weight, label, row_starts), (len(attempts), len(labels))), labels


def labels_by_row(attempts: pa.Table, name: str) -> tuple[Ints, Ints, pa.Array]:
    """Where each row's labels start, and then their end; all rows' labels; and the labels in use, sorted."""
    row_code, dictionary = codes(attempts[name])
    used_codes = np.flatnonzero(np.bincount(row_code + 1, minlength=len(dictionary) + 1)[1:])
    texts, code_of_text = dictionary.take(used_codes), used_codes
    if name == "skill_id":
        lists = pc.split_pattern(texts, SKILL_SEPARATOR)
        texts, code_of_text = lists.flatten(), used_codes[lists.value_parent_indices().to_numpy()]
    labels = pc.unique(texts).sort()
    label = positions(texts, labels)
    by_code = np.lexsort((label, code_of_text))
    # The extra last code has no labels, and stands for a missing value.
    counts = np.bincount(code_of_text, minlength=len(dictionary) + 1)
    entries = by_code[ranges((counts.cumsum() - counts)[row_code], counts[row_code])]
    return np.append(0, counts[row_code].cumsum()).astype(np.int32), label[entries], labels


def positions(labels: pa.Array, vocabulary: pa.Array) -> Ints:
    """Each label's position in the vocabulary. Unknown labels get the position after its last."""
    found = pc.index_in(labels, vocabulary)
    return (found.fill_null(len(vocabulary)) if found.null_count else found).to_numpy()


def row_label_pairs(weights: sparse.csr_array) -> tuple[Ints, Ints]:
    """The (row, label) pairs of a membership matrix, by row."""
    return np.arange(weights.shape[0]).repeat(weights.indptr[1:] - weights.indptr[:-1]), weights.indices


def mean_over_labels(weights: sparse.csr_array, values: Floats) -> Floats:
    """[pairs, …] to [rows, …]: each row's mean over its labels, or zero if it has none."""
    if len(values) == weights.shape[0] and (weights.data == 1).all():  # one label a row
        return values * np.float32(1)
    if not len(values):
        return np.zeros((weights.shape[0], *values.shape[1:]), np.float32)
    shape = weights.shape[0], len(values)
    return sparse.csr_array((weights.data, np.arange(len(values)), weights.indptr), shape) @ values
