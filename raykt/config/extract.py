"""The `extract` section."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from raykt.config.base import Settings

EngineName = Literal["vllm", "openai", "encoder"]
Mode = Literal["labels", "published", "merged"]


class ExtractConfig(Settings):
    engine: Literal["auto", EngineName] = Field(
        "auto",
        description="What scores the dialogues. `auto` is `openai` if `extract.endpoint` is set, "
        "else `vllm` where the cluster has GPUs, else `encoder`.",
    )
    model: str | None = Field(
        None,
        description="A Hugging Face name, a folder, or the name that the endpoint serves. Unset: "
        "Llama-3-8B-Instruct for `vllm` and `openai`, all-MiniLM-L6-v2 for `encoder`.",
    )
    revision: str | None = Field(
        None,
        description="The model's branch, tag or commit; for `openai`, any text that marks its version. "
        "Unset: the main branch. A store keeps to the commit that it first found for a branch or tag.",
    )
    mode: Mode = Field(
        "labels",
        description="How an LLM answers: `labels` reads the probability of Yes for each item, `published` "
        "generates the rubric and the verdict as two JSON answers, and `merged` as one.",
    )
    rubric: str | None = Field(None, description="A rubric file's path or URI. Unset: raykt's own.")
    max_dialogue_bytes: int = Field(
        12_000,
        ge=200,
        le=1_000_000,
        description="A longer dialogue, with its problem, is shortened to this many bytes of UTF-8.",
    )
    max_failed_share: float = Field(
        0.01, ge=0, le=1, description="The run fails if more than this share of dialogues cannot be scored."
    )
    max_refused_share: float = Field(
        0.5,
        ge=0,
        le=1,
        description="The run fails if an endpoint's content filter refuses over this share of dialogues.",
    )
    min_label_mass: float = Field(
        0.2,
        ge=0,
        le=1,
        description="A dialogue fails if the model gives Yes and No together less probability than this, "
        "on average over the items.",
    )
    retries: int = Field(4, ge=0, le=10, description="Further tries after a failed request or a lost actor.")
    batch_dialogues: int | None = Field(
        None, ge=1, le=100_000, description="Dialogues handed to an engine at once. Unset: by engine."
    )
    max_actors: int | None = Field(
        None, ge=1, description="The most engines at once. Unset: what the work needs and the cluster has."
    )
    gpus_per_actor: float | None = Field(
        None,
        ge=0,
        le=64,
        description="Unset: for `vllm`, its tensor × pipeline parallelism, or 0 with its CPU build; "
        "for `encoder`, 0.",
    )
    engine_args: dict[str, Any] = Field(
        default_factory=dict, description="Passed to `vllm.LLM`, such as `{tensor_parallel_size: 2}`."
    )
    endpoint: str | None = Field(
        None, description="The `openai` engine's base URL, such as `https://HOST/v1`."
    )
    api_key_variable: str = Field(
        "OPENAI_API_KEY",
        pattern=r"^[A-Z_][A-Z0-9_]*$",
        description="The name of the environment variable that holds the endpoint's key.",
    )
    max_requests: int = Field(32, ge=1, le=1024, description="The most requests in flight to the endpoint.")
    request_timeout_s: float = Field(120, gt=0, le=3600, description="How long to wait for one answer.")

    @field_validator("endpoint")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^\s@?#/][^\s@?#]*", url):
            raise ValueError("give http(s)://HOST/PATH with no password or query; the key goes in a variable")
        return url

    @field_validator("engine_args")
    @classmethod
    def _are_usable(cls, args: dict[str, Any]) -> dict[str, Any]:
        homes = {"model": "`extract.model`", "revision": "`extract.revision`", "hf_token": "$HF_TOKEN"}
        for name in homes.keys() & args.keys():
            raise ValueError(f"set `{name}` through {homes[name]}")
        for name in "tensor_parallel_size", "pipeline_parallel_size":
            if type(size := args.get(name, 1)) is not int or size < 1:
                raise ValueError(f"`{name}` must be a whole number, 1 or more")
        return args
