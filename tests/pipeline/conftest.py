import json

import pytest

from raykt.cli import app
from raykt.errors import RayktError
from raykt.store import Term
from raykt.train import HERE
from tests.support.terms import QUICK, make_frame


class Nights:
    """A term in a store, whose input a test changes from night to night."""

    def __init__(self, store):
        self.term = Term(store, "2024F")
        self.where = ["--store", store, "--term", "2024F"]
        self.file = self.term.input / "attempts/export.csv"

    def export(self, students, change=lambda frame: frame):
        frame = make_frame(300).drop(columns=["talk", "talk_ends"])
        self.frame = change(frame[frame["student_id"] < f"s{students:04d}"])
        self.file.write(self.frame.to_csv(index=False).encode())

    def pipeline(self, *variants):
        models = [f"--variant={variant}" for variant in variants or ["baseline"]]
        return [
            "pipeline",
            *self.where,
            "--backbone=dkt",
            *models,
            *(f"--set={each}" for each in QUICK),
            "--json",
        ]


@pytest.fixture
def nights(store):
    return Nights(store)


@pytest.fixture
def command(capfd):
    """Runs the real command in this process. Returns its JSON, if any, and all that it said."""

    def run(*args, expect=0):
        capfd.readouterr()
        code, message = 0, ""
        try:
            code = app(list(map(str, args)), standalone_mode=False) or 0
        except RayktError as error:
            code, message = error.exit_code, str(error)
        output, log = capfd.readouterr()
        assert code == expect, log + message
        return json.loads(output) if "--json" in args and output else None, output + log + message

    return run


@pytest.fixture
def without_ray(monkeypatch):
    """Trials run in this process, so that a night takes a few seconds."""
    monkeypatch.setattr("raykt.cluster.connect", lambda store: None)
    monkeypatch.setattr("raykt.train.place", lambda *_: None)
    monkeypatch.setattr("raykt.train.on_ray", lambda placement: HERE)


@pytest.fixture
def night(nights, command, without_ray):
    """One `raykt pipeline` in this process, on an export of so many students."""

    def run(students, *options, expect=0):
        nights.export(students)
        return command(*nights.pipeline(), *options, expect=expect)

    return run
