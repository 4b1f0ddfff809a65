"""A list of OpenAI-style messages to turns."""

from functools import lru_cache
from typing import Any, Literal

from raykt.config.ingest import IngestConfig
from raykt.ingest.columns import key, match
from raykt.ingest.dialogues.content import may_hold_words, words_of
from raykt.ingest.files import TOO_DEEP, TOO_LONG, parse_json
from raykt.ingest.ledger import Reason

Turns = tuple[tuple[Literal["student", "tutor"], str], ...]

EMPTY = Reason("with no words")
MALFORMED = Reason("with malformed messages", "Give `messages` as a list, with `role` and `content` in each.")
UNKNOWN_CONTENT = Reason(
    "with content in an unknown form",
    'Give each message\'s `content` as text, or as parts like {"type": "text", "text": "..."}.',
)
UNKNOWN_ROLE = Reason("with an unknown role", "Use student or tutor, or list the role in ingest.roles.")

MESSAGE_NAMES = {
    "role": "role speaker sender author from",
    "content": "content text message utterance value parts",
}
_ROLES = dict.fromkeys(["student", "user", "learner", "pupil", "human"], "student")
_ROLES |= dict.fromkeys(["tutor", "assistant", "teacher", "bot", "ai", "model", "gpt"], "tutor")
_ROLES |= dict.fromkeys(["system", "developer", "tool", "function"], "skip")


class TurnReader:
    def __init__(self, config: IngestConfig) -> None:
        roles = _ROLES | {key(name): role for name, role in config.roles.items()}
        self.limit = config.max_line_mb * 2**20
        self.role = lru_cache(256)(lambda name: roles.get(key(name)))
        self.fields = lru_cache(256)(lambda keys: match(keys, MESSAGE_NAMES))

    def __call__(self, messages: Any) -> Turns | Reason:
        """The student's and tutor's words, or the reason that there are none to use."""
        if isinstance(messages, str) and messages.strip():  # a table's cell may hold the list as JSON
            messages = parse_json(messages)
        if messages is TOO_DEEP:
            return TOO_DEEP
        if not messages:
            return EMPTY
        if not isinstance(messages, list):
            return MALFORMED
        turns: list[Any] = []
        for message in messages:
            if isinstance(message, list):  # how Parquet's maps arrive
                message = dict(pair for pair in message if isinstance(pair, tuple))
            fields = self.fields(tuple(message)) if isinstance(message, dict) else {}
            if not isinstance(name := fields and message.get(fields.get("role")), str):
                return MALFORMED
            if (role := self.role(name)) is None:
                return UNKNOWN_ROLE
            if role == "skip":
                continue
            if "content" in fields:
                words = words_of(message[fields["content"]])
            else:
                others = {field: value for field, value in message.items() if field != fields["role"]}
                words = None if may_hold_words(others) else ""
            if words is None:
                return UNKNOWN_CONTENT
            if role == "tutor" and words.startswith("<think>"):  # how open models mark their reasoning
                words = words.partition("</think>")[2].lstrip()
            if words:
                turns.append((role, words))
        if sum(len(words) for _, words in turns) > self.limit:
            return TOO_LONG
        return tuple(turns) or EMPTY
