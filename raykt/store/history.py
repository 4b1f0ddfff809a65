"""The students' histories that a run keeps: its attempts with no text, and its dialogues' scores."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from raykt.errors import DamagedError
from raykt.store.location import Location

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

ATTEMPTS, SCORES = "history/attempts.parquet", "history/scores.parquet"


def write_history(run_folder: Location, attempts: "pa.Table", scores: "pa.Table | None") -> None:
    (run_folder / ATTEMPTS).write_table(
        attempts.select([name for name in attempts.column_names if name != "item_text"])
    )
    if scores is not None:
        (run_folder / SCORES).write_table(scores)


def read_history(run_folder: Location) -> "tuple[pa.Table, pa.Table | None] | None":
    """(attempts, scores), as `schema.py` describes them. None for a run of format 2, which kept none."""
    import pyarrow as pa

    tables: list[pa.Table | None] = []
    for path in ATTEMPTS, SCORES:
        try:
            tables.append((run_folder / path).read_table().unify_dictionaries().combine_chunks())
        except FileNotFoundError:
            tables.append(None)
        except (pa.ArrowException, OSError):
            raise DamagedError(f"{run_folder / path} is cut or altered.") from None
    attempts, scores = tables
    return None if attempts is None else (attempts, scores)


class StoredHistory:
    """The same, read a part at a time: a column of the attempts, or some of their rows."""

    def __init__(self, run_folder: Location) -> None:
        self._folder, self._columns = run_folder, dict[str, "pa.ChunkedArray"]()
        with self._parquet(ATTEMPTS) as file:
            self.column_names: list[str] = file.schema_arrow.names

    def column(self, name: str) -> "pa.ChunkedArray":
        if name not in self._columns:
            with self._parquet(ATTEMPTS) as file:
                self._columns[name] = file.read([name]).unify_dictionaries().combine_chunks()[name]
        return self._columns[name]

    def take(self, rows: "np.ndarray") -> "tuple[pa.Table, pa.Table | None]":
        """These rows, which ascend, and their scores. Only the row groups that hold them are read."""
        import numpy as np
        import pyarrow as pa

        with self._parquet(ATTEMPTS) as file:
            parts, first = [file.schema_arrow.empty_table()], 0
            for group in range(file.num_row_groups):
                stop = first + file.metadata.row_group(group).num_rows
                if len(inside := rows[(rows >= first) & (rows < stop)]):
                    parts.append(file.read_row_group(group).take(inside - first))
                first = stop
        attempts = pa.concat_tables(parts).unify_dictionaries().combine_chunks()
        if not (self._folder / SCORES).exists():
            return attempts, None
        with self._parquet(SCORES) as file:
            parts = [file.schema_arrow.empty_table()]
            for group in range(file.num_row_groups):
                if (wanted := np.isin(file.read_row_group(group, ["row"])["row"], rows)).any():
                    parts.append(file.read_row_group(group).filter(wanted))
        scores = pa.concat_tables(parts).combine_chunks()
        new_rows = np.searchsorted(rows, scores["row"].to_numpy())
        return attempts, scores.set_column(scores.column_names.index("row"), "row", [new_rows])

    @contextmanager
    def _parquet(self, path: str) -> "Iterator[pq.ParquetFile]":
        import pyarrow as pa
        import pyarrow.parquet as pq

        with (self._folder / path).open() as stream:
            try:
                yield pq.ParquetFile(stream)
            except (pa.ArrowException, OSError) as error:
                if getattr(error, "errno", None):  # the storage failed, not the content
                    raise
                raise DamagedError(f"{self._folder / path} is cut or altered.") from None
