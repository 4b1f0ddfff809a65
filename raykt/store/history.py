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
_NEW_SCORES = "history/new-scores-for-{attempts}.parquet"


def write_history(run_folder: Location, attempts: "pa.Table", scores: "pa.Table | None") -> None:
    (run_folder / ATTEMPTS).write_table(
        attempts.select([name for name in attempts.column_names if name != "item_text"])
    )
    if scores is not None:
        (run_folder / SCORES).write_table(scores)


def read_history(run_folder: Location) -> "tuple[pa.Table, pa.Table | None] | None":
    """(attempts, scores), as `schema.py` describes them. None for a run of format 2, which kept none."""
    attempts = _read(run_folder / ATTEMPTS)
    if attempts is None:
        return None
    return attempts, _read(run_folder / _scores_path(run_folder, len(attempts)))


def replace_history(run_folder: Location, attempts: "pa.Table", scores: "pa.Table | None") -> None:
    """With fewer attempts. A kill at any point leaves scores whose row numbers are right.

    The new scores are first written under a name that readers take up only once the attempts are that many.
    """
    if scores is not None:
        (run_folder / _NEW_SCORES.format(attempts=len(attempts))).write_table(scores)
    (run_folder / ATTEMPTS).write_table(attempts)
    finish_history_change(run_folder)


def finish_history_change(run_folder: Location) -> None:
    """Put any new scores in their place, or drop them if their attempts were never written."""
    files = (run_folder / "history").files()
    for file in (file for file in files if file.name.startswith("new-scores-for-")):
        attempts = _read(run_folder / ATTEMPTS)
        if attempts is not None and file.uri.endswith(_NEW_SCORES.format(attempts=len(attempts))):
            (run_folder / SCORES).write(file.read())
        file.delete()


def _scores_path(run_folder: Location, attempts: int) -> str:
    new_scores = _NEW_SCORES.format(attempts=attempts)
    return new_scores if (run_folder / new_scores).exists() else SCORES


def _read(file: Location) -> "pa.Table | None":
    import pyarrow as pa

    try:
        return file.read_table().unify_dictionaries().combine_chunks()
    except FileNotFoundError:
        return None
    except (pa.ArrowException, OSError):
        raise DamagedError(f"{file} is cut or altered.") from None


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
        scores_path = _scores_path(self._folder, first)
        if not (self._folder / scores_path).exists():
            return attempts, None
        with self._parquet(scores_path) as file:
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
