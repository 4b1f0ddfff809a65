"""One row for each attempt."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.errors import InputError
from raykt.ingest.attempts.cells import NO_SKILL, skill_set
from raykt.ingest.attempts.identity import as_ids, derive_keys
from raykt.ingest.attempts.rows import AttemptRows
from raykt.ingest.keys import groups, shared, text_keys
from raykt.ingest.ledger import Ledger, Reason
from raykt.schema import SKILL_SEPARATOR, Flags, Ints

VOIDED = Reason("voided")
_MUST_AGREE = ("student_id", "item_id", "correct")
_CURE = (
    "Give each attempt an `attempt_id` of its own. If that column holds something else, "
    "leave it unread with --set ingest.columns.attempt_id=null."
)
TAKEN_ID = Reason("in conflict: a question has the id of another attempt", _CURE)


def merge(rows: AttemptRows, voided: set[str], ledger: Ledger) -> Ints:
    """Fold each attempt's rows into its first, and give it an id. Returns where each row went, or -1."""
    if voided:
        is_void = pc.is_in(rows.ids, pa.array(list(voided))).to_numpy()
        rows.set_aside(np.flatnonzero(is_void & rows.kept), VOIDED, ledger)
    at, starts, sizes = _same_attempt(rows)
    asking, asked_of = _questions_about_attempts(rows, at, starts, sizes)
    if len(asking):
        rows.kept[asking] = False
        group = np.repeat(np.arange(len(starts)), sizes)[rows.kept[at]]
        at, starts, sizes = groups(group, at[rows.kept[at]])
    conflicts = np.zeros(len(starts), bool)
    for name in _MUST_AGREE:
        new = _differs(rows, name, at, starts) & ~conflicts
        reason = Reason(f"in conflict: rows of one attempt differ in `{name}`", _CURE)
        rows.set_aside(at[np.repeat(new, sizes)], reason, ledger)
        conflicts |= new
    at, sizes = at[np.repeat(~conflicts, sizes)], sizes[~conflicts]
    starts = np.cumsum(sizes) - sizes

    target = np.where(rows.kept, np.arange(len(rows), dtype=np.int32), -1)
    target[at] = np.repeat(at[starts], sizes)
    rows.kept[at] = target[at] == at
    if len(at):
        _fold(rows, at, starts, sizes, ledger)
    if len(asking):
        target[asking] = _answering_rows(rows, asking, target[asked_of], ledger)
    return target


def settle_splits(rows: AttemptRows) -> None:
    """Give all of a student's rows the split that any of them names."""
    if "split" not in rows.values:
        return
    student, split = rows.values["student_id"], rows.values["split"]
    named = np.flatnonzero(rows.kept & (split >= 0))
    witness = np.full(len(rows.labels["student_id"]) + 1, -1)
    witness[student[named[::-1]]] = named[::-1]
    if len(differing := named[split[named] != split[witness[student[named]]]]):
        raise InputError(
            f"{rows.place(differing[0])}: `split` differs from the same student's in "
            f"{rows.place(witness[student[differing[0]]])}. Give each student one split, or let raykt "
            "split the students with --set ingest.columns.split=null."
        )
    rows.values["split"] = np.where(witness >= 0, split[witness], -1).astype(np.int32)[student]


def _same_attempt(rows: AttemptRows) -> tuple[Ints, Ints, Ints]:
    """The groups of kept rows that share an id, given or derived."""
    given = rows.given_id
    keys = np.zeros(len(rows), np.uint64) if given.all() else derive_keys(rows, ~given)
    if not given.all():
        derived = as_ids(keys)
        rows.ids = pc.coalesce(rows.ids, derived) if given.any() else pa.chunked_array([derived])
    if rows.ids.nbytes >= 2**31:
        raise InputError("The attempt ids take more than 2 GB. Split the term, or shorten the ids.")
    rows.ids = pa.chunked_array([rows.ids.combine_chunks()])
    if given.any():
        keys = text_keys(rows.ids)
    at = shared(keys)
    at = at[rows.kept[at]]
    if not len(at):
        return at, at, at
    at, _, sizes = groups(rows.ids.take(at).combine_chunks().dictionary_encode().indices.to_numpy(), at)
    at, sizes = at[np.repeat(sizes > 1, sizes)], sizes[sizes > 1]
    return at, np.cumsum(sizes) - sizes, sizes


def _questions_about_attempts(rows: AttemptRows, at: Ints, starts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """The questions that have an answered row's id, and that row. They must not change it."""
    is_question = rows.questions()[at]
    if not is_question.any():
        return at[:0], at[:0]
    answered_row = np.repeat(np.maximum.reduceat(np.where(is_question, -1, at), starts), sizes)
    asking = is_question & (answered_row >= 0)
    return at[asking], answered_row[asking]


def _answering_rows(rows: AttemptRows, asking: Ints, attempt: Ints, ledger: Ledger) -> Ints:
    """Each such question is answered as its attempt is, or set aside (-1) if it is about something else."""
    agrees = attempt >= 0
    for name in rows.values.keys() & {"student_id", "item_id"}:
        theirs, ours = rows.values[name][attempt], rows.values[name][asking]
        agrees &= (theirs == ours) | (theirs < 0) | (ours < 0)
    rows.set_aside(asking[~agrees], TAKEN_ID, ledger)
    ledger.merged["question with the id of an answered attempt"] += int(agrees.sum())
    return np.where(agrees, attempt, -1)


def _differs(rows: AttemptRows, name: str, at: Ints, starts: Ints) -> Flags:
    """Which groups hold two values in this column. A blank agrees with anything."""
    if name not in rows.values:
        return np.zeros(len(starts), bool)
    values = np.where(rows.has(name)[at], rows.values[name][at], np.nan)
    return np.fmin.reduceat(values, starts) < np.fmax.reduceat(values, starts)


def _fold(rows: AttemptRows, at: Ints, starts: Ints, sizes: Ints, ledger: Ledger) -> None:
    """Join the skills. Of other values that differ take the least, so that row order does not matter."""
    more_skills = _join_skills(rows, at, starts, sizes)
    differing = np.zeros(len(starts), bool)
    for name in rows.values.keys() - {"skill_id"}:
        if name != "order":
            differing |= _differs(rows, name, at, starts)
        values = rows.values[name]
        if name in rows.labels:
            by_rank = np.append(pc.sort_indices(rows.labels[name]).to_numpy().astype(np.int64), -1)
            rank = np.argsort(by_rank[:-1])
            values[at[starts]] = by_rank[np.minimum.reduceat(np.append(rank, len(rank))[values[at]], starts)]
        else:
            values[at[starts]] = np.fmin.reduceat(values[at], starts)
    # The earliest of several times is a start if any of them is.
    rows.start_known[at[starts]] = np.logical_or.reduceat(rows.start_known[at], starts)
    repeats = sizes - 1 - more_skills
    ledger.merged["another skill of one attempt"] += int(more_skills.sum())
    ledger.merged["repeated row"] += int(repeats[~differing].sum())
    ledger.merged["repeated attempt with other details"] += int(repeats[differing].sum())


def _join_skills(rows: AttemptRows, at: Ints, starts: Ints, sizes: Ints) -> Ints:
    """Returns how many of each group's rows, after its first, brought another skill."""
    skill, names = rows.values["skill_id"], rows.labels["skill_id"]
    group, code = np.divmod(
        np.unique(np.repeat(np.arange(len(starts)), sizes) * len(names) + skill[at]), len(names)
    )
    counts = np.bincount(group)
    lists = pa.ListArray.from_arrays(np.append(0, np.cumsum(counts)).astype(np.int32), names.take(code))
    joined = pc.binary_join(lists, SKILL_SEPARATOR).dictionary_encode()
    sets = [skill_set(text) or NO_SKILL for text in joined.dictionary.to_pylist()]
    skill[at[starts]] = joined.indices.to_numpy() + len(names)
    rows.labels["skill_id"] = pa.concat_arrays([names, pa.array(sets, pa.string())])
    return counts - 1
