"""The rubric: one file of questions and examples, which every engine reads."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from raykt.config.extract import ExtractConfig
from raykt.errors import InputError
from raykt.schema import SCORE_KEYS
from raykt.store import Location

MASTERY = "mastery"
MAX_ITEMS = 32
MAX_FILE_BYTES = 1_000_000
_OTHER_COLUMNS = (*SCORE_KEYS, "attempt_id", "has_dialogue")

Speaker = Literal["student", "tutor"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Examples = Annotated[tuple[Text, ...], Field(min_length=1, max_length=200)]


class Frozen(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Item(Frozen):
    name: str
    question: Text
    yes: dict[Speaker, Examples]
    no: dict[Speaker, Examples]
    over_turns: Literal["any", "mean", "outcome"] = "mean"  # how the encoder joins its turns' scores

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", self.name) or self.name in _OTHER_COLUMNS:
            raise ValueError(f"a name is up to 40 of a-z, 0-9 and _, and none of {', '.join(_OTHER_COLUMNS)}")
        if not self.yes or self.yes.keys() != self.no.keys():
            raise ValueError("give both `yes` and `no` examples for each speaker that the item names")
        return self


class Rubric(Frozen):
    items: tuple[Item, ...]  # mastery comes last

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.items]


def load_rubric(config: ExtractConfig) -> Rubric:
    file = Location.of(config.rubric or Path(__file__).with_name("rubric.yaml"))
    try:
        with file.open() as stream:
            text = stream.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"{file}: a rubric is at most {MAX_FILE_BYTES:,} bytes. Give fewer examples.")
        content = yaml.load(text, yaml.BaseLoader)  # all text: other loaders read `yes` as true
    except FileNotFoundError:
        raise InputError(f"The rubric {file} does not exist. Check `extract.rubric`.") from None
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{file}{place}: not valid YAML. Mend or quote the value.") from None
    if not isinstance(content, dict) or MASTERY not in content or len(content) > MAX_ITEMS:
        raise InputError(
            f"{file}: a rubric maps up to {MAX_ITEMS} item names, `{MASTERY}` among them, each to its "
            "`question`, `yes` and `no`. See docs/dialogues.md."
        )
    items = []
    for name in sorted(content, key=lambda name: name == MASTERY):
        fields = content[name] if isinstance(content[name], dict) else {}
        try:
            items.append(Item.model_validate(fields | {"name": name}))
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, (name, *problem["loc"])))
            reason = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"{file}: `{place}`: {reason}. See docs/dialogues.md.") from None
    return Rubric(items=tuple(items))


def rubric_digest(config: ExtractConfig) -> str:
    """Changes with the rubric's meaning, and not with its comments or layout."""
    return digest(load_rubric(config).model_dump_json())


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
