"""Filling in what given rows leave out, from what the run knows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.features import memberships, numbers, row_label_pairs
from raykt.ingest import NO_SKILL
from raykt.predict.kept import ITEM_FACTS, Kept
from raykt.schema import Flags, Ints, codes

ASKED = "item_id", *ITEM_FACTS


def from_repeats(both: pa.Table, given_columns: list[str], given: Ints, kept: Ints) -> pa.Table:
    """Each row of `given` repeats its row of `kept`, and takes from it what it does not say itself.

    A blank outcome stays blank: the reader may have blanked it, as not known in time.
    """
    if not len(given):
        return both
    for name in both.column_names:
        if name == "start_known":
            stamp = numbers(both, "timestamp")
            takes = (stamp[given] == stamp[kept]) | np.isnan(stamp[given])
        elif name in ASKED or name not in given_columns:
            takes = is_blank(both, name)[given]
        else:
            continue
        both = _copied(both, name, given[takes], kept[takes])
    return both


def from_items(both: pa.Table, rows: Ints, kept: Kept) -> pa.Table:
    """Blanks in these rows take the item's skills, unit and difficulty."""
    if "item_id" not in kept.column_names:
        return both
    item, items = codes(both["item_id"])
    rows = rows[item[rows] >= 0]
    blank = {name: is_blank(both, name)[rows] for name in ITEM_FACTS if name in both.column_names}
    if {"difficulty", "difficulty_band"} <= blank.keys():  # one column of the export, in words or numbers
        blank["difficulty"] = blank["difficulty_band"] = blank["difficulty"] & blank["difficulty_band"]
    wanting = np.any(list(blank.values()), axis=0)
    if not wanting.any():
        return both
    wanted, fact_row = np.unique(item[rows[wanting]], return_inverse=True)
    facts = kept.item_facts(items.take(wanted))
    for name in facts.column_names:
        takes = blank[name][wanting] & facts[name].is_valid().to_numpy()[fact_row]
        if takes.any():
            source = np.arange(len(both))
            source[rows[wanting][takes]] = len(both) + fact_row[takes]
            values = pa.concat_arrays([both[name].combine_chunks(), facts[name].combine_chunks()])
            both = both.set_column(both.column_names.index(name), name, values.take(source))
    return both


def units_of_skills(attempts: pa.Table) -> pa.Table:
    """A question with no unit is asked in the one where its student last practised its skill."""
    if "unit" not in attempts.column_names:
        return attempts
    answered = attempts["correct"].is_valid().to_numpy()
    wanting = ~answered & is_blank(attempts, "unit")
    if not wanting.any():
        return attempts
    row, skill = row_label_pairs(memberships(attempts, "skill_id")[0])
    student = codes(attempts["student_id"])[0][row]
    order = np.lexsort((row, skill, student))
    row, skill, student = row[order], skill[order], student[order]
    last = np.maximum.accumulate(np.where(answered[row], np.arange(len(row)), 0))
    takes = wanting[row] & answered[row[last]] & (skill[last] == skill) & (student[last] == student)
    source = np.full(len(attempts), -1)
    np.maximum.at(source, row[takes], row[last[takes]])
    return _copied(attempts, "unit", np.flatnonzero(source >= 0), source[source >= 0])


def is_blank(attempts: pa.Table, name: str) -> Flags:
    if name == "skill_id":
        skill, skills = codes(attempts[name])
        return skill == pc.index(skills, NO_SKILL).as_py()
    return attempts[name].is_null().to_numpy()


def _copied(table: pa.Table, name: str, to_rows: Ints, from_rows: Ints) -> pa.Table:
    if not len(to_rows):
        return table
    source = np.arange(len(table))
    source[to_rows] = from_rows
    return table.set_column(table.column_names.index(name), name, table[name].take(source))
