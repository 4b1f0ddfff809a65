import pytest

from raykt.store import Term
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
