"""The `openai` engine against a server that misbehaves on demand."""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from raykt.errors import InputError, RayktError
from raykt.extract import check_engine
from raykt.extract.engines import prompts
from tests.extract.server import GOOD, KEY, completion, serving
from tests.extract.support import SECRET, counts, numbered
from tests.support.cli import raykt_json
from tests.support.terms import QUICK, make_frame


def test_scores_are_the_share_of_yes_and_concurrency_is_bounded(term, server):
    server.answer = lambda prompt: time.sleep(0.01) or GOOD
    result = term.write(numbered(12)).extract(where="ray", endpoint=server.url, max_requests=3)
    assert result.scores["confusion"].to_pylist() == pytest.approx([0.75] * 12)
    assert 1 < server.most_active <= 3
    assert {headers["authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
    assert KEY not in result.judge.model_dump_json() + term.config().model_dump_json()
    assert check_engine(term.config(endpoint=server.url)).startswith(f"{server.url} answers")


def test_a_busy_server_is_given_time(term, server):
    replies = iter([(500, {}), (503, {}), (429, {}), (429, {}, ("Retry-After", "7"))])
    server.answer = lambda prompt: next(replies, GOOD)
    assert counts(term.write(["hello"]).extract(endpoint=server.url)) == (1, 0, 0)
    assert [math.ceil(2 * wait) / 2 for wait in server.waits] == [0.5, 1, 2, 7]


def test_one_dialogues_failure_is_bounded_and_does_not_quote_the_server(term, server):
    server.answer = lambda prompt: (500, {"error": prompt}) if SECRET in prompt else GOOD
    result = term.write(["hello", SECRET]).extract(endpoint=server.url, retries=2, max_failed_share=0.5)
    assert counts(result) == (1, 0, 1)
    assert sum(SECRET in str(request) for request in server.requests) == 3
    assert SECRET not in str(result.summary)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {"choices": [{"message": {"content": "Yes"}, "logprobs": None}]}), "no log-probabilities"),
        ((400, {"error": "logprobs are not supported"}), "no log-probabilities"),
        (completion({"Well": 0.9, "Yes": 0.05}), "min_label_mass"),
        ((401, {"error": f"bad key {KEY}"}), r"HTTP 401.*\$OPENAI_API_KEY"),
        ((404, {}), "HTTP 404.*extract.model"),
        ((307, {}, ("Location", "/elsewhere")), "HTTP 307"),
        ((400, {"error": {"message": "Roles must\nalternate."}}), 'HTTP 400.*said "Roles must alternate."'),
        ((400, {"error": {"code": "content_filter", "message": "Hate: high"}}), "filter.*Hate: high"),
        ((200, "<html>"), "not a chat completion"),
    ],
)
def test_an_unusable_server_ends_the_run_before_it_sees_a_dialogue(term, server, reply, message):
    server.answer = lambda prompt: reply
    with pytest.raises(RayktError, match=message) as caught:
        term.write([SECRET]).extract(endpoint=server.url)
    assert SECRET not in str(server.requests)
    assert KEY not in str(caught.value)


def test_a_server_that_goes_away_ends_the_run(term, server):
    server.answer = lambda prompt: (
        GOOD if len(server.requests) <= 6 + 12 else (502, {"error": f"died on {SECRET}"})
    )
    with pytest.raises(RayktError, match=r"stopped working.*HTTP 502") as caught:
        term.write(numbered(50)).extract(endpoint=server.url, max_requests=1, max_failed_share=1)
    assert SECRET not in str(caught.value)
    server.answer = lambda prompt: GOOD
    assert counts(term.extract(endpoint=server.url)) == (48, 2, 0)


@pytest.mark.parametrize(
    "full",
    [
        (400, {"error": "This model's maximum context length is 1024 tokens."}),
        (422, {"error": "Input validation error: `inputs` must have less than 1024 tokens. Given: 1800"}),
        (422, {"error": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 1024."}),
    ],
)
def test_a_dialogue_is_shortened_until_the_server_takes_it(term, server, full):
    server.answer = lambda prompt: full if len(prompt) > 4000 else GOOD
    summary = term.write(["word " * 1500 + "the end"]).extract(endpoint=server.url).summary
    assert (summary["scored"], summary["shortened"]) == (1, 1)
    assert "the end" in str(server.requests[-1])


def test_the_published_recipe_asks_twice_with_its_settings(term, server):
    items = term.write(["hello"]).extract(endpoint=server.url).judge.items
    answer = json.dumps(dict.fromkeys(items, 5) | {"mastery": True})
    server.answer = lambda prompt: (200, {"choices": [{"message": {"content": answer}}]})
    scores = term.extract(endpoint=server.url, mode="published").scores
    assert (scores["confusion"][0].as_py(), scores["mastery"][0].as_py()) == (0.5, 1)
    for request, asked in zip(server.requests[-2:], (items[:-1], ["mastery"]), strict=True):
        assert (request["temperature"], request["top_p"], request["max_tokens"]) == (0, 0.9, 128)
        assert request["response_format"]["json_schema"]["schema"]["required"] == asked


def test_the_endpoint_must_be_named_and_hold_no_secret(term):
    with pytest.raises(InputError, match=r"needs `extract\.endpoint`"):
        term.write(["hello"]).extract(engine="openai")
    with pytest.raises(InputError, match="no password") as caught:
        term.config(endpoint=f"https://me:{KEY}@localhost/v1")
    assert KEY not in str(caught.value)


def test_nothing_goes_to_another_host_and_no_other_key_to_this_one(term, server, monkeypatch):
    with serving() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        for name in "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID":
            monkeypatch.setenv(name, KEY)
        moved = 307, {}, ("Location", f"{other.url}/chat/completions")
        server.answer = lambda prompt: moved if SECRET in prompt else GOOD
        term.write(["hello", SECRET])
        result = term.extract(endpoint=server.url, api_key_variable="UNSET_KEY", max_failed_share=0.5)
    assert (counts(result), other.requests) == ((1, 0, 1), [])
    assert KEY not in str(server.headers)
    assert not any("authorization" in headers for headers in server.headers)


def test_the_sdks_debug_log_holds_no_dialogue_or_key(term, server):
    server.answer = lambda prompt: (400, {"error": prompt}) if f"{SECRET} 1" in prompt else GOOD
    settings = f"--set=extract.endpoint={server.url}", "--set=extract.max_failed_share=0.5"
    # Past the command's `main`, which turns all logging off. A program that calls raykt may have it on.
    command = [sys.executable, "-c", "from raykt.cli import app; app()", "extract"]
    command += map(str, [*term.write(numbered(2)).arguments, *settings])
    result = subprocess.run(
        command, env=os.environ | {"OPENAI_LOG": "debug"}, capture_output=True, text=True, check=True
    )
    assert "HTTP Response" in result.stderr
    assert not [text for text in (SECRET, KEY) if text in result.stdout + result.stderr]


def test_a_grade_that_breaks_the_schema_is_no_score():
    assert prompts.from_json(['{"confusion": 8, "mastery": true}'], ["confusion", "mastery"]).scores == [
        0.8,
        1,
    ]
    assert prompts.from_json(['{"confusion": 0.8, "mastery": true}'], ["confusion", "mastery"]).failure


def test_a_night_with_nothing_new_tries_its_champions_failed_dialogues_again(tmp_path, server):
    frame = make_frame(150).drop(columns=["talk", "talk_ends"])
    frame.to_csv(tmp_path / "attempts.csv", index=False)
    talks = [
        {"attempt_id": id, "messages": [{"role": "user", "content": id}]} for id in frame["attempt_id"][:4]
    ]
    (tmp_path / "talk.jsonl").write_text("\n".join(map(json.dumps, talks)))
    settings = [*QUICK, f"extract.endpoint={server.url}", "extract.retries=0", "extract.max_failed_share=0.5"]
    command = [
        "pipeline",
        "--term=T",
        "--backbone=dkt",
        "--variant=rl",
        *(f"--set={each}" for each in settings),
    ]
    command += ["--store", tmp_path / "store", "--attempts", tmp_path / "attempts.csv"]
    command += ["--dialogues", tmp_path / "talk.jsonl"]

    server.answer = lambda prompt: (500, {}) if "a000002" in prompt else GOOD
    first, still_failing = raykt_json(*command), raykt_json(*command)
    assert (first["promoted"], still_failing["status"]) == (True, "unchanged")
    server.answer = lambda prompt: GOOD
    mended = raykt_json(*command)
    dialogues = json.loads(Path(mended["run"], "manifest.json").read_text())["dialogues"]
    assert (mended["status"], dialogues["scored"], dialogues["failed"]) == ("published", 1, 0)
    assert raykt_json(*command)["run"] == mended["run"]
