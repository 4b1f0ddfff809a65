"""The attempts table's columns as arrays."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from raykt.schema import SKILL_SEPARATOR, Floats, Ints, codes


def numbers(table: pa.Table, name: str) -> Floats:
    """A column of numbers, with NaN where it, or a value, is missing."""
    if name not in table.column_names:
        return np.full(len(table), np.nan)
    return table[name].cast(pa.float64()).to_numpy()


def memberships(attempts: pa.Table, name: str) -> tuple[sparse.csr_array, pa.Array]:
    """A text column as ([rows, labels] weights, the labels in use, sorted). A row's weights sum to 1 or 0."""
    if name not in attempts.column_names:
        return sparse.csr_array((len(attempts), 0), dtype=np.float32), pa.array([], pa.string())
    index, dictionary = codes(attempts[name])
    used = np.flatnonzero(np.bincount(index + 1, minlength=len(dictionary) + 1)[1:])
    texts = dictionary.take(used)
    if name == "skill_id":
        lists = pc.split_pattern(texts, SKILL_SEPARATOR)
        texts, owner = lists.flatten(), used[lists.value_parent_indices().to_numpy()]
    else:
        owner = used
    labels = pc.unique(texts).sort()
    share = 1 / np.bincount(owner)[owner].astype(np.float32)
    # The extra last row is empty, and stands for a missing value.
    shape = len(dictionary) + 1, len(labels)
    return sparse.csr_array((share, (owner, positions(texts, labels))), shape)[index], labels


def positions(labels: pa.Array, vocabulary: pa.Array) -> Ints:
    """Each label's place in the vocabulary. Unknown labels get the place after its last."""
    return pc.index_in(labels, vocabulary).fill_null(len(vocabulary)).to_numpy()


def pairs(weights: sparse.csr_array) -> tuple[Ints, Ints]:
    """The (row, label) pairs of a membership matrix, by row."""
    return np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr)), weights.indices


def mean_over_labels(weights: sparse.csr_array, values: Floats) -> Floats:
    """[pairs, columns] to [rows, columns]: each row's mean over its labels, or zero if it has none."""
    shape = weights.shape[0], len(values)
    return sparse.csr_array((weights.data, np.arange(len(values)), weights.indptr), shape) @ values
