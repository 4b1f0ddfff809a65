"""What a run records of its stages, and what makes it a new run."""

import pytest

from raykt.config import load_config
from raykt.ingest import find_inputs
from raykt.publish.identity import identify
from raykt.store import manifests

pytestmark = pytest.mark.parametrize("store", ["folder"], indirect=True)


def test_each_stage_before_the_manifest_is_timed(nights, night):
    night(200)
    (manifest,) = manifests(nights.term)
    stages = ["ingest", "live", "check", "train", "backtest", "evaluate", "champion", "write", "report"]
    assert list(manifest["timings_s"]) == stages


def test_new_weights_in_the_judges_folder_make_a_new_run_only_where_it_would_score(nights, tmp_path):
    weights = tmp_path / "judge/model.safetensors"
    weights.parent.mkdir()

    def fingerprints(*sets):
        judge = ["extract.engine=encoder", f"extract.model={weights.parent}"]
        config = load_config(None, [*judge, *sets], {"store": nights.term.store.uri, "term": "2024F"})
        found = []
        for content in b"first", b"first", b"second":
            weights.write_bytes(content)
            found.append(identify(config, find_inputs(config), None, None).fingerprint)
        return found

    nights.export(20)
    assert len(set(fingerprints())) == 1
    (nights.term.input / "dialogues/all.jsonl").write(b"{}")
    assert len(set(fingerprints("train.variants=[baseline]"))) == 1
    first, same, second = fingerprints()
    assert first == same != second
