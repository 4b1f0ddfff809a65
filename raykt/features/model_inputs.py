"""A network's inputs, as arrays with an entry for each row."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from raykt.schema import Flags, Floats, Ints

EMBEDDED_SKILLS = 8  # of one attempt; the history counts use all of them


@dataclass(frozen=True)
class ModelInputs:
    starts: Ints  # [students + 1]: each one's first row
    correct: Ints  # -1 for a question
    inner_fold: Ints
    carried: Flags
    # What was known as the attempt began:
    caution: Floats  # at most 1: what a served logit is multiplied by, for doubt about the item
    difficulty_logit: Floats
    behaviour: Floats  # [rows, features]
    evidence: Floats  # [rows, features]
    skills: Ints  # [rows, up to EMBEDDED_SKILLS]: rows of the embedding table
    item: Ints  # likewise
    # What the attempt then showed, for later rows alone:
    residual: Floats
    response_time: Floats

    def by_row(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in vars(self).items() if name != "starts"}

    def of_students(self, students: slice) -> "ModelInputs":
        first, stop, _ = students.indices(len(self.starts) - 1)
        starts = self.starts[first : stop + 1]
        rows = slice(starts[0], starts[-1])
        return ModelInputs(starts - starts[0], **{name: each[rows] for name, each in self.by_row().items()})


def join_inputs(blocks: Iterable[ModelInputs], count: int) -> ModelInputs:
    """Blocks of `count` rows in all, of which one is held at a time."""
    skills, widest = np.zeros((count, EMBEDDED_SKILLS), np.int16), 1
    arrays: dict[str, np.ndarray] = {}
    starts, filled = [], 0
    for block in blocks:
        rows = slice(filled, filled + len(block.correct))
        columns = block.by_row()
        own_skills = columns.pop("skills")
        skills[rows, : own_skills.shape[1]] = own_skills
        widest = max(widest, own_skills.shape[1])
        for name, values in columns.items():
            if name not in arrays:
                arrays[name] = np.empty((count, *values.shape[1:]), values.dtype)
            arrays[name][rows] = values
        starts.append(filled + block.starts[:-1])
        filled = rows.stop
    return ModelInputs(starts=np.concatenate([*starts, [count]]), skills=skills[:, :widest].copy(), **arrays)
