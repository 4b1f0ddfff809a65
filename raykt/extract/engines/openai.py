"""The `openai` engine: a chat model behind an OpenAI-compatible endpoint."""

import math
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import httpx
import tenacity

from raykt.config.extract import ExtractConfig
from raykt.errors import InputError
from raykt.extract.case import Case
from raykt.extract.engines import prompts
from raykt.extract.engines.base import Engine, Needs, Verdict
from raykt.extract.judge import Judge

TOP_LOGPROBS = 20  # the most that OpenAI, and vLLM by default, will give
MAX_WAIT_S = 60
_backoff = tenacity.wait_exponential_jitter(max=MAX_WAIT_S)


class _RefusedError(Exception):
    """Says why in our own words. A server's may repeat the prompt or the key."""


class OpenAI(Engine):
    default_model = prompts.DEFAULT_MODEL
    version = prompts.VERSION
    modes = prompts.MODES
    holds_weights = False

    @staticmethod
    def needs(settings: ExtractConfig) -> Needs:
        return Needs(cpus=0, gpus=0, batch_dialogues=settings.max_requests, dialogues_per_start=1)

    def __init__(self, judge: Judge, settings: ExtractConfig) -> None:
        super().__init__(judge, settings)
        if settings.endpoint is None:
            raise InputError("The openai engine needs `extract.endpoint`, such as https://HOST/v1.")
        key = os.environ.get(settings.api_key_variable, "").strip()
        self.client = httpx.Client(
            base_url=settings.endpoint,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(settings.request_timeout_s, connect=10),
            limits=httpx.Limits(max_connections=settings.max_requests),
        )
        self.threads = ThreadPoolExecutor(settings.max_requests)
        self.counting = threading.Lock()
        self.asks = prompts.asks(judge, can_open_reply=False)

    def score(self, cases: list[Case]) -> list[Verdict]:
        return list(self.threads.map(self._verdict, cases))

    def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        self.client.close()

    def _verdict(self, case: Case) -> Verdict:
        for shorter in case.shrinking():
            try:
                verdict = self._judge("".join(prompts.transcript(shorter)))
                return replace(verdict, shortened=shorter is not case)
            except _RefusedError as error:
                if str(error) != prompts.NO_ROOM:
                    return Verdict(failure=str(error))
            except (ValueError, LookupError, TypeError, AttributeError):
                return Verdict(failure="the endpoint's answer was not a chat completion")
        return Verdict(failure=prompts.NO_ROOM)

    def _judge(self, transcript: str) -> Verdict:
        # One after another, so that the server has the dialogue cached for all but the first.
        choices = (self._choice(ask, transcript) for ask in self.asks)
        if self.judge.mode == "labels":
            return prompts.from_labels(list(map(_label_probabilities, choices)), self.settings.min_label_mass)
        return prompts.from_json([choice["message"]["content"] for choice in choices], self.judge.items)

    def _choice(self, ask: prompts.Ask, transcript: str) -> dict[str, Any]:
        request: dict[str, Any] = {"model": self.judge.model, "messages": ask.messages(transcript)}
        if ask.schema is None:
            request |= {"temperature": 0, "max_tokens": 1, "logprobs": True, "top_logprobs": TOP_LOGPROBS}
        else:
            schema = {"name": "scores", "strict": True, "schema": ask.schema}
            request |= prompts.GENERATION | {
                "response_format": {"type": "json_schema", "json_schema": schema}
            }
        answer = self._post(request).json()
        usage = answer.get("usage") or {}
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        with self.counting:
            self.count(usage.get("prompt_tokens") or 0, cached, usage.get("completion_tokens") or 0)
        return answer["choices"][0]

    def _post(self, request: dict[str, Any]) -> httpx.Response:
        retrying = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(1 + self.settings.retries),
            wait=_wait,
            retry=tenacity.retry_if_exception_type(httpx.TransportError) | tenacity.retry_if_result(_is_busy),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        try:
            response = retrying(self.client.post, "chat/completions", json=request)
        except httpx.HTTPError as error:
            raise _RefusedError(
                f"{self.settings.endpoint} gave no answer ({type(error).__name__}); "
                "check the server and `extract.endpoint`"
            ) from None
        if not response.is_success:
            raise _RefusedError(self._reason(response))
        return response

    def _reason(self, response: httpx.Response) -> str:
        status = response.status_code
        if status in (400, 413, 422):
            if status == 413 or re.search(r"context.(length|size|window)|too long", response.text, re.I):
                return prompts.NO_ROOM
            if re.search("log.?prob", response.text, re.I):
                return _NO_LOGPROBS
        if status in (401, 403):
            cure = f"check the key in ${self.settings.api_key_variable}"
        elif _is_busy(response):
            cure = "check the server, or lower `extract.max_requests`"
        else:
            cure = "check `extract.model`, and that `extract.endpoint` is the base URL, as in https://HOST/v1"
        return f"{self.settings.endpoint} answered HTTP {status}; {cure}"


_NO_LOGPROBS = (
    "the endpoint gives no log-probabilities, which `labels` mode reads; "
    f"allow the top {TOP_LOGPROBS} on the server, or set `extract.mode` to merged"
)


def _label_probabilities(choice: dict[str, Any]) -> list[float]:
    content = (choice.get("logprobs") or {}).get("content")
    if not content or not (top := content[0].get("top_logprobs")):
        raise _RefusedError(_NO_LOGPROBS)
    return [
        sum(math.exp(each["logprob"]) for each in top if prompts.label_of(each["token"]) == label)
        for label in prompts.LABELS
    ]


def _is_busy(response: httpx.Response) -> bool:
    return response.status_code in (408, 429) or response.is_server_error


def _wait(state: tenacity.RetryCallState) -> float:
    outcome = state.outcome
    asked = outcome.result().headers.get("Retry-After", "") if outcome and not outcome.failed else ""
    return min(float(asked), MAX_WAIT_S) if re.fullmatch(r"\d+(\.\d+)?", asked) else _backoff(state)


ENGINE = OpenAI
