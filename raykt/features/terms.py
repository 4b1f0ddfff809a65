"""One term's histories after another's."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.features.histories import Histories, with_rows
from raykt.schema import answer_times, codes, student_starts


def as_carried(histories: Histories) -> Histories:
    """For the next term, which has a split and groups of its own."""
    names = histories.attempts.column_names
    attempts = histories.attempts.drop_columns(
        [name for name in names if name in ("split", "carried") or name.startswith("group_")]
    )
    return Histories(attempts.append_column("carried", [np.ones(len(attempts), bool)]), histories.scores)


def join_terms(carried: Histories, current: Histories) -> Histories:
    """Each student's carried rows, and then their current ones.

    Carried rows from after a student's first current one are left out: the export holds them again.
    """
    first_rows = student_starts(current.attempts)[:-1]
    first_time = answer_times(current.attempts)[first_rows]
    returning = pc.index_in(
        carried.attempts["student_id"].cast(pa.string()),
        current.attempts["student_id"].take(first_rows).cast(pa.string()),
    )
    cutoff = np.append(np.where(np.isfinite(first_time), first_time, np.inf), np.inf)
    is_before = answer_times(carried.attempts) < cutoff[returning.fill_null(-1).to_numpy()]
    carried = carried.take(np.flatnonzero(is_before))

    attempts = pa.concat_tables([carried.attempts, current.attempts], promote_options="default")
    attempts = attempts.unify_dictionaries().combine_chunks()
    student, ids = codes(attempts["student_id"])
    order = np.argsort(pc.rank(ids).to_numpy()[student], kind="stable")
    new_row = np.argsort(order)
    scores = [
        with_rows(each.scores, new_row[offset + each.scores["row"].to_numpy()])
        for each, offset in ((carried, 0), (current, len(carried.attempts)))
        if each.scores is not None
    ]
    return Histories(attempts.take(order), pa.concat_tables(scores).sort_by("row") if scores else None)
