"""A request's parameters, and how they give way to a server that refuses some of them."""

import re
from typing import Any

from raykt.extract.engines import prompts

TOP_LOGPROBS = 20  # the most that OpenAI, and vLLM by default, will give
FEW_TOP_LOGPROBS = 5  # the most that TGI by default, and some OpenAI and Azure models, will give
ROOMY_LABEL_TOKENS = 16  # for a model that cannot stop after one. Only the first is read
REASONING_TOKENS = 4096  # hidden reasoning counts against the reply's limit

Parameters = dict[str, Any]


def preferred(mode: str) -> Parameters:
    """`max_tokens` comes first, since a server that does not know the newer name may ignore it."""
    if mode == "labels":
        return {"temperature": 0, "max_tokens": 1, "logprobs": True, "top_logprobs": TOP_LOGPROBS}
    return dict(prompts.GENERATION)


def conceding(parameters: Parameters, reason: str) -> Parameters:
    """The parameters without what `reason` objects to. They are unchanged if there is nothing to give."""
    if re.search(r"output limit was reached|max_\w*tokens\b.*(below minimum|at least)", reason):
        return with_longer_reply(parameters)
    if "max_tokens" in parameters and re.search(r"max_(completion_)?tokens", reason):
        return _without(parameters, "max_tokens") | {"max_completion_tokens": parameters["max_tokens"]}
    if "top_logprobs" in parameters and re.search(r"log.?prob|top_n_tokens", reason, re.I):
        return parameters | {"top_logprobs": _allowed_top(reason, parameters["top_logprobs"])}
    for name in "top_p", "temperature":
        if name in parameters and name in reason:
            return _without(parameters, name)
    return parameters


def with_longer_reply(parameters: Parameters) -> Parameters:
    name = "max_tokens" if "max_tokens" in parameters else "max_completion_tokens"
    return parameters | {name: ROOMY_LABEL_TOKENS if "logprobs" in parameters else REASONING_TOKENS}


def _allowed_top(reason: str, asked: int) -> int:
    """From such words as "must be >= 0 and <= 5. Given: 20". Yes and No need at least two."""
    numbers = map(int, re.findall(r"(?<![\w.-])\d{1,3}(?![\w-]|\.\d)", reason))
    return max((number for number in numbers if 2 <= number < asked), default=min(asked, FEW_TOP_LOGPROBS))


def _without(parameters: Parameters, name: str) -> Parameters:
    return {key: value for key, value in parameters.items() if key != name}
