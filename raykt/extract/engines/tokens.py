"""Prompts and labels as a chat model's token ids."""

from typing import Any

from raykt.errors import InputError
from raykt.extract.case import Case
from raykt.extract.engines import prompts

_PLACE = "RAYKT_TRANSCRIPT"


class PromptTokens:
    """The chat template is applied once. A transcript is tokenized apart from it, as plain text."""

    def __init__(self, tokenizer: Any, asks: list[prompts.Ask]) -> None:
        if not tokenizer.chat_template:
            raise InputError(
                f"{tokenizer.name_or_path} has no chat template. Set `extract.model` to a chat model."
            )
        self.tokenizer = tokenizer
        self.frames = []
        for ask in asks:
            # One user message, since some templates refuse a system message. Others insert today's date.
            text = tokenizer.apply_chat_template(
                [{"role": "user", "content": ask.instruction + _PLACE + ask.question}],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
                date_string="01 Jan 2026",
            )
            self.frames.append(
                [tokenizer.encode(part, add_special_tokens=False) for part in text.split(_PLACE)]
            )

    def __call__(self, case: Case) -> list[list[int]]:
        """A prompt for each ask."""
        text = prompts.transcript(case)
        ids = self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False)
        return [before + ids + after for before, after in self.frames]


def label_ids(tokenizer: Any) -> list[list[int]]:
    """For Yes and for No, every token that spells it."""
    vocabulary, labels = tokenizer.get_vocab(), []
    for label in prompts.LABELS:
        ids = sorted(number for token, number in vocabulary.items() if prompts.label_of(token) == label)
        first, *rest = tokenizer.encode(label, add_special_tokens=False)
        if rest or first not in ids:
            raise InputError(
                f"{tokenizer.name_or_path} has no single token for `{label}`, so its probability cannot be "
                "read. Choose another `extract.model`, or set `extract.mode` to merged."
            )
        labels.append(ids)
    return labels
