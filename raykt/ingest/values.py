"""Cells to ids, labels and numbers. Whatever needs Python is done once for each distinct value."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.schema import SKILL_SEPARATOR, TEXT, Flags, Floats, codes

Column: TypeAlias = pa.ChunkedArray

BLANKS = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", ".", "\\n"}
_YES = ["true", "t", "yes", "y", "correct", "right", "pass", "passed", "wahr", "vrai", "verdadero"]
_NO = ["false", "f", "no", "n", "incorrect", "wrong", "fail", "failed", "falsch", "faux", "falso"]
_WORDS = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)


class Unclear(Exception):
    """The cell `at` cannot be read without the user's word. The message asks for it."""

    def __init__(self, at: int, message: str) -> None:
        super().__init__(message)
        self.at = at


def as_text(column: Column) -> Column:
    kind = column.type
    if pa.types.is_floating(kind):  # ids become floats in a data frame with gaps
        column = pc.if_else(pc.is_nan(column), None, column)
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if pa.types.is_nested(kind):
            if not pc.list_flatten(column).null_count:
                return pc.binary_join(column.cast(pa.list_(pa.string())), SKILL_SEPARATOR)
        elif kind != pa.uuid():
            return column.cast(pa.string())
    return pa.chunked_array([list(map(_spelled_out, column.to_pylist()))], pa.string())


def _spelled_out(value: object) -> str | None:
    if isinstance(value, list):
        return SKILL_SEPARATOR.join(str(one) for one in value if one is not None)
    return None if value is None else value.hex() if isinstance(value, bytes) else str(value)


def clean(text: str) -> str:
    """One spelling for what looks the same."""
    return (text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")).strip()


def identifiers(column: Column) -> Column:
    """Clean text, null where blank. `7.0` is `7` only if every id is written so."""
    column = pa.chunked_array(map(_cleaned, as_text(column).chunks), pa.string())
    if (
        pc.all(pc.ends_with(column, ".0")).as_py()
        and pc.all(pc.match_substring_regex(column, r"^\d+\.0$")).as_py()
    ):
        column = pc.utf8_slice_codeunits(column, 0, -2)
    return column


def _cleaned(texts: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return pa.array([clean(text or "") or None for text in texts.to_pylist()], pa.string())
    trimmed = pc.ascii_trim_whitespace(texts)
    if pc.any(blank := pc.equal(trimmed, "")).as_py():
        return pc.if_else(blank, None, trimmed)
    return texts if trimmed.equals(texts) else trimmed  # so that a clean column is held once


def labels(column: Column, rename: Callable[[str], str | None] | None = None) -> pa.DictionaryArray:
    """A column of identifiers as TEXT, with each passed through `rename`."""
    array = (column if column.type == TEXT else as_text(column).dictionary_encode()).combine_chunks()
    names = identifiers(pa.chunked_array([array.dictionary])).combine_chunks()
    if rename:
        names = pa.array([name and rename(name) for name in names.to_pylist()], pa.string())
    encoded = names.dictionary_encode()
    return pa.DictionaryArray.from_arrays(encoded.indices.take(array.indices), encoded.dictionary)


def numbers(column: Column, decimal_mark: str | None, semicolons: bool = False) -> tuple[Floats, Flags]:
    """The values, NaN where there is none, and which cells held something else. Yes is 1 and no is 0."""
    if pa.types.is_duration(column.type):
        column = pc.divide(column.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)
    is_text = pa.types.is_string(column.type)
    if (
        not (is_text and (semicolons or decimal_mark == "comma"))
        and (values := plain_numbers(column)) is not None
    ):
        return np.where(np.isinf(values), np.nan, values), np.isinf(values)
    at, distinct = codes(as_text(column).fill_null("").dictionary_encode())
    texts = [unicodedata.normalize("NFKC", text).strip().lower() for text in distinct.to_pylist()]
    marks = [_decimal_mark(text) for text in texts]
    shown = set(filter(None, marks))
    usual = decimal_mark or (shown.pop() if len(shown) == 1 else None)
    has_whole_numbers = any(text.isdecimal() for text in texts)
    parsed = np.full(len(texts), np.nan)
    for index, text in enumerate(texts):
        mark = marks[index] or usual
        if not mark and (either := re.fullmatch(r"[+-]?\d+([.,])\d{3}", text)):
            # Where semicolons part the cells, commas mark decimals, and points may well mark thousands.
            if (semicolons and has_whole_numbers) if either[1] == "." else not semicolons:
                raise Unclear(
                    int(np.argmax(at == index)),
                    f"the `{either[1]}` in {text} may mark decimals or thousands. "
                    "Set ingest.decimal_mark to comma or point",
                )
            mark = "comma" if either[1] == "," else "point"
        parsed[index] = _WORDS.get(text.rstrip("."), _number(text, mark))
    unreadable = np.isnan(parsed) & np.array([text not in BLANKS for text in texts], bool)
    return parsed[at], unreadable[at]


def plain_numbers(column: Column) -> Floats | None:
    """The values, if every cell is empty or a number as programs write it."""
    try:
        column.slice(0, 100).cast(pa.float64(), safe=False)  # a cast is slow to fail on many cells
        return column.cast(pa.float64(), safe=False).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _decimal_mark(text: str) -> str | None:
    """The mark that this number shows by itself, which `1,234` does not."""
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):
        return None
    if not (last := re.fullmatch(r"[+-]?[\d., '’]*([.,])\d+(?:e[+-]?\d+)?", text)):
        return None
    return "comma" if (last[1] == ",") == (text.count(last[1]) == 1) else "point"


def _number(text: str, mark: str | None) -> float:
    decimal, thousands = (",", ".") if mark == "comma" else (".", ",")
    text = re.sub(rf"(?<=\d)[{thousands} '’](?=\d{{3}}(?!\d))", "", text).replace(decimal, ".")
    is_number = re.fullmatch(r"[+-]?(\d{1,99}\.?\d*|\.\d+)(e[+-]?\d{1,2})?", text)
    return float(text) if is_number else np.nan
