"""The `vllm` engine: a chat model in this process."""

import importlib.util
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from raykt.config.extract import ExtractConfig
from raykt.errors import InputError
from raykt.extract.case import Case
from raykt.extract.engines import prompts, templates, vllm_startup
from raykt.extract.engines.base import Engine, Needs, Verdict
from raykt.extract.engines.tokens import PromptTokens, label_ids
from raykt.extract.judge import Judge
from raykt.extract.revision import read_model_files

MAX_MODEL_TOKENS = 8192  # a model's own limit may not fit the card, and is never needed


class Vllm(Engine):
    default_model = prompts.DEFAULT_MODEL
    # 2 left a template's `<think>` open, and its cached scores may have had any day's date in their prompts.
    version = 3
    earlier_versions = (2,)
    modes = prompts.MODES
    scoring_args = (
        *("dtype", "quantization", "kv_cache_dtype", "max_model_len"),
        *("tokenizer", "tokenizer_revision", "tokenizer_mode", "hf_overrides", "load_format"),
    )

    @staticmethod
    def needs(settings: ExtractConfig) -> Needs:
        gpus = settings.gpus_per_actor
        if vllm_startup.is_cpu_build():
            return Needs(cpus=1, gpus=gpus or 0, batch_dialogues=4, dialogues_per_start=50)
        gpus = _workers(settings.engine_args) if gpus is None else gpus
        return Needs(cpus=1, gpus=gpus, batch_dialogues=256, dialogues_per_start=1000)

    @classmethod
    def version_for(cls, model: str, revision: str, engine_args: dict[str, Any]) -> int:
        tokenizer = _tokenizer_source(model, revision, engine_args)
        source = read_model_files(*tokenizer, templates.TEMPLATE_FILES)
        return 3 if templates.reads_clock(source) or templates.opens_thinking(source) else 2

    @classmethod
    def check(cls, judge: Judge, settings: ExtractConfig) -> None:
        if not importlib.util.find_spec("vllm"):
            raise InputError(
                "vLLM is not installed. Add raykt[vllm] to every node, or set `extract.engine` to encoder."
            )

    def __init__(self, judge: Judge, settings: ExtractConfig) -> None:
        super().__init__(judge, settings)
        self.check(judge, settings)
        vllm_startup.set_environment()
        from vllm import LLM

        args = engine_args(judge, settings)
        self._use_tokenizer(_load_tokenizer(args))  # an unfit model is refused before its weights load
        self.llm = LLM(**args, **vllm_startup.attention_args(args))
        self.prepare(judge)

    def prepare(self, judge: Judge) -> None:
        """Set the rubric and mode. The weights stay."""
        from vllm.sampling_params import SamplingParams, StructuredOutputsParams

        self.judge = judge
        self._use_tokenizer(self.llm.get_tokenizer())
        asks = prompts.asks(judge, can_open_reply=True)
        if judge.mode == "labels":
            wanted = [token for label in self.labels for token in label]
            params = SamplingParams(temperature=0, max_tokens=1, logprob_token_ids=wanted, detokenize=False)
            self.params = [params] * len(asks)
        else:
            self.params = [
                SamplingParams(**prompts.GENERATION, structured_outputs=StructuredOutputsParams(ask.schema))
                for ask in asks
            ]
        self.room = self.llm.model_config.max_model_len - self.params[0].max_tokens

    def score(self, cases: list[Case]) -> list[Verdict]:
        fitted = [self._fit(case) for case in cases]
        # A dialogue's questions stand side by side, so its blocks are still cached when they are needed.
        requests = [{"prompt_token_ids": ids} for each, _ in fitted for ids in each]
        params = self.params * (len(requests) // len(self.params))
        outputs = self.llm.generate(requests, params, use_tqdm=False) if requests else []
        answers = []
        for _, output in zip(requests, outputs, strict=True):  # a failed call can leave requests behind
            prompt, answer = len(output.prompt_token_ids), output.outputs[0]
            self.count(prompt, output.num_cached_tokens or 0, len(answer.token_ids))
            answers.append(answer)
        remaining = iter(answers)
        return [
            replace(self._verdict([next(remaining) for _ in each]), shortened=shortened)
            for each, shortened in fitted
        ]

    def close(self) -> None:
        self.llm.llm_engine.engine_core.shutdown()

    def _use_tokenizer(self, tokenizer: Any) -> None:
        self.prompts = prompt_tokens(tokenizer, self.judge)
        self.labels = label_ids(tokenizer) if self.judge.mode == "labels" else []

    def _fit(self, case: Case) -> tuple[list[list[int]], bool]:
        for shorter in case.shrinking():
            if max(map(len, requests := self.prompts(shorter))) <= self.room:
                return requests, shorter is not case
        return [], True

    def _verdict(self, answers: Sequence[Any]) -> Verdict:
        if not answers:
            return Verdict(failure=prompts.NO_ROOM)
        if self.judge.mode != "labels":
            return prompts.from_json([answer.text for answer in answers], self.judge.items)
        probabilities = [
            [sum(math.exp(answer.logprobs[0][token].logprob) for token in label) for label in self.labels]
            for answer in answers
        ]
        return prompts.from_labels(probabilities, self.settings.min_label_mass)


def prompt_tokens(tokenizer: Any, judge: Judge) -> PromptTokens:
    return PromptTokens(tokenizer, prompts.asks(judge, can_open_reply=True), ends_thinking=judge.version >= 3)


def engine_args(judge: Judge, settings: ExtractConfig) -> dict[str, Any]:
    """Our defaults, then the user's arguments, of which the judge's own decide the scores."""
    from transformers import PreTrainedConfig

    config, _ = PreTrainedConfig.get_config_dict(judge.model, revision=judge.revision)
    defaults = {
        "model": judge.model,
        "revision": judge.revision,
        "max_model_len": min(config.get("max_position_embeddings", math.inf), MAX_MODEL_TOKENS),
        "enable_prefix_caching": True,
        # Only whole blocks are shared, so small ones waste least. The CPU kernels start at 32.
        "block_size": 32 if vllm_startup.is_cpu_build() else 16,
        "use_tqdm_on_load": False,
        "enforce_eager": vllm_startup.is_cpu_build(),
        "structured_outputs_config": {"backend": "xgrammar", "disable_any_whitespace": True},
    }
    if vllm_startup.is_cpu_build():  # a step's activations then stay in the processor's cache
        defaults["max_num_batched_tokens"] = 1024
    if _workers(settings.engine_args) > 1:
        defaults["distributed_executor_backend"] = "mp"  # on the GPUs that this actor already holds
    if mode := settings.engine_args.get("tokenizer_mode"):  # a judge in store format 2 does not record it
        defaults["tokenizer_mode"] = mode
    given = {key: value for key, value in settings.engine_args.items() if key not in Vllm.scoring_args}
    pinned = {key: value for key, value in judge.engine_args.items() if key in Vllm.scoring_args}
    return defaults | given | pinned


def _tokenizer_source(model: str, revision: str, args: dict[str, Any]) -> tuple[str, str | None]:
    """A tokenizer's name or folder, and its revision."""
    name = args.get("tokenizer") or model
    return name, args.get("tokenizer_revision") or (revision if name == model else None)


def _load_tokenizer(args: dict[str, Any]) -> Any:
    from vllm.tokenizers import get_tokenizer

    name, revision = _tokenizer_source(args["model"], args["revision"], args)
    options = {key: args[key] for key in ("tokenizer_mode", "trust_remote_code") if key in args}
    return get_tokenizer(name, revision=revision, **options)


def _workers(args: dict[str, Any]) -> int:
    return args.get("tensor_parallel_size", 1) * args.get("pipeline_parallel_size", 1)


ENGINE = Vllm
