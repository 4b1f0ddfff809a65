"""What the cells of skills, splits and difficulties mean."""

import ast
import json
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from raykt.config.ingest import IngestConfig
from raykt.ingest.values import BLANKS, Column, Unclear, clean, labels, numbers
from raykt.schema import SKILL_SEPARATOR, Floats

NO_SKILL = "(no skill)"

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(["validation", "valid", "val", "dev", "development"], "validation")


def is_label(name: str) -> bool:
    fixed = ("student_id", "skill_id", "item_id", "item_text", "unit", "split", "difficulty_band")
    return name in fixed or name.startswith("group_")


def skills(column: Column) -> pa.DictionaryArray:
    array = labels(column, skill_set)
    names = pa.concat_arrays([array.dictionary, pa.array([NO_SKILL])])
    return pa.DictionaryArray.from_arrays(array.indices.fill_null(len(array.dictionary)), names)


def no_skills(rows: int) -> pa.DictionaryArray:
    return pa.repeat(NO_SKILL, rows).dictionary_encode()


def skill_set(text: str) -> str | None:
    """`b~~a`, or a list as JSON or Python writes it, in the one spelling `a~~b`."""
    names = text.split(SKILL_SEPARATOR)
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            names = [str(name) for name in _parse_list(text) if name is not None]
    return SKILL_SEPARATOR.join(sorted(set(map(clean, names)) - {"", NO_SKILL})) or None


def _parse_list(text: str) -> list[object]:
    try:
        return json.loads(text)
    except ValueError:
        return ast.literal_eval(text)


def splits(column: Column) -> pa.DictionaryArray:
    array = labels(column, lambda text: None if text.lower() in BLANKS else _SPLITS.get(text.lower(), text))
    for index, name in enumerate(array.dictionary.to_pylist()):
        if name not in _SPLITS:
            raise Unclear(
                pc.index(array.indices, index).as_py(),
                f"the split {name[:40]!r} is unknown. Write train, validation or test, or leave the column "
                "unread with --set ingest.columns.split=null",
            )
    return array


def difficulties(column: Column, config: IngestConfig, semicolons: bool) -> tuple[Floats, pa.DictionaryArray]:
    """The difficulties that are numbers, and the bands that are words."""
    values, is_word = numbers(column, config.decimal_mark, semicolons)
    if not is_word.any():
        return values, labels(pa.chunked_array([pa.nulls(len(column))]))
    return values, labels(pc.if_else(is_word, column, None), str.lower)
