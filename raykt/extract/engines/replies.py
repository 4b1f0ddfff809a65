"""Reading a chat completion, and the ways in which a reply can hold no answer."""

import math
from typing import Any

from raykt.extract.engines import prompts

NO_LOGPROBS = (
    "the endpoint gives no log-probabilities, which `labels` mode reads; "
    "allow them on the server, or set `extract.mode` to merged"
)


class ReplyError(Exception):
    """Its message is in our own words. The server's, which may repeat the prompt or the key, stand apart."""

    def __init__(self, message: str, server_reason: str = "", is_bad_request: bool = False) -> None:
        super().__init__(message)
        self.server_reason, self.is_bad_request = server_reason, is_bad_request


class NoRoomError(ReplyError):
    def __init__(self, server_reason: str) -> None:
        super().__init__(prompts.NO_ROOM, server_reason)


class FilteredError(ReplyError):
    def __init__(self, server_reason: str) -> None:
        super().__init__("the endpoint's content filter refused the dialogue", server_reason)


def first_choice(completion: dict[str, Any]) -> dict[str, Any]:
    choice = completion["choices"][0]
    refusal = (choice.get("message") or {}).get("refusal")
    if refusal or choice.get("finish_reason") == "content_filter":
        raise FilteredError(refusal or "")
    return choice


def label_probabilities(choice: dict[str, Any]) -> list[float]:
    """Of Yes and of No, as the reply's first token."""
    content = (choice.get("logprobs") or {}).get("content")
    if not content or not (top := content[0].get("top_logprobs")):
        raise ReplyError(NO_LOGPROBS)
    return [
        sum(math.exp(each["logprob"]) for each in top if prompts.label_of(each["token"]) == label)
        for label in prompts.LABELS
    ]


def token_counts(completion: dict[str, Any]) -> tuple[int, int, int]:
    """In the prompt, cached of those, and generated."""
    usage = completion.get("usage") or {}
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    return usage.get("prompt_tokens") or 0, cached or 0, usage.get("completion_tokens") or 0


def shows_reasoning(completion: dict[str, Any]) -> bool:
    usage = completion.get("usage") or {}
    return bool((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
