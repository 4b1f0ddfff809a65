import json
import os
import subprocess
import sys

import pytest

from raykt.extract import identity, judge_identity, revision
from raykt.extract.engines import ENGINES
from raykt.store import Location


@pytest.fixture
def weights(tmp_path):
    (tmp_path / "model").mkdir()
    (file := tmp_path / "model" / "model.safetensors").write_bytes(b"one")
    return file


@pytest.mark.parametrize("address", ["local", "127.0.0.1:1"])
@pytest.mark.parametrize("engine", ["auto", "encoder", "vllm"])
def test_new_weights_of_the_same_size_and_date_are_seen(term, weights, engine, address, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", address)
    monkeypatch.setattr(revision, "CLOCK_TICK_S", -1)
    config, before = term.config(engine=engine, model=str(weights.parent)), weights.stat()
    first = judge_identity(config)
    with monkeypatch.context() as patch:
        patch.setattr(revision, "_hash", None)  # the second night reads no weights
        assert judge_identity(config) == first

    while weights.stat().st_ctime_ns == before.st_ctime_ns:
        weights.write_bytes(b"two")
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert judge_identity(config) != first
    weights.write_bytes(b"one")
    assert judge_identity(config) == first


def test_weights_that_may_still_be_changing_are_not_remembered(term, weights, monkeypatch):
    monkeypatch.setattr(revision, "CLOCK_TICK_S", 3600)
    judge_identity(term.config(model=str(weights.parent)))
    assert Location.of(term.store).files() == []


def test_another_commit_version_or_engine_is_another_judge(term, monkeypatch):
    monkeypatch.setattr(identity, "_shows_a_gpu", lambda: False)
    monkeypatch.setattr(revision, "hub_commit", lambda *_: "a" * 40)
    seen = [judge_identity(term.config())]
    monkeypatch.setattr(revision, "hub_commit", lambda *_: "b" * 40)
    assert judge_identity(term.config()) == seen[0]  # the store keeps to its first commit

    (note,) = Location.of(term.store).files()
    note.write(b'{"comm')
    seen.append(judge_identity(term.config()))
    monkeypatch.setattr(ENGINES["encoder"], "version", 99)
    seen.append(judge_identity(term.config()))
    monkeypatch.setattr(identity, "_shows_a_gpu", lambda: True)
    seen.append(judge_identity(term.config()))
    assert len(set(seen)) == len(seen)


def test_a_second_night_agrees_with_the_first_and_imports_nothing_heavy(term):
    code = (
        "import json, sys; from raykt.config import Config; from raykt.extract import judge_identity; "
        f"print(json.dumps([judge_identity(Config(store={term.store!r})), *sys.modules]))"
    )
    first = judge_identity(term.config())
    second, *modules = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert second == first
    assert not {"torch", "ray", "transformers", "huggingface_hub", "openai"} & set(modules)


def test_a_repository_with_only_mistrals_config_is_found_on_the_hub(monkeypatch):
    model = ENGINES["encoder"].default_model
    commit = revision.hub_commit(model, None)
    monkeypatch.setattr(revision, "CONFIG", "absent.json")
    monkeypatch.setattr(revision, "MISTRAL_CONFIG", "modules.json")
    assert revision.hub_commit(model, None) == commit
