"""The three LLM modes side by side, on one real vLLM engine and the `mathdial` dialogues.

python -m benchmarks.scoring [--dialogues N] [--set extract.KEY=VALUE]

Every mode has prefix caching, starts with its instructions cached, and gets the same dialogues in one batch.
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.common import print_table
from benchmarks.judge import PUBLIC_DATA, read_set
from raykt.extract.case import PROBE, Case
from raykt.extract.choose import choose_judge
from raykt.extract.engines import prompts
from raykt.extract.engines.tokens import PromptTokens
from raykt.extract.engines.vllm import Vllm

SMALL_MODEL = [
    "extract.model=HuggingFaceTB/SmolLM2-135M-Instruct",
    "extract.engine_args.dtype=float32",
]
GPU_BLOCK_TOKENS = 16
# On paper: Llama-3-8B on an A100. A prompt token is 16 GFLOP, at 70% of the card's 312 TFLOP/s. A generated
# token also reads its whole context from memory, and is taken to cost twice as much.
A100_PROMPT_TOKENS_PER_S = 0.7 * 312e12 / 16e9
A100_GENERATED_COST = 2


def own_tokens(tokenizer: Any, cases: list[Case]) -> int:
    """The tokens of the problems and of the turns' words, with no speaker's name or quotes."""
    texts = [text for case in cases for text in (case.problem, *(words for _, words in case.turns))]
    return sum(map(len, tokenizer(texts, add_special_tokens=False)["input_ids"]))


def computed_tokens(to_ids: PromptTokens, cases: list[Case], block: int) -> int:
    """What a prefix cache of whole blocks leaves to compute, once it holds the instructions."""
    cached: set[int] = set()
    computed = 0
    for case in (PROBE, *cases):
        for ids in to_ids(case):
            prefix = hit = 0
            for end in range(block, len(ids) + 1, block):
                prefix = hash((prefix, *ids[end - block : end]))
                hit = end if prefix in cached and end < len(ids) else hit
                cached.add(prefix)
            computed += 0 if case is PROBE else len(ids) - hit
    return computed


def measure(engine: Vllm, sample: list[Case], every: list[Case]) -> dict[str, float]:
    engine.llm.reset_prefix_cache()
    engine.score([PROBE])
    engine.tokens.clear()
    started, cpu_started = time.perf_counter(), time.process_time()
    verdicts = engine.score(sample)
    wall_s, cpu_s = time.perf_counter() - started, time.process_time() - cpu_started
    block = engine.llm.llm_engine.vllm_config.cache_config.block_size
    computed = computed_tokens(engine.prompts, every, GPU_BLOCK_TOKENS)
    generated = engine.tokens["generated_tokens"] / len(sample)
    # A request's first generated token comes with its prompt.
    cost = computed / len(every) + A100_GENERATED_COST * (generated - len(engine.params))
    return {
        "rate": len(sample) / wall_s,
        "cpu_rate": len(sample) / cpu_s,
        "failed": sum(verdict.scores is None for verdict in verdicts),
        "block": block,
        "counted": engine.tokens["computed_tokens"] / len(sample),
        "from_ids": computed_tokens(engine.prompts, sample, block) / len(sample),
        "generated": generated,
        "computed": computed / len(every),
        "ratio": computed / own_tokens(engine.llm.get_tokenizer(), every),
        "a100": A100_PROMPT_TOKENS_PER_S / cost,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=PUBLIC_DATA)
    parser.add_argument("--dialogues", type=int, default=40, help="the size of the timed sample")
    parser.add_argument(
        "--rounds", type=int, default=3, help="the modes take turns; each one's median counts"
    )
    parser.add_argument("--cache-gb", type=int, default=4, help="on a CPU: enough that no mode waits for it")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    os.environ["VLLM_CPU_KVCACHE_SPACE"] = str(args.cache_gb)
    with tempfile.TemporaryDirectory() as store:
        sets = ["extract.engine=vllm", *(args.set or SMALL_MODEL)]
        config, _, _, cases = read_set(args.data / "mathdial", store, sets)
        judge = choose_judge(config, on_ray=False, remember=False)
    every = [case.within(judge.max_dialogue_bytes) for case in cases.values()]
    sample = random.Random(args.seed).sample(every, args.dialogues)
    engine = Vllm(judge, config.extract)
    engine.score(sample[:2])  # the first mode should not pay for warming the kernels
    rounds: dict[str, list[dict[str, float]]] = {mode: [] for mode in prompts.MODES}
    for mode in prompts.MODES * args.rounds:
        engine.prepare(judge.model_copy(update={"mode": mode}))
        rounds[mode].append(measure(engine, sample, every))
    engine.close()
    results = {
        mode: sorted(each, key=lambda one: one["rate"])[len(each) // 2] for mode, each in rounds.items()
    }
    published = results["published"]
    for each in results.values():
        each |= {f"{name}_gain": each[name] / published[name] for name in ("rate", "a100")}

    def table(title: str, columns: dict[str, str]) -> None:
        print(f"{title}\n")
        rows = [[mode, *(form.format(**each) for form in columns.values())] for mode, each in results.items()]
        print_table(["mode", *columns], rows)

    table(
        f"Measured: {judge.model}, {len(sample)} dialogues, {published['block']}-token cache blocks. "
        "Tokens are per dialogue.",
        {
            "dialogues/s": "{rate:.3f}",
            "× published": "{rate_gain:.2f}",
            "dialogues/CPU s": "{cpu_rate:.3f}",
            "computed, by vLLM's counters": "{counted:.0f}",
            "computed, from token ids": "{from_ids:.0f}",
            "generated": "{generated:.0f}",
            "failed": "{failed}",
        },
    )
    table(
        f"From token ids: all {len(every)} dialogues, {GPU_BLOCK_TOKENS}-token cache blocks.",
        {
            "computed per dialogue": "{computed:.0f}",
            "per token of dialogue and problem": "{ratio:.2f}",
            "A100 dialogues/s, on paper": "{a100:.1f}",
            "× published, on paper": "{a100_gain:.2f}",
        },
    )


if __name__ == "__main__":
    main()
