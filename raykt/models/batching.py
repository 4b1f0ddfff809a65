"""Cutting histories into windows, and windows into batches of like length."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from raykt.config.train import ModelConfig
from raykt.models.batch import Batch
from raykt.models.rows import Rows
from raykt.models.timeline import runs
from raykt.schema import Ints


@dataclass(frozen=True)
class Windows:
    """Each is a run of one student's answered rows, followed by any questions about its end.

    The cuts fall at fixed steps from a history's start, so they say nothing of its final length.
    """

    first: Ints  # among the answered rows
    answered: Ints
    context: Ints  # the leading places, which are read but not scored
    first_question: Ints  # among the questions
    questions: Ints


def attempt_windows(rows: Rows, config: ModelConfig) -> Windows:
    """Windows that score each answered row once."""
    done = np.append(0, np.cumsum(rows.correct >= 0))[rows.starts]
    lengths = np.diff(done)
    pieces = -(-lengths // config.window_steps)
    start = runs(np.zeros_like(pieces), pieces) * config.window_steps
    context = np.minimum(start, config.context_steps)
    scored = np.minimum(np.repeat(lengths, pieces) - start, config.window_steps)
    none = np.zeros_like(start)
    return Windows(np.repeat(done[:-1], pieces) + start - context, context + scored, context, none, none)


def question_windows(rows: Rows, config: ModelConfig) -> Windows:
    """Windows that score each question once, after the context that an attempt in its place would have."""
    done = np.append(0, np.cumsum(rows.correct >= 0))
    question = np.flatnonzero(rows.correct < 0)
    student = np.searchsorted(rows.starts, question, side="right") - 1
    step = done[question] - done[rows.starts[student]]
    piece = step // config.window_steps
    opens = (np.diff(student, prepend=-1) > 0) | (np.diff(piece, prepend=-1) != 0)
    place = np.arange(len(question))
    opens |= (place - np.maximum.accumulate(place * opens)) % config.window_steps == 0
    first_question = np.flatnonzero(opens)
    questions = np.diff(first_question, append=len(question))
    skipped = np.maximum(piece[opens] * config.window_steps - config.context_steps, 0)
    answered = step[first_question + questions - 1] - skipped
    return Windows(done[rows.starts[student[opens]]] + skipped, answered, answered, first_question, questions)


class Batcher:
    """Holds the rows on a device and gathers each batch there, with no word back to the host."""

    def __init__(
        self, rows: Rows, windows: Windows, budget: int, device: torch.device, cohort: Ints | None = None
    ) -> None:
        def on_device(array: np.ndarray) -> Tensor:
            with warnings.catch_warnings(action="ignore"):  # Ray's shared arrays are read-only
                return torch.from_numpy(array).to(device)

        arrays = vars(rows) | {"cohort": np.zeros_like(rows.part) if cohort is None else cohort}
        self._columns = {name: on_device(array) for name, array in arrays.items() if name != "starts"}
        self._windows = on_device(np.column_stack(list(vars(windows).values())))
        self._lengths = windows.answered + windows.questions
        self._asks = bool(windows.questions.any())
        self._answered = on_device(np.append(np.flatnonzero(rows.correct >= 0), 0))
        self._questions = on_device(np.append(np.flatnonzero(rows.correct < 0), 0))
        self._device = device
        self._spans: list[tuple[int, int]] = []  # places among the windows, longest first
        ordered, start = np.sort(self._lengths)[::-1], 0
        while start < len(ordered):
            stop = min(start + max(1, budget // int(ordered[start])), len(ordered))
            self._spans.append((start, stop))
            start = stop

    def __len__(self) -> int:
        return len(self._spans)

    def batches(
        self, rng: np.random.Generator | None = None, count: int = 0
    ) -> Iterator[tuple[Batch, Tensor]]:
        """Each batch and its rows. With `rng`, `count` shuffled ones, repeating some if there are fewer."""
        jitter = rng.uniform(1, 1.2, len(self._lengths)) if rng else 1
        order = np.argsort(-self._lengths * jitter, kind="stable")
        windows = self._windows[torch.from_numpy(order).to(self._device)]
        for span in np.resize(rng.permutation(len(self)), count) if rng else range(len(self)):
            start, stop = self._spans[span]
            yield self._gather(windows[start:stop], int(self._lengths[order[start:stop]].max()))

    def _gather(self, windows: Tensor, length: int) -> tuple[Batch, Tensor]:
        first, answered, context, first_question, questions = windows.T[..., None]
        place = torch.arange(length, device=self._device)
        row = self._answered[torch.where(place < answered, first + place, -1)]
        scored, seen = (place >= context) & (place < answered + questions), None
        if self._asks:
            asked = torch.where(scored, first_question + place - answered, -1)
            row = torch.where(scored, self._questions[asked], row)
            seen = (row - asked - first) * scored  # a question's row, less the questions before it
        fields = {
            name: column.index_select(0, row.flatten()).unflatten(0, row.shape)
            for name, column in self._columns.items()
        }
        fields = {
            name: field.float() if field.is_floating_point() or name == "correct" else field.long()
            for name, field in fields.items()
        }
        return Batch(**fields, scored=scored, seen=seen), row
