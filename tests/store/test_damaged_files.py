"""Manifests, model files and `format.json` that are not as raykt wrote them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from raykt.errors import DamagedError, StoreError
from raykt.store import FORMAT, Location, Term, check_models, list_runs, mark_format

NOT_OURS = [b"", b'{"format', b"\xff\xfe\0", b"null", b"[]", b"{}", b'{"format": "2"}']


@pytest.fixture
def store(tmp_path):
    return Location.of(tmp_path / "store")


def test_a_manifest_of_any_wrong_shape_is_listed_as_damaged(term, add_run):
    sound, damaged = add_run(), add_run()
    file = term.runs / damaged / "manifest.json"
    whole = file.read_json()
    changes = [{key: 7.5} for key in ("started_at", "headline", "profile", "promotion", "inputs", "sequence")]
    changes += [{"run_id": sound}, {"chosen": "lstm"}, {"profile": {}}, {"inputs": {"attempts": [{}]}}]
    for content in [*NOT_OURS, b'{"format": 2}', *(json.dumps(whole | each).encode() for each in changes)]:
        file.write(content)
        runs = list_runs(term)
        assert [manifest["run_id"] for manifest in runs.manifests] == [sound]
        assert (list(runs.damaged), runs.unpublished) == ([damaged], [])


@pytest.mark.parametrize("content", NOT_OURS)
def test_a_bad_format_file_is_mended_only_in_a_store_with_terms(store, add_run, content):
    (store / "format.json").write(content)
    with pytest.raises(StoreError, match="is not raykt's"):
        Term.of(store.uri, "T")
    add_run()
    mark_format(Term.of(store.uri, "T").store)
    assert (store / "format.json").read_json() == {"format": FORMAT}


def test_a_model_file_that_differs_from_its_digest_is_found(term, add_run):
    folder = term.runs / add_run() / "models"
    check_models(folder)
    (folder / "weights").write(b"Weights")
    with pytest.raises(DamagedError, match="weights is cut or altered"):
        check_models(folder)


def test_each_format_2_model_file_is_checked_without_a_digest(tmp_path):
    (original,) = Path(__file__).parent.glob("format-2/terms/T/runs/*/models")
    folder = Location.of(shutil.copytree(original, tmp_path / "models"))
    check_models(folder)
    for file in folder.files():
        whole = file.read()
        file.write(whole[:-1])
        with pytest.raises(DamagedError, match=f"{file.name} is cut"):
            check_models(folder)
        Path(file.uri).unlink()
        with pytest.raises(DamagedError, match=f"{file.name} is missing"):
            check_models(folder)
        file.write(whole)
    (folder / "fold-1/dkt-rl.safetensors").write(safetensors.numpy.save({"weight": np.array([1, np.nan])}))
    with pytest.raises(DamagedError, match="dkt-rl"):
        check_models(folder)
