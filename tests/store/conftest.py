import hashlib
import json
from pathlib import Path

import pytest

from raykt.store import Term, manifests, mark_start, move_pointer, read_pointer

(FORMAT_2_RUN,) = Path(__file__).parent.glob("format-2/terms/T/runs/*")


@pytest.fixture
def term(store):
    return Term(store, "T")


@pytest.fixture
def add_run(term):
    """Publishes a run with a real manifest's content and a token model. Format 2 has no sequence."""

    def add(year=2027, promoted=True, has_sequence=True):
        number, pointer = len(term.runs.children()) + 1, read_pointer(term)
        run_id = f"{year}0101T000000Z-{number:08d}-0000"
        manifest = json.loads((FORMAT_2_RUN / "manifest.json").read_text())
        manifest |= {"run_id": run_id, "started_at": f"{year}-01-01T00:00:{number:02d}.000000+00:00"}
        manifest["promotion"] |= {"promote": promoted, "after_move": pointer.last_number}
        if has_sequence:
            manifest["sequence"] = number
            mark_start(term, run_id, number)
        folder = term.runs / run_id
        (folder / "models/weights").write(b"weights")
        files = {"weights": hashlib.sha256(b"weights").hexdigest()}
        (folder / "models/models.json").write_json({"models": {}, "files": files})
        (folder / "manifest.json").write_json(manifest)
        if promoted:
            assert move_pointer(term, pointer, "nightly", run_id, manifest["chosen"], "It is good.")
        return run_id

    return add


@pytest.fixture
def listed(term):
    return lambda: [manifest["run_id"] for manifest in manifests(term)]
