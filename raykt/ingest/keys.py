"""Finding rows that agree, by 64-bit keys in place of wide comparisons."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.schema import Ints


def fingerprint(*columns: np.ndarray) -> Ints:
    """A key for each row of these numeric columns, the same on every machine and night."""
    state = np.full(len(columns[0]), 0x9E3779B97F4A7C15, np.uint64)
    for column in columns:
        if column.dtype.kind == "f":
            column = np.where(np.isnan(column), np.inf, column).view(np.uint64)  # NaN has many bit patterns
        state ^= column.astype(np.uint64, copy=False)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            state *= np.uint64(multiplier)
            state ^= state >> np.uint64(31)
    return state


def text_keys(texts: pa.Array | pa.ChunkedArray) -> Ints:
    """Python's hash of each text. It holds within one process, and equal keys may still be unequal texts."""
    chunks = (
        texts.slice(start, 2**18).to_numpy(zero_copy_only=False) for start in range(0, len(texts), 2**18)
    )
    return np.concatenate(
        [np.empty(0, np.int64), *(np.fromiter(map(hash, one), np.int64, len(one)) for one in chunks)]
    )


def shared(keys: Ints) -> Ints:
    """The rows whose key is another row's too."""
    ordered = np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return np.empty(0, np.intp)
    return np.flatnonzero(pc.is_in(pa.array(keys), pa.array(repeated)).to_numpy(zero_copy_only=False))


def groups(keys: Ints, rows: Ints) -> tuple[Ints, Ints, Ints]:
    """`rows` gathered by their `keys`, each group in its given order; each group's start; and its size."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]][: len(keys)])
    return rows[order], starts, np.diff(np.append(starts, len(keys)))


def repeated_groups(keys: Ints) -> tuple[Ints, Ints, Ints]:
    """The `groups` of two or more rows."""
    rows = shared(keys)
    return groups(keys[rows], rows)


def nth(keys: Ints) -> Ints:
    """How many earlier rows have each row's key."""
    rows, starts, sizes = repeated_groups(keys)
    counts = np.zeros(len(keys), np.int32)
    counts[rows] = np.arange(len(rows)) - np.repeat(starts, sizes)
    return counts
