"""Every file's rows together, as arrays that the later steps edit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from raykt.ingest.ledger import Ledger, Reason
from raykt.schema import TEXT, Flags, Ints, codes


@dataclass
class AttemptRows:
    """In file order. No row ever leaves: one that is merged or set aside is no longer `kept`."""

    values: dict[str, np.ndarray]  # floats with NaN for none; or, for labels, codes with -1 for none
    labels: dict[str, pa.Array]
    ids: pa.ChunkedArray
    given_id: Flags  # the other ids are null until they are derived
    kept: Flags
    start_known: Flags  # the row has a `timestamp`, and it is known to be the start
    files: Sequence[str]
    file: Ints
    row: Ints

    @classmethod
    def of(cls, tables: list[pa.Table], files: Sequence[str]) -> "AttemptRows":
        """Empties `tables`, so that each column is held once."""
        file = np.repeat(np.arange(len(tables), dtype=np.int32), [len(table) for table in tables])
        table = pa.concat_tables(tables, promote_options="default")
        tables.clear()
        columns = dict(zip(table.column_names, table.columns, strict=True))
        del table
        ids = columns.pop("attempt_id", None) or pa.chunked_array([pa.nulls(len(file), pa.string())])
        kept, row = columns.pop("kept").to_numpy().copy(), columns.pop("row").to_numpy()
        start_known = columns.pop("start_known").to_numpy().copy()
        rows = cls({}, {}, ids, ids.is_valid().to_numpy(), kept, start_known, files, file, row)
        for name in sorted(columns):
            column = columns.pop(name)
            if column.type == TEXT:
                values, rows.labels[name] = codes(column)
            else:
                values = column.to_numpy()
            rows.values[name] = np.require(values, requirements="W")
        for name in ("timestamp", "ended_at", "order", "item_id"):  # as good as absent if they are all blank
            if name in rows.values and not rows.has(name).any():
                del rows.values[name]
        return rows

    def __len__(self) -> int:
        return len(self.kept)

    def has(self, name: str) -> Flags:
        if name not in self.values:
            return np.zeros(len(self), bool)
        return self.values[name] >= 0 if name in self.labels else ~np.isnan(self.values[name])

    def questions(self) -> Flags:
        return self.kept & ~self.has("correct")

    def clock(self) -> np.ndarray:
        """The time that places each row: its start, else its end, else NaN."""
        start, end = self.values.get("timestamp"), self.values.get("ended_at")
        if start is not None:
            return start if end is None else np.where(np.isnan(start), end, start)
        return np.broadcast_to(np.nan, len(self)) if end is None else end

    def place(self, at: int) -> str:
        return f"{self.files[self.file[at]]}, row {self.row[at]}"

    def set_aside(self, at: Ints, reason: Reason, ledger: Ledger) -> None:
        at = at[np.argsort(self.file[at], kind="stable")]
        for of_file in np.split(at, np.flatnonzero(np.diff(self.file[at])) + 1) if len(at) else []:
            ledger.set_aside(self.files[self.file[of_file[0]]], self.row[of_file].tolist(), reason)
        self.kept[at] = False
