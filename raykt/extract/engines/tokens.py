"""Prompts and labels as a chat model's token ids."""

from typing import Any

from raykt.errors import InputError
from raykt.extract.case import Case
from raykt.extract.engines import prompts

BLOCK_TOKENS = 32  # suits blocks of 16 too, so that a prompt is the same on any hardware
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
            # Some templates insert today's date.
            text = tokenizer.apply_chat_template(
                ask.messages(_PLACE),
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
                date_string="01 Jan 2026",
            )
            before, after = text.split(_PLACE)
            self.frames.append([self._encode(before), self._encode(after), self._encode(ask.opening)])
        self.shared = len(asks) > 1 and all(frame[:2] == self.frames[0][:2] for frame in self.frames)
        self.dash, self.newline = self._encode(" -")[-1], self._encode("\n")[-1]
        if self.shared:
            # Or every dialogue would compute the examples' last block again. The rule goes above the
            # examples: next to the dialogue, it makes a small model judge much worse.
            head, instruction, examples = before.partition(asks[0].instruction)
            upper, lower = self._encode(head + instruction), self._encode(examples)
            for frame in self.frames:
                frame[0] = upper + self._rule(len(upper) + len(lower)) + lower

    def __call__(self, case: Case) -> list[list[int]]:
        """A prompt for each ask."""
        problem, turns = (self._encode(text, plain=True) for text in prompts.transcript(case))
        if self.shared:
            # Every ask computes an unfinished block again. Unless it is nearly empty, filling it costs less.
            before, after, _ = self.frames[0]
            length = sum(map(len, (before, problem, turns, after)))
            if length % BLOCK_TOKENS * len(self.frames) > BLOCK_TOKENS:
                problem += self._rule(length)
        return [before + problem + turns + after + opening for before, after, opening in self.frames]

    def _rule(self, length: int) -> list[int]:
        """A line of dashes that brings this many tokens to the end of a cache block."""
        gap = -length % BLOCK_TOKENS
        return [self.dash] * (gap - 1) + [self.newline] * bool(gap)

    def _encode(self, text: str, plain: bool = False) -> list[int]:
        return self.tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=plain, verbose=False
        )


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
