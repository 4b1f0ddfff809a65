"""A student's rows in Parquet files. A table is known by its columns, whatever its name."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from raykt.errors import DamagedError
from raykt.schema import Flags, codes, is_carried
from raykt.store import Location

ID_COLUMNS = "student_id", "attempt_id", "carried"


def read_ids(file: Location) -> pa.Table:
    """Those of ID_COLUMNS that the table has."""
    try:
        table = _open(file)
        return table.read([name for name in ID_COLUMNS if name in table.schema_arrow.names])
    except FileNotFoundError:  # which is an OSError, and no damage
        raise
    except (pa.ArrowException, OSError):
        raise DamagedError(f"{file} is cut or altered.") from None


def rows_of(table: pa.Table, student: str) -> Flags:
    return pc.equal(table["student_id"].cast(pa.string()), student).fill_null(False).to_numpy()


def names_student(table: pa.Table, student: str) -> bool:
    """A dictionary column may list an id that none of its rows has."""
    if "student_id" not in table.column_names:
        return False
    chunks = table["student_id"].chunks
    labels = (chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk for chunk in chunks)
    return any(pc.index(each.cast(pa.string()), student).as_py() >= 0 for each in labels)


def own_attempt_ids(table: pa.Table, rows: Flags) -> pa.Array:
    """Of these rows, less any carried ones: another term may use the same ids."""
    return pc.unique(table["attempt_id"].filter(rows & ~is_carried(table)).cast(pa.string()))


def keep_rows(file: Location, is_kept: Callable[[pa.Table], Flags]) -> None:
    """Replace the file, holding one row group at a time."""
    try:
        table = _open(file)
        groups = (table.read_row_group(number) for number in range(table.num_row_groups))
        file.write_blocks(only_rows(group, is_kept(group)) for group in groups)
    except pa.ArrowException:
        raise DamagedError(f"{file} is cut or altered.") from None


def only_rows(table: pa.Table, rows: Flags) -> pa.Table:
    """Parquet writes all of a dictionary's labels, so those that no row has any more are dropped too."""
    table = table.filter(rows).unify_dictionaries()
    for number, column in enumerate(table.schema):
        if pa.types.is_dictionary(column.type):
            code, labels = codes(table[number])
            used = np.unique(code[code >= 0])
            indices = pa.array(np.searchsorted(used, code), column.type.index_type, mask=code < 0)
            table = table.set_column(
                number, column, pa.DictionaryArray.from_arrays(indices, labels.take(used))
            )
    return table


def _open(file: Location) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(file.read()))
