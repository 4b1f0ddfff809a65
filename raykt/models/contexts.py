"""What other students' answers say of the way to an attempt: learning curves, and what came just before."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from raykt.models.columns import positions
from raykt.models.rasch import Fit
from raykt.models.trail import RECENT, STATES, Trail
from raykt.schema import Floats, Ints

MOST_TRIES = 10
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
        """[rows, known keys + 1]. The last column takes the other keys."""
        place = positions(pa.array(self.keys.ravel()), pa.array(known))
        values = np.broadcast_to(np.float32(self.values), self.keys.shape).ravel()
        starts = np.append(0, np.cumsum(np.bincount(self.rows, minlength=rows))) * self.keys.shape[1]
        return sparse.csr_array((values, place, starts), (rows, len(known) + 1))


def _contexts(trail: Trail) -> Iterator[Context]:
    """Coarsest first."""
    rows = np.arange(len(trail.skill))
    skill, stage = (
        _column(trail.skill + 1),
        _column(np.minimum(trail.tries, MOST_TRIES) * STATES + trail.state),
    )
    last = trail.recent(1 + trail.past.correct.astype(int), rows, 0, 1)
    last_skill = trail.recent(trail.skill + 1, rows, 0, 1)
    yield Context("stage", 10, rows, _pair(stage, last))
    yield Context("curve", 15, rows, _pair(skill, stage))
    yield Context("arrival", 10, rows, _pair(skill, last_skill * STATES + last))
    rows = np.flatnonzero(trail.common)
    residual = trail.recent(trail.residual * trail.common, rows, 0) * PAIR_DECAY ** np.arange(
        RECENT, dtype=np.float32
    )
    item = (trail.item + 1) * trail.common
    yield Context("pair", 3, rows, _pair(_column(item[rows]), trail.recent(item, rows, 0)), residual)


def _column(values: Ints) -> Ints:
    return values[:, None]


def _pair(first: Ints, second: Ints) -> Ints:
    return (first.astype(np.int64) << 32) + second


def fit_contexts(trail: Trail, fit: Fit) -> dict[str, np.ndarray]:
    """Each context's effects on what the coarser ones leave, by one Newton step."""
    arrays: dict[str, np.ndarray] = {}
    for context in _contexts(trail):
        keys, counts = (each.to_numpy() for each in pc.value_counts(context.keys.ravel()).flatten())
        known = np.sort(keys[counts >= LEAST_ROWS])
        design = context.design(known, len(trail.skill))
        squares = sparse.csr_array((design.data**2, design.indices, design.indptr), design.shape)
        gradient, curvature = fit.slopes(design, squares)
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
