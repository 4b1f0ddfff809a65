"""What the families share about a block of histories. Each thing is computed once, when first asked for."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from raykt.features.columns import memberships, numbers
from raykt.features.histories import Histories
from raykt.features.rasch import Rasch, fit_rasch
from raykt.features.resuming import Events, Summing
from raykt.features.running_sums import RunningSums
from raykt.features.vocabulary import LEVELS, RowLabels, Vocabulary
from raykt.schema import Flags, Floats, Ints, is_carried, student_index, student_starts

if TYPE_CHECKING:
    from raykt.features.families.difficulty import Difficulty, DifficultyEstimate


class Block:
    """Arrays have an entry for each row. A question's `correct` and `residual` are never to be read."""

    difficulty: "Difficulty"  # other families measure answers against it, so it is fitted and set first

    def __init__(
        self, histories: Histories, vocabulary: Vocabulary, fit: Ints, summing: Summing | None = None
    ) -> None:
        self.histories, self.attempts, self.vocabulary = histories, histories.attempts, vocabulary
        self.fit = fit  # the fit that each row reads
        self.summing = summing or Summing()
        self.rows = np.arange(len(self.attempts))
        self.starts, self.student = student_starts(self.attempts), student_index(self.attempts)
        correct = numbers(self.attempts, "correct")
        self.answered: Flags = ~np.isnan(correct)
        self.correct: Floats = np.nan_to_num(correct).astype(np.float32)
        self._answers_above: Ints = np.cumsum(self.answered) - self.answered
        self.step = self.summing.steps(
            self._answers_above - self._answers_above[self.starts[:-1]][self.student]
        )

    @cached_property
    def labels(self) -> dict[str, RowLabels]:
        return {level: self.vocabulary.look_up(self.attempts, level) for level in LEVELS}

    @property
    def item(self) -> Ints:
        """The item's position in the vocabulary, or -1."""
        return self.labels["item_id"].first_position

    @cached_property
    def item_place(self) -> Floats:
        """Where the item sorts among the vocabulary's, known or not; NaN where the row has none."""
        items = self.labels["item_id"]
        return np.append(self.vocabulary.places_of_items(items), np.nan)[items.first]

    @cached_property
    def item_embedding(self) -> Ints:
        """Above 0 where the item is widely met."""
        return self.vocabulary.embedding["item_id"][self.item]

    @cached_property
    def estimate(self) -> "DifficultyEstimate":
        return self.difficulty.estimate(self)

    @cached_property
    def expected(self) -> Floats:
        """The chance of a right answer, from difficulty alone."""
        return expit(self.estimate.logit)

    @cached_property
    def residual(self) -> Floats:
        return self.correct - self.expected

    def last_answers(self, values: np.ndarray, rows: Ints, count: int, fill: int) -> np.ndarray:
        """[rows, count]: `values` at the student's last answered rows, latest first, then `fill`."""
        self.summing.looks_back(count)
        padded = np.concatenate([np.zeros(count, values.dtype), values[self.answered]])
        windows = np.ndarray((len(padded) - count + 1, count), padded.dtype, padded, 0, padded.strides * 2)
        earlier = windows[:, ::-1][self._answers_above[rows]]
        earlier[np.arange(count) >= self.step[rows, None]] = fill
        return earlier

    def earlier_sums(
        self, level: str | None, group: Ints, values: Floats, keep: list[float] | float
    ) -> Floats:
        """[rows, columns]: running sums of `values` over the earlier answered rows of each row's group."""
        answers = np.flatnonzero(self.answered)
        events = Events(level, group[answers], answers, answers)
        running = RunningSums(events.group, answers)
        return self.summing.sums(events, running, values[answers], keep, running.latest(group, self.rows))


class TrainingBlock(Block):
    """All the histories that the families learn from."""

    def __init__(self, histories: Histories, vocabulary: Vocabulary, fit: Ints, included: Flags) -> None:
        super().__init__(histories, vocabulary, fit)
        self.included = included  # [rows, fits]: which rows each fit learns from

    @cached_property
    def rasch(self) -> Rasch:
        designs = {level: labels.design() for level, labels in self.labels.items()}
        designs["student_id"] = memberships(self.attempts, "student_id")[0]
        return fit_rasch(self.correct, self.included, designs, current=~is_carried(self.attempts))
