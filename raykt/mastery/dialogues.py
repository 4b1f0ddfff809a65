"""What an attempt's dialogues say of the student, beyond the answer itself."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raykt.features import Histories, numbers
from raykt.schema import Floats, rubric_items, student_index

STRONGEST_SIGNAL = 3.0


@dataclass(frozen=True)
class DialogueReading:
    """A good dialogue makes a right answer count for more, and a wrong one for less but never as right."""

    rubric: list[str]
    usual: Floats  # [2, rubric]: the mean scores after a wrong answer, and after a right one
    sd: Floats  # [rubric]
    weights: Floats  # [rubric]

    @classmethod
    def unweighted(cls, histories: Histories) -> Self:
        assert histories.scores is not None
        rubric = rubric_items(histories.scores)
        values = np.column_stack([numbers(histories.scores, name) for name in rubric])
        right = numbers(histories.attempts, "correct")[histories.scores["row"].to_numpy()] == 1
        usual = [
            (values[side].sum(axis=0) + values.mean(axis=0)) / (side.sum() + 1) for side in (~right, right)
        ]
        return cls(rubric, np.array(usual), np.maximum(values.std(axis=0), 0.01), np.zeros(len(rubric)))

    def standardised(self, histories: Histories) -> Floats:
        """[rows, rubric]: each attempt's mean scores, in SDs from the usual. Zero with no dialogue."""
        sums = np.zeros((len(histories.attempts), len(self.rubric)))
        if not histories.scores:
            return sums
        row = histories.scores["row"].to_numpy()
        values = np.column_stack([numbers(histories.scores, name) for name in self.rubric])
        correct = histories.attempts["correct"].to_numpy()[row]
        np.add.at(sums, row, np.nan_to_num((values - self.usual[correct]) / self.sd))
        return sums / np.maximum(np.bincount(row, minlength=len(sums)), 1)[:, None]

    def signal(self, histories: Histories) -> Floats:
        return np.clip(self.standardised(histories) @ self.weights, -STRONGEST_SIGNAL, STRONGEST_SIGNAL)


def without_late_dialogues(histories: Histories) -> Histories:
    """A dialogue that ended after the student's next attempt began must not help to predict that one."""
    if not histories.scores:
        return histories
    student, began = student_index(histories.attempts), numbers(histories.attempts, "timestamp")
    next_began = np.append(np.where(np.diff(student) == 0, began[1:], np.nan), np.nan)
    row = histories.scores["row"].to_numpy()
    is_late = numbers(histories.scores, "ended_at") > next_began[row]
    return Histories(histories.attempts, histories.scores.filter(~is_late))
