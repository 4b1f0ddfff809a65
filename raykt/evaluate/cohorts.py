"""The ways in which attempts are divided into cohorts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.config.evaluate import EvaluateConfig
from raykt.schema import SKILL_SEPARATOR, Flags, Ints, codes, steps, student_index, student_starts

BINS = 10
BINNED = "volume", "progress"  # the two published cohortings
SHORT_SHARE = 0.25  # "short histories" are the lowest volume cohorts that reach this share of students
STEP_EDGES = np.outer(10 ** np.arange(10), [1, 2, 5]).ravel()
EVERY_ROW = slice(None)
NO_GROUP = "(none)"
WITHHELD = "(withheld)"


@dataclass(frozen=True)
class Cohorting:
    name: str
    labels: list[str]
    index: Ints  # each row's cohort
    students: Ints  # by cohort
    attempts: Ints
    place: Callable[[pa.Table], Ints]  # other students' rows into these cohorts, or -1
    withheld_groups: int = 0  # pooled as the last cohort

    @property
    def is_group(self) -> bool:
        return self.name.startswith("group_")

    @property
    def withheld(self) -> Flags:
        return (np.arange(len(self.labels)) == len(self.labels) - 1) & (self.withheld_groups > 0)


def skill_rows(attempts: pa.Table) -> tuple[Ints, Ints, list[str]]:
    """One entry for each skill of each attempt: (its row, its skill, the skills' names)."""
    code, combinations = codes(attempts["skill_id"])
    lists = pc.split_pattern(combinations, SKILL_SEPARATOR)
    skills = lists.flatten().dictionary_encode()
    by_row = pa.ListArray.from_arrays(lists.offsets, skills.indices).take(code)
    return (
        pc.list_parent_indices(by_row).to_numpy(),
        by_row.flatten().to_numpy(),
        skills.dictionary.to_pylist(),
    )


def count_students(index: Ints, student: Ints, cohorts: int) -> Ints:
    """The distinct students in each cohort."""
    changes = (np.diff(index, prepend=-1) != 0) | (np.diff(student, prepend=-1) != 0)
    pairs = np.sort(student[changes].astype(np.int64) * cohorts + index[changes])
    return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] % cohorts, minlength=cohorts)


def volume_cohorts(lengths: Ints) -> tuple[Ints, list[str]]:
    """Each student's decile by number of attempts, with tied deciles merged; and each cohort's range."""
    edges = _decile_edges(lengths)
    index = np.searchsorted(edges, lengths)
    return index, [_span(lengths[index == i].min(), edge) for i, edge in enumerate(edges)]


def cohortings(attempts: pa.Table, config: EvaluateConfig, only: Ints | slice = EVERY_ROW) -> list[Cohorting]:
    """Overall, volume, progress, step, and one for each group_* column.

    They hold the rows of `only`, each placed by its student's whole history.
    """
    student = student_index(attempts)
    lengths = np.bincount(student)
    volume_edges = _decile_edges(lengths)
    step_edges = STEP_EDGES[: np.searchsorted(STEP_EDGES, lengths.max(initial=1)) + 1]
    rules: dict[str, tuple[list[str], Callable[[pa.Table], Ints]]] = {
        "overall": (["all"], lambda rows: np.zeros(len(rows), np.int64)),
        "volume": (
            volume_cohorts(lengths)[1],
            lambda rows: np.searchsorted(volume_edges[:-1], _totals(rows)),
        ),
        "progress": (
            [f"{100 * i // BINS}–{100 * (i + 1) // BINS}%" for i in range(BINS)],
            lambda rows: (BINS * steps(rows) - 1) // _totals(rows),
        ),
        "step": (
            [_span(low + 1, high) for low, high in zip([0, *step_edges], step_edges, strict=False)],
            lambda rows: np.searchsorted(step_edges[:-1], steps(rows)),
        ),
    }
    groups = sorted(name for name in attempts.column_names if name.startswith("group_"))
    grouped = attempts if isinstance(only, slice) else attempts.take(only)
    return [_by_rule(name, *rule, attempts, student, only) for name, rule in rules.items()] + [
        _by_group(name, grouped, student[only], config.min_group_students) for name in groups
    ]


def item_novelty(new_item: Flags, student: Ints) -> Cohorting:
    """Attempts on items that the model had met, and on new ones."""
    flags = pa.table({"new": new_item})
    return _by_rule("item", ["known", "new"], lambda rows: rows["new"].to_numpy().astype(int), flags, student)


def short_and_rest(attempts: pa.Table) -> Cohorting:
    """Students with short histories, then all others. One cohort where all histories are equally long."""
    student = student_index(attempts)
    lengths = np.bincount(student)
    edges = _decile_edges(lengths)
    cut = edges[edges >= np.quantile(lengths, SHORT_SHARE, method="inverted_cdf")][0]
    if cut == edges[-1] and len(edges) > 1:
        cut = edges[-2]
    labels = [_span(lengths.min(), cut), _span(lengths[lengths > cut].min(initial=edges[-1]), edges[-1])]
    return _by_rule("history", labels, lambda rows: (_totals(rows) > cut).astype(np.int64), attempts, student)


def cohort_sizes(attempts: pa.Table, config: EvaluateConfig | None = None) -> dict[str, list[dict[str, Any]]]:
    return {
        each.name: [
            {"cohort": label, "students": int(students), "attempts": int(rows)}
            for label, students, rows in zip(each.labels, each.students, each.attempts, strict=True)
        ]
        for each in cohortings(attempts, config or EvaluateConfig())[1:]
    }


def _by_rule(
    name: str,
    labels: list[str],
    rule: Callable[[pa.Table], Ints],
    attempts: pa.Table,
    student: Ints,
    only: Ints | slice = EVERY_ROW,
) -> Cohorting:
    """The cohorts that `rule` fills."""
    index, student = rule(attempts)[only], student[only]
    rows = np.bincount(index, minlength=len(labels))
    kept = np.flatnonzero(rows)
    renumber = np.where(rows > 0, np.cumsum(rows > 0) - 1, -1)
    students = count_students(index, student, len(labels))
    return Cohorting(
        name,
        [labels[i] for i in kept],
        renumber[index],
        students[kept],
        rows[kept],
        lambda others: renumber[rule(others)],
    )


def _by_group(name: str, attempts: pa.Table, student: Ints, min_students: int) -> Cohorting:
    def values(rows: pa.Table) -> tuple[Ints, list[str]]:
        code, dictionary = codes(rows[name])
        return np.where(code < 0, len(dictionary), code), [*dictionary.to_pylist(), NO_GROUP]

    code, names = values(attempts)
    sizes = count_students(code, student, len(names))
    labels = sorted({names[i] for i in np.flatnonzero(sizes >= min_students)})
    position = {label: i for i, label in enumerate(labels)}

    def place(rows: pa.Table) -> Ints:
        code, names = values(rows)
        return np.array([position.get(each, -1) for each in names])[code]

    index = place(attempts)
    small = len(np.unique(code[index < 0]))
    index = np.where(index < 0, len(labels), index)
    labels += [WITHHELD] * bool(small)
    students = count_students(index, student, len(labels))
    return Cohorting(name, labels, index, students, np.bincount(index), place, small)


def _decile_edges(lengths: Ints) -> Ints:
    """The longest history of each cohort."""
    ranks = -(-len(lengths) * np.arange(1, BINS + 1) // BINS) - 1
    return np.unique(np.sort(lengths)[ranks]) if len(lengths) else lengths


def _totals(attempts: pa.Table) -> Ints:
    lengths = np.diff(student_starts(attempts))
    return np.repeat(lengths, lengths)


def _span(low: int, high: int) -> str:
    return f"{low}" if low == high else f"{low}–{high}"
