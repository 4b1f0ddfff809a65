"""A small table that goes with the inputs, such as a team's labels, saved in any way that they may be."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from raykt.config.ingest import IngestConfig
from raykt.ingest.columns import find, key, require_once
from raykt.ingest.files import Source, open_sheet
from raykt.ingest.values import identifiers
from raykt.schema import Ints
from raykt.store import File


def read_side_table(file: File, names: Iterable[str]) -> tuple[Ints, dict[str, pa.ChunkedArray]]:
    """Each row's number in the file, and those of the named columns that it has, as clean text."""
    source, keys = Source.of(file, IngestConfig()), {name: key(name) for name in names}
    sheet = open_sheet(source, lambda name: key(name) in keys.values(), parquet_rows=2**16)
    found = {name: column for name in keys if (column := find(sheet.header, keys[name]))}
    for column in found.values():
        require_once(file, sheet.header, column)
    batches = list(sheet.filled_batches(list(set(found.values())), source.refuse)) if found else []
    rows = np.concatenate([np.empty(0, np.int64), *(rows for rows, _ in batches)])
    return rows, {
        name: identifiers(
            pa.chunked_array([each for _, batch in batches for each in batch[column].chunks] or [[]])
        )
        for name, column in found.items()
    }
