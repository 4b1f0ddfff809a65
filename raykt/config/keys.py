"""The dotted keys that name settings, such as `train.model.epochs`."""

import difflib
from collections.abc import Iterator

from pydantic.fields import FieldInfo

from raykt.config.base import Settings
from raykt.config.run import Config


def fields(section: type[Settings] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting, by its dotted key."""
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            yield from fields(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


FIELDS = dict(fields())


def is_within(key: str, outer: str) -> bool:
    return f"{key}.".startswith(f"{outer}.")


def nearest(key: str) -> str:
    def likeness(name: str) -> float:
        pairs = (key, name), (key.rpartition(".")[2], name.rpartition(".")[2])
        return sum(difflib.SequenceMatcher(None, a, b).ratio() for a, b in pairs)

    return max(FIELDS, key=likeness)
