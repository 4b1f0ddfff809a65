"""What a judge sees of one dialogue, its key, and the rule that shortens it."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

from raykt.extract.rubric import Speaker

KEY = "S16"  # as a numpy type
MIN_BYTES = 200
TURN_BYTES = 12  # what a turn costs beyond its words: the speaker's name and the quotes


@dataclass(frozen=True, repr=False)  # no repr: the words must not reach a log or a traceback
class Case:
    unit: str
    problem: str
    turns: tuple[tuple[Speaker, str], ...]

    @property
    def key(self) -> bytes:
        content = json.dumps([self.unit, self.problem, self.turns])
        return hashlib.blake2b(content.encode(), digest_size=16).digest()

    @property
    def size(self) -> int:
        words = self.unit, self.problem, *(text for _, text in self.turns)
        return sum(len(_utf8(text)) for text in words) + TURN_BYTES * len(self.turns)

    def within(self, limit: int) -> "Case":
        """The case in at most `limit` bytes: the start of the unit and problem, and the dialogue's end."""
        whole = self.size <= limit
        unit = _utf8(self.unit)[: limit if whole else limit // 16]
        problem = _utf8(self.problem)[: limit if whole else limit // 4]
        room = limit - len(unit) - len(problem)
        kept = []
        for speaker, text in reversed(self.turns):
            room -= TURN_BYTES
            if room <= 0 and not whole:
                break
            words = _utf8(text)[-room:]
            room -= len(words)
            kept.append((speaker, _text(words)))
        return Case(_text(unit), _text(problem), tuple(reversed(kept)))

    def shrinking(self) -> Iterator["Case"]:
        """The case, and then ever shorter ones, for a model whose token limit is too small for it."""
        case = self
        yield case
        while case.size > MIN_BYTES:
            case = self.within(case.size * 2 // 3)
            yield case


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")  # JSON can hold half of an emoji, which tokenizers refuse


def _text(data: bytes) -> str:
    return data.decode(errors="ignore")  # a cut can fall inside a character


# Any working engine can score this, so its failure tells a broken engine from a bad dialogue.
PROBE = Case(
    "Adding fractions",
    "What is 1/2 + 1/4?",
    (
        ("student", "Do I just add the tops?"),
        ("tutor", "First give them the same denominator."),
        ("student", "So 2/4 + 1/4, which is 3/4."),
        ("tutor", "That's right."),
    ),
)
