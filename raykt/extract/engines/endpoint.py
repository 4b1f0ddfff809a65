"""Requests to an OpenAI-compatible endpoint, through OpenAI's SDK, and what its errors mean."""

import json
import os
import re
from typing import Any

import openai

from raykt.config.extract import ExtractConfig
from raykt.extract.engines.replies import NO_LOGPROBS, FilteredError, NoRoomError, ReplyError

CONNECT_TIMEOUT_S = 10
MAX_REASON_CHARS = 400

_FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt", "data_inspection_failed"}
_FILTER_WORDS = r"content.(?:filter|policy|management policy)|ResponsibleAIPolicyViolation"
_NO_ROOM_WORDS = r"context.(length|size|window)|too long|`inputs`.* must (be <=|have less than)"


class Endpoint:
    def __init__(self, settings: ExtractConfig) -> None:
        self.url, self.key_variable = settings.endpoint, settings.api_key_variable
        self.key = os.environ.get(self.key_variable, "").strip()
        # The SDK would fill these from variables that may be meant for another server.
        self.headers: dict[str, Any] = {
            "Authorization": f"Bearer {self.key}" if self.key else openai.omit,
            "OpenAI-Organization": openai.omit,
            "OpenAI-Project": openai.omit,
        }
        self.client = openai.OpenAI(
            base_url=self.url,
            api_key=self.key or "none",
            max_retries=settings.retries,
            timeout=openai.Timeout(settings.request_timeout_s, connect=CONNECT_TIMEOUT_S),
            # A redirect would send the dialogue to a host that the user did not choose.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def complete(self, request: dict[str, Any]) -> Any:
        """The chat completion, as plain JSON. Raises a ReplyError if there is none."""
        try:
            return self.client.post(
                "/chat/completions", cast_to=object, body=request, options={"headers": self.headers}
            )
        except openai.APIStatusError as error:
            raise self._explain(error, prompt=request["messages"][-1]["content"]) from None
        except openai.APIConnectionError as error:
            kind = type(error.__cause__ or error).__name__
            raise ReplyError(
                f"{self.url} gave no answer ({kind}); check the server and `extract.endpoint`"
            ) from None

    def close(self) -> None:
        self.client.close()

    def printable(self, reason: str) -> str:
        """A server's words as one short line, without the key."""
        reason = reason.replace(self.key, "…") if self.key else reason
        return "".join(filter(str.isprintable, " ".join(reason.split())))[:MAX_REASON_CHARS]

    def _explain(self, error: openai.APIStatusError, prompt: str) -> ReplyError:
        status, text, reason = error.status_code, error.response.text, _reason(error.body)
        answered = f"{self.url} answered HTTP {status}"
        if status in (408, 429) or status >= 500:
            return ReplyError(f"{answered}; check the server, or lower `extract.max_requests`", reason)
        # An error may repeat the prompt, and a student may write "content filter".
        names_a_filter = re.search(_FILTER_WORDS, text, re.I) and not re.search(_FILTER_WORDS, prompt, re.I)
        if error.code in _FILTER_CODES or names_a_filter:
            return FilteredError(reason)
        if status in (401, 403):
            return ReplyError(f"{answered}; check the key in ${self.key_variable}", reason)
        if status not in (400, 413, 422):
            cure = "check `extract.model`, and that `extract.endpoint` is the base URL, as in https://HOST/v1"
            return ReplyError(f"{answered}; {cure}", reason)
        if status == 413 or re.search(_NO_ROOM_WORDS, text, re.I):
            return NoRoomError(reason)
        if re.search("log.?prob|top_n_tokens", text, re.I):
            return ReplyError(NO_LOGPROBS, reason, is_bad_request=True)
        return ReplyError(f"{answered}, so it does not take this request", reason, is_bad_request=True)


def _reason(body: object) -> str:
    """The message in an error's body. The SDK has unwrapped its `error` key, if it had one."""
    message = body.get("message", body) if isinstance(body, dict) else body
    return message if isinstance(message, str) else json.dumps(message) if message else ""
