"""A chat model's template, as the token ids that stand before and after a transcript."""

import operator
import re
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Any

from raykt.errors import InputError
from raykt.extract.engines.prompts import Ask

PROMPT_DATE = datetime(2026, 1, 1)  # what a template is told that today is
TEMPLATE_FILES = "chat_template.jinja", "chat_template.json", "tokenizer_config.json"
_PLACE = "RAYKT_TRANSCRIPT"


@dataclass(frozen=True)
class ChatFrame:
    before: list[int]
    after: list[int]  # up to where the model's reply begins
    instruction: list[int]  # `before` again, in two pieces
    examples: list[int]


class JinjaTemplate:
    """A Hugging Face tokenizer, whose template writes text."""

    def __init__(self, tokenizer: Any, ends_thinking: bool) -> None:
        if not getattr(tokenizer, "chat_template", None):
            raise InputError(
                f"{tokenizer.name_or_path} has no chat template. Set `extract.model` to a chat model."
            )
        self.tokenizer, self.ends_thinking = tokenizer, ends_thinking

    def encode(self, text: str, plain: bool = False) -> list[int]:
        """With `plain`, the spelling of a special token stays text."""
        return self.tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=plain, verbose=False
        )

    def frame(self, ask: Ask) -> ChatFrame:
        text = self.tokenizer.apply_chat_template(
            ask.messages(_PLACE),
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            date_string=f"{PROMPT_DATE:%d %b %Y}",
            strftime_now=PROMPT_DATE.strftime,
        )
        before, after = text.split(_PLACE)
        if self.ends_thinking and after.rstrip().endswith("<think>"):  # it ignores `enable_thinking`
            after += "\n</think>\n\n"
        head, instruction, examples = before.partition(ask.instruction)
        return ChatFrame(*map(self.encode, (before, after, head + instruction, examples)))


class MistralTemplate:
    """vLLM's tokenizer for Mistral's own format, whose template is code that writes token ids."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer

    def encode(self, text: str, plain: bool = False) -> list[int]:
        """No text spells a special token here."""
        return self.tokenizer.encode(text, add_special_tokens=False)

    def frame(self, ask: Ask) -> ChatFrame:
        # A digit is always a token of its own, so these two differ in just the transcript's place.
        with_0, with_1 = (self._ids(ask.messages(digit)) for digit in "01")
        place = _shared_length(with_0, with_1)
        before, after = with_0[:place], with_0[place + 1 :]
        if before[-1:] == self.encode("0")[:-1]:  # SentencePiece's leading space: the transcript brings one
            before = before[:-1]
        instruction_end = _shared_length(before, self._ids(Ask(ask.instruction).messages("0")))
        return ChatFrame(before, after, before[:instruction_end], before[instruction_end:])

    def _ids(self, messages: list[dict[str, str]]) -> list[int]:
        return self.tokenizer.apply_chat_template(messages, tokenize=True)


def template_of(tokenizer: Any, ends_thinking: bool) -> JinjaTemplate | MistralTemplate:
    if getattr(tokenizer, "IS_MISTRAL_TOKENIZER", False):
        return MistralTemplate(tokenizer)
    return JinjaTemplate(tokenizer, ends_thinking)


def reads_clock(source: str) -> bool:
    """Whether a template asks for today's date even when it is given `date_string`."""
    return "strftime_now" in source and not re.search(r"date_string is (not )?defined", source)


def opens_thinking(source: str) -> bool:
    """Whether a template can end with an open `<think>`. Its source may be escaped, as in a JSON file."""
    return bool(re.search(r"""<think>(\\+n|\s)*\\?['"]\s*-?}}""", source))


def _shared_length(one: list[int], other: list[int]) -> int:
    """How many tokens two prompts begin with in common."""
    return sum(takewhile(bool, map(operator.eq, one, other)))
