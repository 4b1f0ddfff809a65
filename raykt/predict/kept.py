"""A run's kept history, indexed by student and by item."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.features import Histories, LabelIndex, ranges
from raykt.schema import SKILL_SEPARATOR, TEXT, Flags, Ints, codes, student_starts
from raykt.store import StoredHistory

ITEM_FACTS = "skill_id", "unit", "difficulty", "difficulty_band"


class Kept:
    """Held in memory, or left in the store, from where only the parts that are needed are read."""

    def __init__(self, source: Histories | StoredHistory, had_item_text: bool = False) -> None:
        self._source, self.had_item_text = source, had_item_text
        self._columns = source.attempts if isinstance(source, Histories) else source
        self.column_names: list[str] = self._columns.column_names
        student = self.column("student_id")
        self._starts = student_starts(pa.table({"student_id": student}))
        self._students = LabelIndex(student.take(self._starts[:-1]).cast(pa.string()).combine_chunks())
        self._spelled_otherwise: dict[str, dict[str, str]] = {}

    def column(self, name: str) -> pa.ChunkedArray:
        return self._columns.column(name)

    @cached_property
    def histories(self) -> Histories:
        if isinstance(self._source, Histories):
            return self._source
        return Histories(*self._source.take(np.arange(self._starts[-1])))

    def build_indexes(self) -> None:
        """Now, so that the first question does not wait for them."""
        self._students.build()
        self._items.build()
        _ = self._rows_by_fact

    def of_students(self, ids: pa.Array) -> Histories:
        """The rows of those whom the run had, with no labels but their own."""
        students = np.sort(self._students.positions(ids))
        students = students[students < len(self._students.labels)]
        first, stop = self._starts[students], self._starts[students + 1]
        rows = ranges(first, stop - first)
        source = self._source
        own = source.take(rows) if isinstance(source, Histories) else Histories(*source.take(rows))
        return Histories(with_own_labels(own.attempts), own.scores)

    def attempts_of(self, ids: pa.Array) -> Ints:
        """How many each student has."""
        student = self._students.positions(ids)
        return self._starts.take(student + 1, mode="clip") - self._starts[student]

    def knows_items(self, items: pa.Array) -> Flags:
        return self._items.positions(items) < len(self._items.labels)

    def item_facts(self, items: pa.Array) -> pa.Table:
        """A row of ITEM_FACTS for each item: the last that the run was told, or nulls."""
        position = self._items.positions(items)
        rows = {name: rows[position] for name, rows in self._rows_by_fact.items()}
        facts = {name: self.column(name).take(pa.array(at, mask=at < 0)) for name, at in rows.items()}
        return with_own_labels(pa.table(facts))

    @cached_property
    def starts_known(self) -> bool | None:
        """Whether most of the times are known to be starts. None where there are no times."""
        if "timestamp" not in self.column_names:
            return None
        if "start_known" not in self.column_names:
            return False
        timed = len(self.column("timestamp")) - self.column("timestamp").null_count
        return pc.sum(self.column("start_known"), min_count=0).as_py() > timed / 2

    def spelled_otherwise(self, name: str) -> dict[str, str]:
        """`by_number` for a column of labels."""
        if name not in self._spelled_otherwise:
            labels = codes(self.column(name))[1] if name in self.column_names else pa.array([], pa.string())
            self._spelled_otherwise[name] = self.by_number(
                pc.split_pattern(labels, SKILL_SEPARATOR).flatten()
            )
        return self._spelled_otherwise[name]

    @staticmethod
    def by_number(ids: pa.Array) -> dict[str, str]:
        """Ids such as `007` and `1.10`, by how they come back from being numbers."""
        padded = ids.filter(pc.match_substring_regex(ids, r"^(0\d+(\.\d+)?|\d+\.\d*0)$")).to_pylist()
        return {(str(float(id)).removesuffix(".0") if "." in id else str(int(id))): id for id in padded}

    @cached_property
    def _items(self) -> LabelIndex:
        has_items = "item_id" in self.column_names
        return LabelIndex(codes(self.column("item_id"))[1] if has_items else pa.array([], pa.string()))

    @cached_property
    def _rows_by_fact(self) -> dict[str, Ints]:
        """For each fact, the row that states it of each item, or -1."""
        if "item_id" not in self.column_names:
            return {}
        item, rows_by_fact = codes(self.column("item_id"))[0], {}
        for name in (name for name in ITEM_FACTS if name in self.column_names):
            stated = np.flatnonzero((item >= 0) & self.column(name).is_valid().to_numpy())
            rows_by_fact[name] = np.full(len(self._items.labels) + 1, -1)
            np.maximum.at(rows_by_fact[name], item[stated], stated)
        return rows_by_fact


def with_own_labels(table: pa.Table) -> pa.Table:
    """Rows taken from a table bring all its labels along, which every later step would pay for."""

    def shrunk(column: pa.ChunkedArray) -> pa.DictionaryArray:
        array = column.combine_chunks()
        used = array.indices.dictionary_encode()
        return pa.DictionaryArray.from_arrays(
            used.indices, array.dictionary.take(used.dictionary), safe=False
        )

    columns = [shrunk(column) if column.type == TEXT else column for column in table.columns]
    return pa.table(columns, table.column_names)
