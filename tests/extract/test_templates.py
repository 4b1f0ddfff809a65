"""Chat templates that read the clock, or make a model think before it answers."""

import json
from datetime import datetime
from types import SimpleNamespace

import pytest
from transformers import AutoTokenizer

from raykt.extract import revision
from raykt.extract.case import PROBE
from raykt.extract.choose import choose_judge
from raykt.extract.engines import vllm
from tests.extract.support import SMALL_LLM, THINKING_TEMPLATE, make_judge

SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
PLAIN = "{% for message in messages %}{{ message.content }}{% endfor %}"
DATED = "{{ strftime_now('%A %Y-%m-%d %H:%M') }}" + PLAIN
DATED_UNLESS_TOLD = (
    "{% if not date_string is defined %}{% set date_string = strftime_now('%d %b %Y') %}{% endif %}"
    "{{ date_string }}" + PLAIN
)


def prompt(tokenizer, version=3):
    return tokenizer.decode(vllm.prompt_tokens(tokenizer, make_judge(version=version))(PROBE)[-1])


@pytest.fixture(scope="module")
def smollm3():
    return AutoTokenizer.from_pretrained(SMOLLM3)


@pytest.mark.parametrize("template", [None, DATED, DATED_UNLESS_TOLD])
def test_a_prompt_is_the_same_on_every_day(smollm3, template, monkeypatch):
    monkeypatch.setattr(smollm3, "chat_template", template or smollm3.chat_template)
    ours, the_templates_own = set(), set()
    for day in datetime(2031, 3, 9), datetime(2032, 11, 30):
        clock = SimpleNamespace(now=lambda day=day: day)
        monkeypatch.setattr("transformers.utils.chat_template_utils.datetime", clock)
        ours |= {prompt(smollm3, version) for version in (2, 3)}
        the_templates_own.add(smollm3.apply_chat_template([{"role": "user", "content": ""}], tokenize=False))
    assert (len(ours), len(the_templates_own)) == (1, 2)


@pytest.mark.parametrize("template", [None, THINKING_TEMPLATE])
def test_the_answer_is_read_after_any_thinking_has_ended(smollm3, template, monkeypatch):
    monkeypatch.setattr(smollm3, "chat_template", template or smollm3.chat_template)
    assert prompt(smollm3).split()[-3:] == ["<think>", "</think>", "mastery:"]


@pytest.mark.parametrize("file", ["chat_template.jinja", "tokenizer_config.json"])
@pytest.mark.parametrize(
    ("template", "version"), [(PLAIN, 2), (DATED_UNLESS_TOLD, 2), (DATED, 3), (THINKING_TEMPLATE, 3)]
)
def test_only_a_model_whose_prompts_changed_leaves_its_cached_scores(term, tmp_path, file, template, version):
    (folder := tmp_path / "model").mkdir()
    (folder / file).write_text(json.dumps({"chat_template": template}) if ".json" in file else template)
    config = term.config(engine="vllm", model=str(folder))
    assert choose_judge(config, on_ray=False, remember=True).version == version


@pytest.mark.parametrize(("model", "version"), [(SMALL_LLM, 2), (SMOLLM3, 3)])
def test_the_hub_is_asked_for_a_template_once(term, model, version, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    config = term.config(engine="vllm", model=model)
    first = choose_judge(config, on_ray=False, remember=True)
    monkeypatch.setattr(revision, "hub_commit", None)
    monkeypatch.setattr(revision, "_download", None)
    assert (first.version, choose_judge(config, on_ray=False, remember=True)) == (version, first)
