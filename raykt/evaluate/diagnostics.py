"""Averages that explain a model: its reliability, and where its gate leans."""

from dataclasses import dataclass

import numpy as np

from raykt.evaluate.cohorts import count_students, skill_rows
from raykt.evaluate.jackknife import MIN_STUDENTS, Cells, Estimate
from raykt.evaluate.metrics import CALIBRATION_BINS, calibration_bin, mean
from raykt.schema import Flags, Floats, Ints, Scored, student_index


@dataclass(frozen=True)
class Reliability:
    predicted: Floats  # by bin
    observed: Estimate


@dataclass(frozen=True)
class GateSlices:
    labels: list[str]
    attempts: Floats
    alpha: dict[str, Estimate]  # by model


def reliability(correct: Flags, p: Floats, unit: Ints) -> Reliability:
    cells = Cells(calibration_bin(p), CALIBRATION_BINS, unit)
    few = cells.total(cells.rows > 0) < MIN_STUDENTS
    return Reliability(mean(cells, p).estimate.value, mean(cells, correct).estimate.without(few))


def gate_slices(test: Scored, unit: Ints, min_students: int) -> dict[str, GateSlices]:
    """The mean α by skill, and with and without earlier evidence."""
    if not test.alpha:
        return {}
    student = student_index(test.attempts)

    def average(rows: Ints, index: Ints, labels: list[str]) -> GateSlices:
        cells = Cells(index, len(labels), unit[rows])
        few = count_students(index, student[rows], len(labels)) < min_students
        alpha = {model: mean(cells, each[rows]).estimate.without(few) for model, each in test.alpha.items()}
        return GateSlices(labels, cells.total(cells.rows), alpha)

    slices = {"skill": average(*skill_rows(test.attempts))}
    if test.evidence_before is not None:
        slices["evidence"] = average(
            np.arange(len(unit)), test.evidence_before.astype(int), ["without", "with"]
        )
    return slices
