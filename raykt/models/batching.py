"""Cutting histories into windows, and windows into batches of like length."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from raykt.config.train import ModelConfig
from raykt.features import ModelInputs, ranges
from raykt.models.batch import Batch
from raykt.schema import Flags, Ints

LENGTH_JITTER = 1.2  # in training, windows this near in length may change batches between epochs


@dataclass(frozen=True)
class Windows:
    """Each holds consecutive answered rows of one student, followed by any questions about its end.

    The cuts fall at fixed steps from a history's start, so they say nothing of its final length.
    """

    first_answer: Ints  # counted among the answered rows
    answers: Ints
    unscored: Ints  # the leading places, which are read but not scored
    first_question: Ints  # counted among the questions
    questions: Ints

    def take(self, which: Flags) -> "Windows":
        return Windows(**{name: values[which] for name, values in vars(self).items()})


def attempt_windows(inputs: ModelInputs, config: ModelConfig) -> Windows:
    """Windows that score each answered row once."""
    student_firsts = _answers_above(inputs)[inputs.starts]
    lengths = np.diff(student_firsts)
    counts = -(-lengths // config.window_steps)
    first_step = ranges(np.zeros_like(counts), counts) * config.window_steps
    lead_in = np.minimum(first_step, config.context_steps)
    scored = np.minimum(np.repeat(lengths, counts) - first_step, config.window_steps)
    return Windows(
        first_answer=np.repeat(student_firsts[:-1], counts) + first_step - lead_in,
        answers=lead_in + scored,
        unscored=lead_in,
        first_question=np.zeros_like(first_step),
        questions=np.zeros_like(first_step),
    )


def question_windows(inputs: ModelInputs, config: ModelConfig) -> Windows:
    """Windows that score each question once, after the answers that an attempt in its place would see."""
    answers_above = _answers_above(inputs)
    row = np.flatnonzero(inputs.correct < 0)
    student = np.searchsorted(inputs.starts, row, side="right") - 1
    student_first = answers_above[inputs.starts[student]]
    step = answers_above[row] - student_first
    window_number = step // config.window_steps

    opens_window = (np.diff(student, prepend=-1) > 0) | (np.diff(window_number, prepend=-1) != 0)
    question = np.arange(len(row))
    since_opening = question - np.maximum.accumulate(question * opens_window)
    opens_window |= since_opening % config.window_steps == 0  # many questions take several windows

    first_question = np.flatnonzero(opens_window)
    questions = np.diff(first_question, append=len(row))
    first_step = np.maximum(window_number[opens_window] * config.window_steps - config.context_steps, 0)
    answers = step[first_question + questions - 1] - first_step
    return Windows(student_first[opens_window] + first_step, answers, answers, first_question, questions)


def _answers_above(inputs: ModelInputs) -> Ints:
    """[rows + 1]"""
    return np.append(0, np.cumsum(inputs.correct >= 0))


class Batcher:
    """Holds the inputs on a device and gathers each batch there, with no word back to the host."""

    def __init__(
        self,
        inputs: ModelInputs,
        windows: Windows,
        budget: int,
        device: torch.device,
        cohort: Ints | None = None,
    ) -> None:
        """`budget` is the most places in a batch."""

        def on_device(array: np.ndarray) -> Tensor:
            if array.flags.writeable:
                return torch.from_numpy(array).to(device)
            with warnings.catch_warnings(action="ignore"):  # Ray's shared arrays are read-only
                return torch.from_numpy(array).to(device)

        arrays = inputs.by_row() | {"cohort": np.zeros_like(inputs.correct) if cohort is None else cohort}
        self._columns = {
            name: on_device(array) for name, array in arrays.items() if name in Batch.__annotations__
        }
        self._windows = on_device(np.column_stack(list(vars(windows).values())))
        self._lengths = windows.answers + windows.questions
        self._has_questions = bool(windows.questions.any())
        # Each ends with a row for padding to point at.
        self._answer_rows = on_device(np.append(np.flatnonzero(inputs.correct >= 0), 0))
        self._question_rows = on_device(np.append(np.flatnonzero(inputs.correct < 0), 0))
        self._device = device
        self._spans: list[
            tuple[int, int]
        ] = []  # each batch's start and stop among the windows, longest first
        longest_first, start = np.sort(self._lengths)[::-1], 0
        while start < len(longest_first):
            stop = min(start + max(1, budget // int(longest_first[start])), len(longest_first))
            self._spans.append((start, stop))
            start = stop

    def __len__(self) -> int:
        return len(self._spans)

    def batches(
        self, rng: np.random.Generator | None = None, count: int = 0
    ) -> Iterator[tuple[Batch, Tensor]]:
        """Each batch and its rows. With `rng`, `count` shuffled ones, repeating some if there are fewer."""
        jitter = rng.uniform(1, LENGTH_JITTER, len(self._lengths)) if rng else 1
        order = np.argsort(-self._lengths * jitter, kind="stable")
        windows = self._windows[torch.from_numpy(order).to(self._device)]
        for span in np.resize(rng.permutation(len(self)), count) if rng else range(len(self)):
            start, stop = self._spans[span]
            yield self._gather(windows[start:stop], int(self._lengths[order[start:stop]].max()))

    def _gather(self, windows: Tensor, length: int) -> tuple[Batch, Tensor]:
        first_answer, answers, unscored, first_question, questions = windows.T[..., None]
        place = torch.arange(length, device=self._device)
        row = self._answer_rows[torch.where(place < answers, first_answer + place, -1)]
        scored, seen = (place >= unscored) & (place < answers + questions), None
        if self._has_questions:
            question = torch.where(scored, first_question + place - answers, -1)
            row = torch.where(scored, self._question_rows[question], row)
            answers_above = row - question
            seen = (answers_above - first_answer) * scored
        fields = {}
        for name, column in self._columns.items():
            values = column.index_select(0, row.flatten()).unflatten(0, row.shape)
            fields[name] = (
                values.float() if values.is_floating_point() or name == "correct" else values.long()
            )
        return Batch(**fields, scored=scored, seen=seen), row
