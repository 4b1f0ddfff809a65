"""Prompts and labels as a chat model's token ids."""

from dataclasses import replace
from typing import Any

from raykt.errors import InputError
from raykt.extract.case import Case
from raykt.extract.engines import prompts
from raykt.extract.engines.templates import template_of

BLOCK_TOKENS = 32  # suits blocks of 16 too, so that a prompt is the same on any hardware


class PromptTokens:
    """The chat template is applied once. A transcript is tokenized apart from it, as plain text."""

    def __init__(self, tokenizer: Any, asks: list[prompts.Ask], ends_thinking: bool = True) -> None:
        template = template_of(tokenizer, ends_thinking)
        self.encode = template.encode
        self.dash, self.newline = self.encode(" -")[-1], self.encode("\n")[-1]
        self.openings = [self.encode(ask.opening) for ask in asks]
        self.frames = [template.frame(ask) for ask in asks]
        first = self.frames[0]
        self.share_a_frame = len(asks) > 1 and all(frame == first for frame in self.frames)
        if self.share_a_frame:
            # Or every dialogue would compute the examples' last block again. The padding goes above the
            # examples: next to the dialogue, it makes a small model judge much worse.
            padding = self._padding(len(first.instruction) + len(first.examples))
            self.frames = [replace(first, before=first.instruction + padding + first.examples)] * len(asks)

    def __call__(self, case: Case) -> list[list[int]]:
        """A prompt for each ask."""
        problem, turns = (self.encode(text, plain=True) for text in prompts.transcript(case))
        if self.share_a_frame:
            # Every ask computes an unfinished block again. Unless it is nearly empty, filling it costs less.
            length = sum(map(len, (self.frames[0].before, problem, turns, self.frames[0].after)))
            if length % BLOCK_TOKENS * len(self.frames) > BLOCK_TOKENS:
                problem += self._padding(length)
        return [
            frame.before + problem + turns + frame.after + opening
            for frame, opening in zip(self.frames, self.openings, strict=True)
        ]

    def _padding(self, length: int) -> list[int]:
        """A line of dashes that brings this many tokens to the end of a cache block."""
        gap = -length % BLOCK_TOKENS
        return [self.dash] * (gap - 1) + [self.newline] * bool(gap)


def label_ids(tokenizer: Any) -> list[list[int]]:
    """For Yes and for No, every token that spells it."""
    vocabulary, labels = tokenizer.get_vocab(), []
    for label in prompts.LABELS:
        ids = sorted(number for token, number in vocabulary.items() if prompts.label_of(token) == label)
        first, *rest = tokenizer.encode(label, add_special_tokens=False)
        if rest or first not in ids:
            raise InputError(
                f"The model has no single token for `{label}`, so its probability cannot be read. "
                "Choose another `extract.model`, or set `extract.mode` to merged."
            )
        labels.append(ids)
    return labels
