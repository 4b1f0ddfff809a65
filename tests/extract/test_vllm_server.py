"""The `openai` engine against a real vLLM server."""

import os
import signal
import subprocess
import sys
import time

import httpx
import pytest

from raykt.errors import RayktError
from tests.extract.support import SMALL_LLM, counts
from tests.support.environment import free_ports

pytestmark = pytest.mark.vllm

KEY = "test-key-51c0"


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    (port,) = free_ports(1)
    log = tmp_path_factory.mktemp("vllm") / "server.log"
    options = (
        f"--model {SMALL_LLM} --host 127.0.0.1 --port {port} --api-key {KEY} --dtype float32 --enforce-eager "
        "--max-model-len 1024 --block-size 32 --enable-prompt-tokens-details "
        "--distributed-executor-backend uni --structured-outputs-config"
    )
    command = [sys.executable, "-m", "vllm.entrypoints.openai.api_server", *options.split()]
    command.append('{"backend": "xgrammar", "disable_any_whitespace": true}')
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    try:
        while True:
            assert server.poll() is None, log.read_text()[-3000:]
            try:
                httpx.get(f"http://127.0.0.1:{port}/health").raise_for_status()
                break
            except httpx.HTTPError:
                time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture
def run(term, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return lambda words, **more: term.write(words).extract(
        **{"endpoint": endpoint, "model": SMALL_LLM} | more
    )


def test_labels_use_the_servers_prefix_cache_and_fit_its_context(run):
    result = run(["how do i start?", "1 2 3 " * 200 + "done"])
    assert (counts(result), result.summary["shortened"]) == ((2, 0, 0), 1)
    assert 0 < result.summary["computed_tokens"] < result.summary["prompt_tokens"] / 6
    first, second = result.scores["help_seeking"].to_pylist()
    assert 0 < first < 1
    assert first != second


def test_the_published_recipe(run):
    assert run(["it is 12"], mode="published").scores["mastery"].to_pylist() in ([0], [1])


def test_a_wrong_key_or_model_is_explained(run, monkeypatch):
    with pytest.raises(RayktError, match=r"HTTP 404.*extract\.model"):
        run(["hello"], model="another")
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    with pytest.raises(RayktError, match=r"HTTP 401.*OPENAI_API_KEY"):
        run(["hello"])
