"""The `openai` engine: a chat model behind an OpenAI-compatible endpoint."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from raykt.config.extract import ExtractConfig
from raykt.console import say
from raykt.errors import InputError
from raykt.extract.case import PROBE, Case
from raykt.extract.engines import parameters, prompts, replies
from raykt.extract.engines.base import Engine, Needs, Verdict
from raykt.extract.engines.replies import FilteredError, NoRoomError, ReplyError
from raykt.extract.judge import Judge


class OpenAI(Engine):
    """It learns what the server takes from the sample dialogue, and then asks about all others alike."""

    default_model = prompts.DEFAULT_MODEL
    version = 2
    modes = prompts.MODES
    holds_weights = False

    @staticmethod
    def needs(settings: ExtractConfig) -> Needs:
        return Needs(cpus=0, gpus=0, batch_dialogues=settings.max_requests, dialogues_per_start=1)

    def __init__(self, judge: Judge, settings: ExtractConfig) -> None:
        super().__init__(judge, settings)
        if settings.endpoint is None:
            raise InputError("The openai engine needs `extract.endpoint`, such as https://HOST/v1.")
        from raykt.extract.engines.endpoint import Endpoint

        self.endpoint = Endpoint(settings)
        self.threads = ThreadPoolExecutor(settings.max_requests)
        self.counting = threading.Lock()
        self.asks = prompts.asks(judge, can_open_reply=False)
        self.parameters = parameters.preferred(judge.mode)
        self.sent_only_the_sample = True  # after that, any of the server's errors may quote a student

    def score(self, cases: list[Case]) -> list[Verdict]:
        self.sent_only_the_sample &= all(case is PROBE for case in cases)
        return list(self.threads.map(self._verdict, cases))

    def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        self.endpoint.close()

    def _verdict(self, case: Case) -> Verdict:
        for shorter in case.shrinking():
            try:
                verdict = self._judge("".join(prompts.transcript(shorter)))
                return replace(verdict, shortened=shorter is not case)
            except NoRoomError as error:
                no_room = self._failure(error)
            except ReplyError as error:
                return self._failure(error)
            except (ValueError, LookupError, TypeError, AttributeError):
                return Verdict(failure="the endpoint's answer was not a chat completion")
        return no_room

    def _failure(self, error: ReplyError) -> Verdict:
        failure = str(error)
        if self.sent_only_the_sample and error.server_reason:
            failure += (
                f'. Of raykt\'s sample dialogue, it said "{self.endpoint.printable(error.server_reason)}"'
            )
        return Verdict(failure=failure, refused=isinstance(error, FilteredError))

    def _judge(self, transcript: str) -> Verdict:
        # One after another, so that the server has the dialogue cached for all but the first.
        choices = (self._choice(ask, transcript) for ask in self.asks)
        if self.judge.mode == "labels":
            probabilities = [replies.label_probabilities(choice) for choice in choices]
            return prompts.from_labels(probabilities, self.settings.min_label_mass)
        return prompts.from_json([choice["message"]["content"] for choice in choices], self.judge.items)

    def _choice(self, ask: prompts.Ask, transcript: str) -> dict[str, Any]:
        request: dict[str, Any] = {"model": self.judge.model, "messages": ask.messages(transcript)}
        if ask.schema is not None:
            schema = {"name": "scores", "strict": True, "schema": ask.schema}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        completion = self._complete(request)
        with self.counting:
            self.count(*replies.token_counts(completion))
        return replies.first_choice(completion)

    def _complete(self, request: dict[str, Any]) -> dict[str, Any]:
        while True:  # each change gives something up for good, so this ends
            try:
                completion = self.endpoint.complete(request | self.parameters)
            except ReplyError as error:
                conceded = parameters.conceding(self.parameters, error.server_reason)
                if error.is_bad_request and self._adopt(conceded):
                    continue
                raise
            needs_longer_reply = replies.shows_reasoning(completion)
            if not (needs_longer_reply and self._adopt(parameters.with_longer_reply(self.parameters))):
                return completion

    def _adopt(self, changed: parameters.Parameters) -> bool:
        """Whether these are new parameters, and now in use."""
        if changed == self.parameters or not self.sent_only_the_sample:
            return False
        if self.judge.mode != "labels" and "temperature" in self.parameters.keys() - changed.keys():
            say(f"{self.judge.model} refuses temperature 0, so it may score the same dialogue differently")
        self.parameters = changed
        return True


ENGINE = OpenAI
