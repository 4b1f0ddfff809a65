import time
from types import SimpleNamespace

import pytest

from tests.extract.server import KEY, serving
from tests.extract.support import FaultyJudge, TermFiles, make_judge


@pytest.fixture
def term(tmp_path):
    return TermFiles(tmp_path / "input", str(tmp_path / "store"))


@pytest.fixture
def judge(tmp_path):
    return make_judge(FaultyJudge, revision=str(tmp_path))


@pytest.fixture
def server(monkeypatch):
    """An endpoint, whose `waits` are those that the SDK would have made between tries."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving() as server:
        server.waits = []
        clock = SimpleNamespace(**vars(time) | {"sleep": server.waits.append})
        monkeypatch.setattr("openai._base_client.time", clock)
        yield server
