"""Layering the config: defaults < file < environment < flags."""

import difflib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from raykt.config.base import Settings
from raykt.config.run import Config
from raykt.errors import InputError
from raykt.store import Location

ENV_PREFIX = "RAYKT_"


def fields(section: type[Settings] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting, by its dotted key."""
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            yield from fields(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def load_config(
    file: str | None = None, sets: Sequence[str] = (), flags: Mapping[str, Any] | None = None
) -> Config:
    """`sets` holds `key=value` texts. `flags` holds values by dotted key; None stands for not given."""
    known = dict(fields())
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}

    def assign(key: str, value: Any, origin: str) -> None:
        if any(name.startswith(f"{key}.") for name in known):
            if not isinstance(value, dict | None):
                raise InputError(f"{origin}: `{key}` is a section. Set one of its keys, as `{key}.KEY`.")
            for name, inner in (value or {}).items():
                assign(f"{key}.{name}", inner, origin)
            return
        setting = next((name for name in known if f"{key}.".startswith(f"{name}.")), None)
        if setting is None:
            raise InputError(f"{origin}: unknown key `{key}`. Did you mean `{_nearest(key, known)}`?")
        origins[setting] = origin
        *sections, name = key.split(".")
        level = values
        for section in sections:
            if not isinstance(level.get(section), dict):
                level[section] = {}
            level = level[section]
        level[name] = value

    def assign_text(key: str, text: str, origin: str) -> None:
        # YAML would read a term named 007 as the number 7.
        is_text = key in known and known[key].annotation in (str, str | None) and text != "null"
        assign(key, text if is_text else _parse_yaml(text, origin), origin)

    for key, value in _read_file(file).items():
        assign(str(key), value, str(file))
    for name, text in sorted(os.environ.items()):
        key = name.removeprefix(ENV_PREFIX).lower().replace("__", ".")
        # Kubernetes adds variables such as RAYKT_HEAD_SVC_PORT for each service named raykt-….
        if name.startswith(ENV_PREFIX) and text and (key in known or "." in key):
            assign_text(key, text, f"${name}")
    for item in sets:
        key, equals, text = item.partition("=")
        if not equals:
            raise InputError(f"--set {item}: give it as key=value.")
        assign_text(key.strip(), text, "--set")
    for key, value in (flags or {}).items():
        if value is not None:
            assign(key, value, "command line")

    try:
        return Config.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(part for part in problem["loc"] if isinstance(part, str))
        origin = next((at for name, at in origins.items() if f"{key}.".startswith(f"{name}.")), "config")
        raise InputError(f"{origin}: `{key}`: {problem['msg'].removeprefix('Value error, ')}.") from None


def _nearest(key: str, known: Mapping[str, FieldInfo]) -> str:
    def likeness(name: str) -> float:
        pairs = (key, name), (key.rpartition(".")[2], name.rpartition(".")[2])
        return sum(difflib.SequenceMatcher(None, a, b).ratio() for a, b in pairs)

    return max(known, key=likeness)


def _read_file(file: str | None) -> dict[Any, Any]:
    if file is None:
        return {}
    try:
        content = _parse_yaml(Location.of(file).read(), file)
    except FileNotFoundError:
        raise InputError(f"The config file {file} does not exist. Check the path after --config.") from None
    if not isinstance(content, dict | None):
        raise InputError(f"{file}: a config file is a YAML mapping, with lines such as `seed: 1`.")
    return content or {}


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", "unreadable text")
        raise InputError(f"{origin}{place}: not valid YAML ({problem}). Mend or quote the value.") from None
