"""DataShop's student-step and transaction exports, and the KDD Cup 2010 files that came from it."""

import re
import unicodedata
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError
from raykt.ingest.columns import Names, find, key, match
from raykt.ingest.files import Sheet
from raykt.ingest.formats.layout import SKIP, START_GIVEN, Derived, Format, Layout
from raykt.ingest.values import Column, labels, numbers
from raykt.schema import SKILL_SEPARATOR

_KC_COLUMN = re.compile(r"kc[ _]?\((.+)\)(?:#\d+|\.\d+)?", re.IGNORECASE)
# The tutor's own model comes first, and the two that DataShop adds to every data set come last.
_MODEL_RANKS = {"default": -2, "original": -1, "uniquestep": 1, "singlekc": 2}
# DataShop's outcomes, and MATHia's, whose just-in-time (JIT) feedback follows a wrong step that it foresaw.
_GRADES = dict.fromkeys(["correct", "ok", "okambiguous"], "1")
_GRADES |= dict.fromkeys(["incorrect", "error", "bug", "jit", "freebiejit"], "0")
_GRADES |= dict.fromkeys(["hint", "initialhint", "hintlevelchange"], "0")
_NO_GRADE = ("study", "ungraded")


def _steps(sheet: Sheet, config: IngestConfig) -> Layout:
    names = {"ended_at": "Step_End_Time", "response_time_s": "Step_Duration_(sec)"}
    layout = _layout(sheet, config, names | {"aux_hints": "Hints", "aux_retries": "Incorrects"})
    if starts := _present(sheet, "Step_Start_Time First_Transaction_Time"):
        layout.columns["timestamp"] = Derived(starts, lambda *cells: pc.coalesce(*map(_null_if_dot, cells)))
    # DataShop's start is the problem's, or the transaction before. The first transaction is the answer.
    if (start := _present(sheet, "Step_Start_Time")) and "timestamp" not in config.columns:
        layout.columns[START_GIVEN] = Derived(start, _null_if_dot)
    if find(sheet.header, "Problem_View"):
        step = _present(sheet, "Anon_Student_Id Problem_Hierarchy Problem_Name Problem_View Step_Name")
        layout.columns["attempt_id"] = Derived(step, partial(_joined, "/"))
    if outcome := _present(sheet, "First_Attempt"):
        layout.columns["correct"] = Derived(outcome, _grade)
        layout.columns[SKIP] = Derived(outcome, _ungraded)
    else:
        layout.columns["correct"] = _present(sheet, "Correct_First_Attempt")[0]
    return layout


def _transactions(sheet: Sheet, config: IngestConfig) -> Layout:
    # `Time` is when the answer came in, so it is the attempt's end.
    names = {"attempt_id": "Transaction_Id", "ended_at": "Time", "response_time_s": "Duration_(sec)"}
    layout = _layout(sheet, config, names)
    if len(zoned := _present(sheet, "Time Time_Zone")) == 2:
        layout.columns["ended_at"] = Derived(zoned, _with_zone)
    layout.columns["correct"] = Derived(_present(sheet, "Outcome"), _grade)
    layout.columns[SKIP] = Derived(_present(sheet, "Outcome Attempt_At_Step"), _not_first_attempt)
    return layout


def _layout(sheet: Sheet, config: IngestConfig, names: Names) -> Layout:
    shared = {"student_id": "Anon_Student_Id", "order": "Row", "unit": "Problem_Hierarchy Level_(Unit)"}
    columns: dict[str, str | Derived] = {**match(sheet.header, {**shared, **names})}
    columns["item_id"] = Derived(_present(sheet, "Problem_Name Step_Name"), partial(_joined, "/"))
    notes: tuple[str, ...] = ()
    if "skill_id" not in config.columns:
        models: dict[str, list[str]] = {}
        for column in sheet.header:
            if found := _KC_COLUMN.fullmatch(unicodedata.normalize("NFKC", column)):
                models.setdefault(found[1], []).append(column)
        model = _kc_model(list(models), sheet, config)
        columns["skill_id"] = Derived(models[model], partial(_joined, SKILL_SEPARATOR))
        notes = (f"The skills are those of the KC model `{model}`, of {len(models)} (see ingest.kc_model).",)
    return Layout(sheet, columns, notes, any_lone_date=True)


def _kc_model(models: list[str], sheet: Sheet, config: IngestConfig) -> str:
    if not models:
        raise InputError(
            f"{sheet.source.file} has no `KC (…)` column. Export it with a KC model, or take problems "
            "as skills with --set 'ingest.columns.skill_id=Problem Name'."
        )
    if config.kc_model is None:
        return min(models, key=lambda model: _MODEL_RANKS.get(key(model), 0))
    wanted = found[1] if (found := _KC_COLUMN.fullmatch(config.kc_model)) else config.kc_model
    if model := wanted if wanted in models else find(models, key(wanted)):
        return model
    raise InputError(
        f"{sheet.source.file} has no KC model `{wanted}`. Set ingest.kc_model to one of: {', '.join(models)}."
    )


def _present(sheet: Sheet, names: str) -> list[str]:
    return [column for name in names.split() if (column := find(sheet.header, name))]


def _null_if_dot(cells: Column) -> Column:
    return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(cells), pa.array([".", ""])), None, cells)


def _joined(separator: str, *columns: Column) -> Column:
    cells = (pc.utf8_trim_whitespace(_null_if_dot(column)) for column in columns)
    return pc.binary_join_element_wise(*cells, separator, null_handling="replace")


def _with_zone(time: Column, zone: Column) -> Column:
    """Where the zone is blank or `UNKNOWN`, ingest.timezone holds."""
    zone = pc.utf8_trim_whitespace(zone)
    named = pc.match_substring_regex(zone, r"^([A-Z]\w+(/\w+)+|UTC|GMT|[ECMP][SD]T)$")
    is_local = pc.match_substring_regex(time, r"(?i)^[^:]*\d:\d\d(:[\d.,]+)?\s*([ap]m)?\s*$")
    zoned = pc.binary_join_element_wise(pc.utf8_trim_whitespace(time), zone, " ")
    return pc.if_else(pc.and_(named, is_local).fill_null(False), zoned, time)


def _grade(outcome: Column) -> Column:
    """A hint before any answer counts as wrong, as it does in DataShop's own error rates.

    An outcome that is not listed stays as written, for the reader of grades to report.
    """

    def grade(text: str) -> str | None:
        return None if key(text) in _NO_GRADE else _GRADES.get(key(text), text)

    return pa.chunked_array([labels(outcome, grade).cast(pa.string())])


def _ungraded(outcome: Column) -> Column:
    return pc.if_else(pc.and_(pc.is_valid(outcome), pc.is_null(_grade(outcome))), "not graded", None)


def _not_first_attempt(outcome: Column, attempt: Column) -> Column:
    is_first = numbers(attempt, "point")[0] == 1
    later = pc.if_else(pc.is_valid(attempt), "not the first attempt at its step", "not graded")
    return pc.if_else(is_first, _ungraded(outcome), later)


STEPS = Format("Anon_Student_Id Problem_Name Step_Name First_Attempt", _steps)
KDD_CUP = Format("Anon_Student_Id Problem_Name Step_Name Correct_First_Attempt", _steps)
TRANSACTIONS = Format("Anon_Student_Id Problem_Name Step_Name Attempt_At_Step Outcome", _transactions)
