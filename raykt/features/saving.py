"""A featurizer as JSON and arrays, and back. It serves any family, so a new one needs no code here."""

from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ConfigDict, TypeAdapter

from raykt.errors import InputError
from raykt.features.columns import Scale
from raykt.features.families import FAMILIES
from raykt.features.featurizer import FeatureNames, Featurizer
from raykt.features.vocabulary import Vocabulary

Arrays = dict[str, np.ndarray]
ARRAY = "$array"  # in the JSON, {ARRAY: key} stands for the array of that key


def to_saved(featurizer: Featurizer) -> tuple[dict[str, Any], Arrays]:
    arrays: Arrays = {}

    def plain(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = np.ascontiguousarray(value)
            return {ARRAY: path}
        if isinstance(value, pa.Array):
            return value.to_pylist()
        if is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, dict):
            return {key: plain(inner, f"{path}/{key}") for key, inner in value.items()}
        return value

    return plain(featurizer, ""), arrays


def from_saved(described: dict[str, Any], arrays: Arrays) -> Featurizer:
    def with_arrays(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if ARRAY in value:
            return arrays[value[ARRAY]]
        return {key: with_arrays(inner) for key, inner in value.items()}

    saved = with_arrays(described)
    if unknown := saved["families"].keys() - FAMILIES.keys():
        raise InputError(f"The model reads `{min(unknown)}` features, which this raykt lacks. Upgrade raykt.")
    labels = {level: pa.array(each, pa.string()) for level, each in saved["vocabulary"]["labels"].items()}
    return Featurizer(
        vocabulary=Vocabulary(labels, saved["vocabulary"]["embedding"]),
        families={
            name: _reader(name).validate_python([state])[0] for name, state in saved["families"].items()
        },
        response_time=saved["response_time"] and Scale(**saved["response_time"]),
        names=FeatureNames(**saved["names"]),
    )


@cache
def _reader(family: str) -> TypeAdapter:
    """Of a list, as pydantic takes no config for a bare dataclass."""
    return TypeAdapter(list[FAMILIES[family]], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
