"""Evidence: the dialogue scores and `aux_` values that were known when each attempt began."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from raykt.features.block import Block, TrainingBlock
from raykt.features.columns import Scale, mean_over_labels, numbers, row_label_pairs
from raykt.features.family import Columns, Family
from raykt.features.resuming import Events
from raykt.features.running_sums import RunningSums, number_pairs, ranges
from raykt.schema import Floats, Ints, latest_so_far, rubric_items

AMOUNTS = "amount", "amount_in_skill", "freshness"  # how much is known from a source


@dataclass(frozen=True)
class Observations:
    """What one source has told, in the order that it became known."""

    row: Ints  # the attempt that each is about
    known_after: Ints  # it may inform the rows after this one
    values: Floats  # [observations, values], standardised


@dataclass(frozen=True)
class Evidence(Family):
    """Its columns are all zero until the student's first observation is known."""

    about = "The dialogue scores and aux_ values so far"
    reads = ("timestamp", "aux_*")
    stream = "evidence"
    views: ClassVar[tuple[str, ...]] = ("latest", "mean", "mean_in_skill")

    scales: dict[str, dict[str, Scale]]  # by source (`dialogue`, `aux`), then by value
    keep: float = 0.95  # how much of the older observations each one keeps
    keep_in_skill: float = 0.8

    @classmethod
    def fit(cls, training: TrainingBlock) -> Self:
        attempts, scores = training.attempts, training.histories.scores
        aux = sorted(name for name in attempts.column_names if name.startswith("aux_"))
        scales = {
            "dialogue": {} if scores is None else _scales(scores, rubric_items(scores)),
            "aux": _scales(attempts, aux),
        }
        return cls({source: own for source, own in scales.items() if own})

    def gate_columns(self) -> list[str]:
        """The student's means and the amounts. One dialogue is too noisy to judge by."""
        names = []
        for source, values in self.scales.items():
            names += [f"{source}.{value}.mean" for value in values if "mean" in self.views]
            names += [f"{source}.{amount}" for amount in AMOUNTS]
        return names

    def columns_by_input(self) -> dict[str, list[str]]:
        return {
            value: [f"{source}.{value}.{view}" for view in self.views]
            for source, values in self.scales.items()
            for value in values
        }

    def columns(self, block: Block) -> Columns:
        columns: Columns = {}
        for source, scales in self.scales.items():
            observations = _dialogues(block, scales) if source == "dialogue" else _aux_values(block, scales)
            views, amounts = self._summarise(block, observations)
            for view in self.views:
                columns |= {f"{source}.{value}.{view}": views[view][:, at] for at, value in enumerate(scales)}
            columns |= {f"{source}.{name}": amounts[name] for name in AMOUNTS}
        return columns

    def _summarise(self, block: Block, seen: Observations) -> tuple[dict[str, Floats], Columns]:
        """Each view, as [rows, values]; and the amounts."""
        values_and_one = np.column_stack([seen.values, np.ones(len(seen.row), np.float32)])

        events = Events(None, block.student[seen.row], seen.row, seen.known_after)
        overall = RunningSums(events.group, events.known_after)
        latest = overall.latest(block.student, block.rows)
        sums, count = np.hsplit(block.summing.sums(events, overall, values_and_one, self.keep, latest), [-1])
        attempts_since = block.step - block.step[np.append(seen.row, 0)[latest]]

        skills = block.labels["skill_id"].weights
        row, row_skill = row_label_pairs(skills)
        observation, observed_skill = _pairs_of_rows(skills, seen.row)
        students = block.student[np.append(row, seen.row[observation])]
        groups = number_pairs(students, np.append(row_skill, observed_skill))
        row_group, observed_group = np.split(groups, [len(row)])
        events = Events("skill_id", observed_group, seen.row[observation], seen.known_after[observation])
        by_skill = RunningSums(events.group, events.known_after)
        totals = block.summing.sums(
            events, by_skill, values_and_one[observation], self.keep_in_skill, by_skill.latest(row_group, row)
        )
        skill_sums, skill_count = np.hsplit(mean_over_labels(skills, totals), [-1])

        views = {
            "latest": np.vstack([seen.values, np.zeros((1, seen.values.shape[1]), np.float32)])[latest],
            "mean": sums / (count + 1),
            "mean_in_skill": skill_sums / (skill_count + 1),
        }
        amounts = {
            "amount": np.log1p(count[:, 0]),
            "amount_in_skill": np.log1p(skill_count[:, 0]),
            "freshness": (latest >= 0) / np.maximum(attempts_since, 1),
        }
        return views, amounts


def _pairs_of_rows(weights: sparse.csr_array, rows: Ints) -> tuple[Ints, Ints]:
    """`row_label_pairs(weights[rows])`, without building that matrix."""
    first, counts = weights.indptr[rows], weights.indptr[rows + 1] - weights.indptr[rows]
    return np.arange(len(rows)).repeat(counts), weights.indices[ranges(first, counts)]


def _scales(table: pa.Table, names: list[str]) -> dict[str, Scale]:
    return {name: scale for name in names if (scale := Scale.fit(numbers(table, name)))}


def _standardised(table: pa.Table, scales: dict[str, Scale]) -> Floats:
    return np.column_stack([scale.standardise(numbers(table, name)) for name, scale in scales.items()])


def _aux_values(block: Block, scales: dict[str, Scale]) -> Observations:
    values = _standardised(block.attempts, scales)
    row = np.flatnonzero(block.answered & ~np.isnan(values).all(axis=1))
    return Observations(row, row, np.nan_to_num(values[row]))


def _dialogues(block: Block, scales: dict[str, Scale]) -> Observations:
    """A dialogue informs the student's later rows that began at or after its end.

    Where the dialogue's end or its attempt's start is not given, it is taken to end before the next attempt.
    """
    scores = block.histories.scores
    if scores is None:
        scores = pa.table({"row": pa.array([], pa.int64())})
    row, stamp = scores["row"].to_numpy(), numbers(block.attempts, "timestamp")
    began = _ascending_starts(block, stamp)
    ended = began[row]
    ended.imag = np.where(np.isnan(stamp[row]), ended.imag, np.fmax(ended.imag, numbers(scores, "ended_at")))
    known_after = np.maximum(np.searchsorted(began, ended) - 1, row)
    order = np.lexsort((row, ended.imag))
    order = order[block.answered[row[order]]]
    return Observations(row[order], known_after[order], _standardised(scores, scales)[order])


def _ascending_starts(block: Block, stamp: Floats) -> np.ndarray:
    """Each row's (student, time) as a complex number, which sorts in that order.

    An attempt with no time starts with the one before it, and a question with none is asked after everything.
    A question asked during an attempt stands before it, and takes its start. No question moves another row.
    """
    began = latest_so_far(block.student, np.where(block.answered, stamp, np.nan))
    asked = np.maximum(began.imag, np.where(np.isnan(stamp), np.inf, stamp))
    began.imag = np.where(block.answered, began.imag, asked)
    return np.minimum.accumulate(began[::-1])[::-1]


FAMILY = Evidence
