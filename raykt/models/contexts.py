"""What other students' answers say of the way to an attempt: learning curves, and what came just before."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from raykt.models.columns import positions
from raykt.models.rasch import Fit
from raykt.models.timeline import pair_key
from raykt.models.trail import RECENT, STATES, Trail
from raykt.schema import Floats, Ints

MOST_TRIES = 10
ROUTE = 8  # attempts
LEAST_ROWS = 10  # a rarer context gets no effect
PAIR_DECAY = 0.93  # for each attempt between the two


@dataclass(frozen=True)
class Context:
    name: str
    ridge: float
    rows: Ints
    keys: Ints  # [rows, count]
    values: Floats | float = 1.0  # what each key's effect is multiplied by

    def design(self, known: Ints, rows: int) -> sparse.csr_array:
        """[rows, known keys + 1]. The last column takes the other keys. A key met twice counts twice."""
        place = positions(pa.array(self.keys.ravel()), pa.array(known))
        values = np.broadcast_to(np.float32(self.values), self.keys.shape).ravel()
        starts = np.append(0, np.cumsum(np.bincount(self.rows, minlength=rows))) * self.keys.shape[1]
        return sparse.csr_array((values, place, starts), (rows, len(known) + 1))


def _contexts(trail: Trail) -> Iterator[Context]:
    """Coarsest first; docs/method.md has them in a table. In keys, 0 stands for no label."""
    every, common = np.arange(len(trail.skill)), np.flatnonzero(trail.common)
    skill, item = trail.skill + 1, (trail.item + 1) * trail.common
    stage = (np.minimum(trail.tries, MOST_TRIES) * STATES + trail.state)[:, None]
    last_answer = trail.recent(1 + trail.past.correct.astype(int), every, 0, 1)
    skills = trail.recent(skill, every, 0, ROUTE)
    yield Context("stage", 10, every, _pair(stage[:, 0], last_answer))
    yield Context("curve", 15, every, _pair(skill, stage))
    yield Context("arrival", 10, every, _pair(skill, skills[:, :1] * STATES + last_answer))
    yield Context("route", 10, every, _pair(skill, skills), 0.3)
    last_in_skill = (trail.last_item * STATES + trail.state)[common, None]
    yield Context("transfer", 6, common, _pair(item[common], last_in_skill))
    residuals = trail.recent(trail.residual * trail.common, common, 0)
    residuals *= PAIR_DECAY ** np.arange(RECENT)
    yield Context("pair", 3, common, _pair(item[common], trail.recent(item, common, 0)), residuals)


def _pair(first: Ints, second: Ints) -> Ints:
    return pair_key(first[:, None], second)


def fit_contexts(trail: Trail, fit: Fit) -> dict[str, np.ndarray]:
    """Each context's effects on what the coarser ones leave, by one Newton step."""
    arrays: dict[str, np.ndarray] = {}
    for context in _contexts(trail):
        keys, counts = (each.to_numpy() for each in pc.value_counts(context.keys.ravel()).flatten())
        known = np.sort(keys[counts >= LEAST_ROWS])
        design = context.design(known, len(trail.skill))
        gradient, curvature = fit.slopes(design, design * design)
        gradient[-1] = 0
        effect = fit.add(design, gradient / (curvature + context.ridge))
        arrays |= {f"{context.name}.keys": known, f"{context.name}.effect": effect}
    return arrays


def context_features(trail: Trail, arrays: dict[str, np.ndarray], part: Ints) -> Floats:
    rows, columns = np.arange(len(part)), []
    for context in _contexts(trail):
        design = context.design(arrays[f"{context.name}.keys"], len(rows))
        columns.append((design @ arrays[f"{context.name}.effect"])[rows, part])
    return np.column_stack(columns)
