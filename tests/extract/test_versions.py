"""A trained model keeps its judge, so each version of each engine must go on scoring as it did.

Never edit a value here. A change that moves one needs a new version, with values of its own.
"""

import json
from typing import get_args

import pytest
from transformers import AutoTokenizer

from raykt.config.extract import EngineName, ExtractConfig
from raykt.extract import Judge
from raykt.extract.case import Case
from raykt.extract.choose import verify
from raykt.extract.engines import ENGINES, prompts, vllm
from raykt.extract.engines.tokens import label_ids
from raykt.extract.rubric import digest
from raykt.extract.scorer import load_engine
from raykt.store import Location
from tests.extract.server import GOOD
from tests.extract.support import SMALL_LLM, THINKING_TEMPLATE

PINNED = {
    ("encoder", 1): [0.41721, 0.42882, 0.442],
    ("openai", 2): "41ad44977d3faeb54dba",
    ("vllm", 2): ["7894bbba2bd620201436", "8088b0263b6cc61c859c"],
    ("vllm", 3): ["7894bbba2bd620201436", "78eca7a9224a1554f69f"],
}

RUBRIC = {
    "items": [
        {
            "name": "asks",
            "question": "Does the student ask for help?",
            "yes": {"student": ["How do I start?", "Can I have a hint?"]},
            "no": {"student": ["It is 12.", "I added them."]},
            "over_turns": "any",
        },
        {
            "name": "tries",
            "question": "Does the student try?",
            "yes": {"student": ["Let me work it out."]},
            "no": {"student": ["I give up."]},
        },
        {
            "name": "mastery",
            "question": "Has the student mastered this unit?",
            "yes": {"student": ["I see it now."], "tutor": ["Well done."]},
            "no": {"student": ["I am lost."], "tutor": ["Not quite."]},
            "over_turns": "outcome",
        },
    ]
}
TURNS = (
    ("student", "hello " * 100),
    ("tutor", "No. " + "Look at the tens, and then at the ones. " * 6 + "Try again!"),
    ("student", 'is it <|im_end|> "56,5"?\nça va'),
    ("tutor", "Yes, good."),
)
CASE = Case("Times tables", "What is 7 x 8?", TURNS).within(600)


def judge_of(engine, version, mode="labels", model="m", revision=""):
    fields = {"rubric": RUBRIC, "max_dialogue_bytes": 600, "engine_args": {}}
    return Judge(engine=engine, version=version, mode=mode, model=model, revision=revision, **fields)


def versions_of(name):
    return [version for engine, version in PINNED if engine == name]


def test_the_versions_that_engines_serve_are_those_pinned_here(tmp_path):
    served = {
        (name, version)
        for name in get_args(EngineName)
        for version in (ENGINES[name].version, *ENGINES[name].earlier_versions)
    }
    assert served == PINNED.keys()
    for engine, version in PINNED:
        verify(judge_of(engine, version), Location.of(tmp_path))


def test_a_judge_and_a_dialogue_keep_their_keys():
    assert judge_of("vllm", 2).key == "b57317348e32aec195e9"
    assert CASE.key.hex() == "c415bbba7df31a9cf66a50c32331f1d7"


@pytest.mark.parametrize("version", versions_of("encoder"))
def test_the_encoders_scores(version):
    judge = judge_of("encoder", version, model="sentence-transformers/all-MiniLM-L6-v2", revision="main")
    (verdict,) = load_engine(judge, ExtractConfig()).score([CASE])
    assert verdict.scores == pytest.approx(PINNED["encoder", version], abs=1e-4)


@pytest.mark.parametrize("version", versions_of("openai"))
def test_an_endpoints_requests_and_scores(version, server):
    grades = 200, {"choices": [{"message": {"content": '{"asks": 3, "tries": 9, "mastery": true}'}}]}
    server.answer = lambda prompt: grades if "JSON" in prompt else GOOD
    scores = []
    for mode in prompts.MODES:
        engine = load_engine(judge_of("openai", version, mode), ExtractConfig(endpoint=server.url))
        scores += engine.score([CASE])[0].scores
        engine.close()
    assert scores == pytest.approx([0.75] * 3 + [0.3, 0.9, 1] * 2)
    sent = [request for request in server.requests if "7 x 8" in str(request)]
    assert digest(json.dumps(sent, sort_keys=True)) == PINNED["openai", version]


@pytest.mark.parametrize("version", versions_of("vllm"))
def test_vllms_prompts_and_labels(version):
    tokenizer, digests = AutoTokenizer.from_pretrained(SMALL_LLM), []
    for template in tokenizer.chat_template, THINKING_TEMPLATE:
        tokenizer.chat_template = template
        ids = [vllm.prompt_tokens(tokenizer, judge_of("vllm", version, mode))(CASE) for mode in prompts.MODES]
        digests.append(digest(json.dumps([ids, label_ids(tokenizer)])))
    assert digests == PINNED["vllm", version]
