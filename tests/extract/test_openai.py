"""The `openai` engine against a server that misbehaves on demand. test_vllm_server.py has a real one."""

import json
import math
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from raykt.errors import InputError, RayktError
from raykt.extract import check_engine
from raykt.extract.engines import openai, prompts
from tests.extract.support import SECRET, counts, numbered
from tests.support.cli import raykt_json
from tests.support.terms import QUICK, make_frame

KEY = "sk-test-7f3a"


def completion(top):
    tokens = [{"token": token, "logprob": math.log(p)} for token, p in top.items()]
    return 200, {"choices": [{"logprobs": {"content": [{"top_logprobs": tokens}]}}]}


GOOD = completion({"Yes": 0.5, " yes": 0.1, "No": 0.2, "Maybe": 0.2})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        self.server.active.add(self)
        self.server.most_active = max(self.server.most_active, len(self.server.active))
        status, body, *headers = self.server.answer(request["messages"][-1]["content"])
        self.server.active.remove(self)
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.active, server.most_active, server.waits = [], set(), 0, []
        server.answer = lambda prompt: GOOD
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        wait = openai._wait
        monkeypatch.setattr(openai, "_wait", lambda state: server.waits.append(wait(state)) or 0)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_scores_are_the_share_of_yes_and_concurrency_is_bounded(term, server):
    server.answer = lambda prompt: time.sleep(0.01) or GOOD
    result = term.write(numbered(12)).extract(where="ray", endpoint=server.url, max_requests=3)
    assert result.scores["confusion"].to_pylist() == pytest.approx([0.75] * 12)
    assert 1 < server.most_active <= 3
    assert {request["key"] for request in server.requests} == {f"Bearer {KEY}"}
    assert KEY not in result.judge.model_dump_json() + term.config().model_dump_json()
    assert check_engine(term.config(endpoint=server.url)).startswith(f"{server.url} answers")


def test_a_busy_server_is_given_time(term, server):
    replies = iter([(500, {}), (503, {}), (429, {}), (429, {}, ("Retry-After", "7"))])
    server.answer = lambda prompt: next(replies, GOOD)
    assert counts(term.write(["hello"]).extract(endpoint=server.url)) == (1, 0, 0)
    assert [math.floor(wait) for wait in server.waits] == [1, 2, 4, 7]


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
    server.answer = lambda prompt: GOOD if len(server.requests) <= 6 + 12 else (502, {})
    with pytest.raises(RayktError, match=r"stopped working.*HTTP 502"):
        term.write(numbered(50)).extract(endpoint=server.url, max_requests=1, max_failed_share=1)
    server.answer = lambda prompt: GOOD
    assert counts(term.extract(endpoint=server.url)) == (48, 2, 0)


def test_a_dialogue_is_shortened_until_the_server_takes_it(term, server):
    full = 400, {"error": "This model's maximum context length is 1024 tokens."}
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
