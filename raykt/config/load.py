"""Layering the config: defaults < file < environment < `--set` < flags."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import yaml
from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, InitSettingsSource

from raykt.config.keys import FIELDS, is_within, nearest
from raykt.config.run import Config
from raykt.errors import InputError
from raykt.store import Location


class _Given(NamedTuple):
    origin: str
    key: str
    value: Any


def load_config(
    file: str | None = None, sets: Sequence[str] = (), flags: Mapping[str, Any] | None = None
) -> Config:
    """`sets` holds `key=value` texts. `flags` holds values by dotted key; None stands for not given."""
    sources = [*_from_file(file), *_from_environment(), *map(_from_set, sets)]
    sources += [_Given("command line", key, flag) for key, flag in (flags or {}).items() if flag is not None]
    given: list[_Given] = []  # the strongest first
    for later in (setting for source in sources for setting in _settings_in(*source)):
        # A mapping replaces an earlier one, which pydantic-settings would merge with it.
        given = [later, *(earlier for earlier in given if not is_within(earlier.key, later.key))]

    class Merged(BaseSettings, extra="allow"):
        @classmethod
        def settings_customise_sources(cls, *_: Any, **__: Any) -> tuple[InitSettingsSource, ...]:
            return tuple(InitSettingsSource(cls, _nested(each.key, each.value)) for each in given)

    try:
        return Config.model_validate(Merged().model_extra)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(part for part in problem["loc"] if isinstance(part, str))
        origins = (each.origin for each in given if is_within(key, each.key) or is_within(each.key, key))
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{next(origins, 'config')}: `{key}`: {message}.") from None


def _from_file(file: str | None) -> list[_Given]:
    if file is None:
        return []
    try:
        content = _parse_yaml(Location.of(file).read(), file)
    except FileNotFoundError:
        raise InputError(f"The config file {file} does not exist. Check the path after --config.") from None
    if not isinstance(content, dict | None):
        raise InputError(f"{file}: a config file is a YAML mapping, with lines such as `seed: 1`.")
    return [_Given(file, str(key), value) for key, value in (content or {}).items()]


def _from_environment() -> Iterator[_Given]:
    """One variable at a time: the source's own nesting would pass over a misspelt section in silence."""
    source = EnvSettingsSource(BaseSettings, case_sensitive=True, env_ignore_empty=True)
    for name, text in sorted(source.env_vars.items()):
        key = name.removeprefix("RAYKT_").lower().replace("__", ".")
        # Kubernetes adds variables such as RAYKT_HEAD_SVC_PORT for each service named raykt-….
        if name.startswith("RAYKT_") and (key in FIELDS or "." in key):
            yield _from_text(f"${name}", key, str(text))


def _from_set(item: str) -> _Given:
    key, equals, text = item.partition("=")
    if not equals:
        raise InputError(f"--set {item}: give it as key=value.")
    return _from_text("--set", key.strip(), text)


def _from_text(origin: str, key: str, text: str) -> _Given:
    # YAML would read a term named 007 as the number 7.
    is_text = key in FIELDS and FIELDS[key].annotation in (str, str | None) and text != "null"
    return _Given(origin, key, text if is_text else _parse_yaml(text, origin))


def _settings_in(origin: str, key: str, value: Any) -> Iterator[_Given]:
    """A section's settings one by one; a setting, or one entry of a mapping, as it is."""
    if any(is_within(key, name) for name in FIELDS):
        yield _Given(origin, key, value)
    elif not any(is_within(name, key) for name in FIELDS):
        raise InputError(f"{origin}: unknown key `{key}`. Did you mean `{nearest(key)}`?")
    elif not isinstance(value, dict | None):
        raise InputError(f"{origin}: `{key}` is a section. Set one of its keys, as `{key}.KEY`.")
    else:
        for name, inner in (value or {}).items():
            yield from _settings_in(origin, f"{key}.{name}", inner)


def _nested(key: str, value: Any) -> dict[str, Any]:
    first, dot, rest = key.partition(".")
    return {first: _nested(rest, value) if dot else value}


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", "unreadable text")
        raise InputError(f"{origin}{place}: not valid YAML ({problem}). Mend or quote the value.") from None
