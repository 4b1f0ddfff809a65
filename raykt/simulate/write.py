"""Writing a simulated term where a term's inputs go."""

import json
from itertools import islice
from typing import Any

import numpy as np

from raykt.config.simulate import Shape
from raykt.errors import InputError
from raykt.simulate.dialogues import simulate_dialogues
from raykt.simulate.students import simulate_practice
from raykt.spreadsheet import to_csv
from raykt.store import Location, input_files

ATTEMPTS_IN_A_FILE, DIALOGUES_IN_A_FILE = 1_000_000, 100_000
PREFIX = "synthetic-"


def simulate(out: Location, shape: Shape) -> dict[str, Any]:
    """Writes `attempts/` and `dialogues/` under `out`, in place of any that were simulated before."""
    old = [*input_files(out / "attempts"), *input_files(out / "dialogues")]
    for file in old:
        if not file.name.startswith(PREFIX):
            raise InputError(
                f"{file} is not simulated, and a term must not mix the two. Choose another --out."
            )
    rng = np.random.default_rng(shape.seed)
    term = simulate_practice(shape, rng)
    for file in old:
        file.delete()
    for number, start in enumerate(range(0, len(term.attempts), ATTEMPTS_IN_A_FILE)):
        (out / f"attempts/{PREFIX}{number:04d}.csv").write(
            to_csv(term.attempts.slice(start, ATTEMPTS_IN_A_FILE))
        )
    dialogues, written = simulate_dialogues(term, shape, rng), 0
    while lines := [json.dumps(dialogue) + "\n" for dialogue in islice(dialogues, DIALOGUES_IN_A_FILE)]:
        (out / f"dialogues/{PREFIX}{written // DIALOGUES_IN_A_FILE:04d}.jsonl").write("".join(lines).encode())
        written += len(lines)
    counts = {"students": shape.students, "attempts": len(term.attempts), "dialogues": written}
    return {"out": out.uri, "synthetic": True} | counts
