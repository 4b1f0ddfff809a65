"""A run's kept history, indexed by student and by item."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from raykt.features import Histories, LabelIndex, ranges
from raykt.schema import TEXT, Ints, codes, student_starts

ITEM_FACTS = "skill_id", "unit", "difficulty", "difficulty_band"


class Kept:
    def __init__(self, histories: Histories) -> None:
        self.histories, self.attempts = histories, histories.attempts
        self._starts = student_starts(self.attempts)
        ids = self.attempts["student_id"].take(self._starts[:-1]).cast(pa.string()).combine_chunks()
        self.students = LabelIndex(ids)

    def of_students(self, ids: pa.Array) -> Histories:
        """The rows of those whom the run had, with no labels but their own."""
        students = np.sort(self.students.positions(ids))
        students = students[students < len(self.students.labels)]
        first, stop = self._starts[students], self._starts[students + 1]
        own = self.histories.take(ranges(first, stop - first))
        return Histories(_with_own_labels(own.attempts), own.scores)

    def item_facts(self, items: pa.Array) -> pa.Table:
        """A row of ITEM_FACTS for each item: the last that the run was told, or nulls."""
        index, rows_by_fact = self._items
        position = index.positions(items)
        rows = {name: rows[position] for name, rows in rows_by_fact.items()}
        facts = {name: self.attempts[name].take(pa.array(at, mask=at < 0)) for name, at in rows.items()}
        return _with_own_labels(pa.table(facts))

    @cached_property
    def _items(self) -> tuple[LabelIndex, dict[str, Ints]]:
        """For each fact, the row that states it of each item, or -1."""
        item, labels = codes(self.attempts["item_id"])
        rows_by_fact = {}
        for name in (name for name in ITEM_FACTS if name in self.attempts.column_names):
            stated = np.flatnonzero((item >= 0) & self.attempts[name].is_valid().to_numpy())
            rows_by_fact[name] = np.full(len(labels) + 1, -1)
            np.maximum.at(rows_by_fact[name], item[stated], stated)
        return LabelIndex(labels), rows_by_fact


def _with_own_labels(table: pa.Table) -> pa.Table:
    """Rows taken from a table bring all its labels along, which every later step would pay for."""

    def shrunk(column: pa.ChunkedArray) -> pa.DictionaryArray:
        array = column.combine_chunks()
        used = array.indices.dictionary_encode()
        return pa.DictionaryArray.from_arrays(used.indices, array.dictionary.take(used.dictionary))

    columns = [shrunk(column) if column.type == TEXT else column for column in table.columns]
    return pa.table(columns, table.column_names)
