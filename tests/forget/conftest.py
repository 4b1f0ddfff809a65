import json
from itertools import count

import pytest

from raykt.cli import app
from raykt.store import Location
from raykt.train import HERE
from tests.extract.server import KEY, serving
from tests.extract.test_refusals import FILTERED, GOOD
from tests.pipeline.conftest import command
from tests.support.terms import QUICK, make_frame

__all__ = ["command"]


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    """A store with a trained term and a carried one. `pupil-4711` has a file, and three dialogues."""
    store = Location.of(tmp_path_factory.mktemp("school"))
    frame = make_frame(120).drop(columns=["talk", "talk_ends"]).replace({"s0003": "pupil-4711"})
    frame["student_id"] = frame["student_id"].str.replace("s000", "a-first-")  # rows follow the pupil's too
    frame["attempt_id"] = "attempt-" + frame["attempt_id"]
    is_own = frame["student_id"] == "pupil-4711"
    own, others, inputs = frame[is_own], frame[~is_own], store / "input/2024F"
    (inputs / "attempts/all.csv").write(others.to_csv(index=False).encode())
    (inputs / "attempts/pupil-4711.csv").write(own.to_csv(index=False).encode() + b"pupil-4711,ragged\n")
    (inputs / "attempts/pupil-4711 (empty).csv").write(b"student_id,skill_id,correct\n")

    twin = others[others["item_id"] == own["item_id"].iloc[0]].index[0]
    words = {row: f"I am on row {row}" for row in others.index[::40]} | {twin: "Thanks"}
    words |= dict(zip(own.index, ["Thanks", "I live at the mill", "Something rude"], strict=False))
    dialogues = (
        {
            "attempt_id": frame["attempt_id"][row],
            "ended_at": frame["timestamp"][row] + 1,
            "messages": [{"role": "student", "content": text}],
        }
        for row, text in words.items()
    )
    (inputs / "dialogues/all.jsonl").write("\n".join(map(json.dumps, dialogues)).encode())

    with pytest.MonkeyPatch.context() as patch, serving() as server:
        patch.setenv("OPENAI_API_KEY", KEY)
        patch.setattr("raykt.cluster.connect", lambda store: None)
        patch.setattr("raykt.train.place", lambda *_: None)
        patch.setattr("raykt.train.on_ray", lambda placement: HERE)
        server.answer = lambda prompt: FILTERED if "Something rude" in prompt else GOOD
        where = [f"--store={store}", "--term=2024F", f"--set=extract.endpoint={server.url}"]
        models = ["--backbone=dkt", "--variant=features", *(f"--set={each}" for each in QUICK)]
        for arguments in ["extract"], ["pipeline", *models], ["pipeline", "--term=2025S", "--after=2024F"]:
            assert not app([arguments[0], *where, *arguments[1:]], standalone_mode=False)
    return store


@pytest.fixture
def copy_of():
    def copy(source, target):
        for file in source.files():
            (target / file.uri.removeprefix(f"{source}/")).write(file.read())
        return target

    return copy


@pytest.fixture
def new_folder(tmp_path):
    numbers = count()
    return lambda: Location.of(tmp_path / str(next(numbers)))
