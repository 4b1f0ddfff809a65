"""Scores in the store, as Parquet files that are written once and never changed.

Each judge has a folder, which all terms share. A file holds `key`, `shortened` and `score_<item>`.
The dialogues that an endpoint's filter refused have a folder beside it, whose files hold only `key`.
Compaction writes the merged file before it deletes the small ones, so overlapping runs need no lock:
at worst an entry stands twice.
"""

import uuid
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from raykt.console import say
from raykt.extract.case import KEY
from raykt.extract.rubric import digest
from raykt.schema import Flags, Floats
from raykt.store import Location

MAX_SMALL_FILES = 16
SMALL_BYTES = 16_000_000  # a larger file is left alone, so a night's compaction does not grow with the cache


def scores_root(store: Location) -> Location:
    return store / "cache" / "scores"


def refusals_folder(store: Location, judge_key: str, endpoint: str | None) -> Location:
    """A filter belongs to an endpoint, and another may serve the same judge without it."""
    return scores_root(store) / f"{judge_key}-refused-{digest(endpoint or '')[:8]}"


def read(folder: Location, keys: np.ndarray, items: int) -> tuple[Floats, Flags]:
    """For sorted `keys`: their scores [keys, items], NaN where there are none, and whether shortened."""
    values, shortened = np.full((len(keys), items), np.nan, np.float32), np.zeros(len(keys), bool)
    for _, table in _tables(folder) if len(keys) else ():
        held = _keys(table)
        slots = np.searchsorted(keys, held).clip(max=len(keys) - 1)
        found = keys[slots] == held
        table, slots = table.filter(found), slots[found]
        values[slots] = np.column_stack([column.to_numpy() for column in table.columns[2:]])
        shortened[slots] = table["shortened"].to_numpy()
    return values, shortened


def read_keys(folder: Location, keys: np.ndarray) -> Flags:
    """Which of `keys` the folder holds."""
    held = np.zeros(len(keys), bool)
    for _, table in _tables(folder):
        held |= np.isin(keys, _keys(table))
    return held


def write(folder: Location, keys: np.ndarray, values: Floats, shortened: Flags, items: list[str]) -> None:
    scores = {f"score_{item}": values[:, column] for column, item in enumerate(items)}
    write_keys(folder, keys, shortened=shortened, **scores)


def write_keys(folder: Location, keys: np.ndarray, **columns: np.ndarray) -> None:
    key = pa.Array.from_buffers(pa.binary(keys.itemsize), len(keys), [None, pa.py_buffer(keys.tobytes())])
    _add(folder, pa.table({"key": key} | columns))
    small = [file for file in folder.files() if file.size < SMALL_BYTES]
    if len(small) > MAX_SMALL_FILES:
        _add(folder, *(table for file in small if (table := _load(file)) is not None))
        for file in small:
            file.delete()


def erase(root: Location, keys: np.ndarray, all_but: bool = False) -> int:
    """Remove these keys, or all others, under every judge. Returns how many entries went."""
    erased = 0
    for folder in root.children():
        for file in folder.children() if all_but else ():
            if _load(file) is None:  # nothing shows what it holds
                file.delete()
        for file, table in _tables(folder):
            gone = np.isin(_keys(table), keys, invert=all_but)
            if gone.any():
                _add(folder, table.filter(~gone))
                file.delete()
                erased += int(gone.sum())
    return erased


def _add(folder: Location, *tables: pa.Table) -> None:
    if any(map(len, tables)):
        table = pa.concat_tables(tables)
        _, once = np.unique(_keys(table), return_index=True)
        (folder / f"{uuid.uuid4().hex}.parquet").write_table(table.take(once))


def _tables(folder: Location) -> Iterator[tuple[Location, pa.Table]]:
    """Every file, one at a time. Listing until nothing is new finds what another run merges meanwhile."""
    seen: set[str] = set()
    while files := [file for file in folder.children() if file.uri not in seen]:
        for file in files:
            seen.add(file.uri)
            if (table := _load(file)) is not None:
                yield file, table


def _load(file: Location) -> pa.Table | None:
    try:
        return file.read_table()
    except FileNotFoundError:
        return None
    except (pa.ArrowException, OSError):
        say(f"The cache file {file} is damaged, so its dialogues are scored again")
        return None


def _keys(table: pa.Table) -> np.ndarray:
    column = table["key"].combine_chunks()
    return np.frombuffer(column.buffers()[1], KEY)[column.offset : column.offset + len(column)]
