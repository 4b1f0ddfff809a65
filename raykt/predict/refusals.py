"""Refusing rows whose answer would be wrong without anyone knowing."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.errors import InputError
from raykt.features import numbers
from raykt.features.families.evidence import Evidence
from raykt.features.families.history import History
from raykt.features.families.stated_difficulty import StatedDifficulty
from raykt.ingest import Attempts
from raykt.predict.fill import is_blank
from raykt.predict.join import Joined
from raykt.predict.kept import Kept
from raykt.predict.reading import given_columns
from raykt.predict.saved import SavedModel
from raykt.schema import Flags, codes, student_index

DAY_S = 86_400
EXACT_FLOATS = {pa.float32(): 2**24, pa.float64(): 2**53}  # above these, whole numbers are rounded
AS_TEXT = "Give ids as text, as in pd.read_csv(path, dtype=str)."


def refuse_missing_columns(model: SavedModel, kept: Kept, given: Attempts, joined: Joined) -> None:
    """A blank cell says that a value is not known. A column that is left out says nothing."""
    attempts, has = joined.histories.attempts, set(given_columns(given))
    has |= {"timestamp"} if "ended_at" in has else set()
    has |= {"response_time_s"} if "response_time_ms" in has else set()
    is_new, answered = new_rows(joined), attempts["correct"].is_valid().to_numpy()
    has_item, is_known_item = np.zeros((2, len(attempts)), bool)
    if "item_id" in attempts.column_names:
        item, items = codes(attempts["item_id"])
        has_item = item >= 0
        is_known_item[is_new & has_item] = kept.knows_items(items.take(item[is_new & has_item]))

    for name in sorted(({"skill_id"} | columns_read(model, kept)) - has):
        if name in ("skill_id", "unit", "difficulty"):
            # A question with no item is about its skill, at the usual difficulty.
            needs = is_new & ~is_known_item & (answered | has_item | (name == "skill_id"))
            needs &= is_blank(attempts, name) if name in attempts.column_names else True
            why = "the run does not know its item"
        else:
            needs = is_new & answered if name in ("item_id", "timestamp") else informs_a_later_row(joined)
            why = "it is an answer that the run has not seen"
        if needs.any():
            raise InputError(
                f"{_place(given, joined, needs)}: {model.name} reads `{name}`, there is no such column, and "
                f"{why}. Add the column, and leave it blank where there is no value."
            )


def refuse_missing_dialogues(model: SavedModel, given: Attempts, joined: Joined) -> None:
    if (needs := informs_a_later_row(joined)).any():
        raise InputError(
            f"{_place(given, joined, needs)}: {model.name} reads dialogues, none were given, and the run has "
            "not seen this answer. Give `dialogues`. If there were none, say so with --no-dialogues, or in "
            "Python with an empty data frame."
        )


def refuse_bare_dates(given: Attempts, joined: Joined, zone: str) -> None:
    """A date is read as its midnight, which would hide all that the student did on that day."""
    attempts, name = joined.histories.attempts, given_columns(given).get("timestamp")
    assert given.given is not None and given.given_row is not None
    if name is None or name not in given.given.column_names:
        return
    stamp, student = numbers(attempts, "timestamp"), student_index(attempts)
    rows = np.append(joined.given_rows, -1)[given.given_row]
    # Midnight, in any zone, is a multiple of a quarter of an hour.
    suspects = np.flatnonzero((rows >= 0) & (stamp[rows] % 900 == 0))
    if not len(suspects):
        return
    dated = rows[suspects[_is_bare_date(given.given[name].take(suspects))]]
    timed = np.flatnonzero(attempts["correct"].is_valid().to_numpy() & (stamp % 900 > 0))
    times = np.sort(student[timed] + 1j * stamp[timed])  # by student, and then by time
    first, stop = (np.searchsorted(times, student[dated] + 1j * (stamp[dated] + s)) for s in (0, DAY_S))
    if len(unplaced := dated[first < stop]):
        raise InputError(
            f"{_place(given, joined, np.isin(np.arange(len(attempts)), unplaced))}: `{name}` is only a date, "
            f"and the student has attempts during that day (in {zone}). Give the time too, with its zone if "
            "it is midnight. A question with a blank time is asked after everything."
        )


def refuse_altered_ids(kept: Kept, given: Attempts, joined: Joined) -> None:
    """pandas reads `007` as the number 7, and rounds long ids in a column with gaps."""
    assert given.given is not None
    file = given.summary["files"][0]["name"]
    for target, name in given_columns(given).items():
        is_id = target in ("student_id", "attempt_id", "item_id", "skill_id", "unit")
        if not is_id or name not in given.given.column_names or target not in given.table.column_names:
            continue
        cells = given.given[name]
        if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
            continue
        if (pc.max(pc.abs(cells)).as_py() or 0) > EXACT_FLOATS.get(cells.type, np.inf):
            raise InputError(f"{file}: `{name}` holds floats too large to be exact. {AS_TEXT}")
        spelled = kept.spelled_otherwise(target) if target != "attempt_id" else None
        if spelled is None:
            spelled = Kept.by_number(joined.histories.attempts[target].combine_chunks())
        for text in pc.unique(given.table[target].cast(pa.string())).to_pylist() if spelled else []:
            if text in spelled:
                raise InputError(
                    f"{file}: `{name}` holds the number {text}, but the run has `{spelled[text]}`. {AS_TEXT}"
                )


def columns_read(model: SavedModel, kept: Kept) -> set[str]:
    """The optional columns that the run had and this model uses."""
    featurizer = model.serving[0].featurizer
    names = {"response_time_s"} if featurizer.response_time else set()
    if len(featurizer.vocabulary.labels["difficulty_band"]):
        names.add("difficulty")
    if "item_id" in kept.column_names and "difficulty.logit" in featurizer.names.behaviour:
        names.add("item_id")
    for family in featurizer.families.values():
        if isinstance(family, History):
            names |= {*family.scopes, *(["timestamp"] if family.clock else [])}
        elif isinstance(family, StatedDifficulty) and family.scale:
            names.add("difficulty")
        elif isinstance(family, Evidence) and not model.name.endswith("/baseline"):
            names |= set(family.scales.get("aux", ()))
    return names


def new_rows(joined: Joined) -> Flags:
    is_new = np.zeros(len(joined.histories.attempts), bool)
    is_new[joined.given_rows[~joined.is_repeat]] = True
    return is_new


def informs_a_later_row(joined: Joined) -> Flags:
    """The new answers that a given row comes after."""
    attempts = joined.histories.attempts
    student = student_index(attempts)
    last_given = np.full(student[-1] + 1, -1)
    np.maximum.at(last_given, student[joined.given_rows], joined.given_rows)
    is_followed = np.arange(len(attempts)) < last_given[student]
    return new_rows(joined) & attempts["correct"].is_valid().to_numpy() & is_followed


def _is_bare_date(cells: pa.ChunkedArray) -> Flags:
    if pa.types.is_timestamp(cells.type):
        is_midnight = pc.equal(pc.floor_temporal(cells, unit="day"), cells).fill_null(False).to_numpy()
        return is_midnight & (cells.type.tz is None)
    texts = (str(cell) for cell in cells.to_pylist())
    return np.array([not re.search(r":|\d{9}|\s\d\d?\.\d\d", text) for text in texts])


def _place(given: Attempts, joined: Joined, rows: Flags) -> str:
    """The first given row that is among these."""
    assert given.given_row is not None and given.place is not None
    is_among = np.append(rows[joined.given_rows], False)[given.given_row]
    return given.place(int(is_among.argmax()))
