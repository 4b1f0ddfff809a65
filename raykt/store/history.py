"""The students' histories that a run keeps: its attempts with no text, and its dialogues' scores."""

from typing import TYPE_CHECKING

from raykt.errors import DamagedError
from raykt.store.location import Location

if TYPE_CHECKING:
    import pyarrow as pa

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
