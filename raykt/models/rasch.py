"""A Rasch model of the unscored students: one for each part left out, and one for all."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.special import expit

from raykt.schema import Flags, Floats

RIDGES = {"skill_id": 1.0, "difficulty_band": 1.0, "item_id": 2.0, "student_id": 1.5}  # coarsest first
ROUNDS = 4
NEIGHBOUR_CORRELATION = 0.94  # of the shared difficulty, from one item id to the next
LEAST_OWN_VARIANCE = 0.2


@dataclass(frozen=True)
class Fit:
    """Columns are the models. `logit` improves in place as effects are added."""

    correct: Floats  # [rows]
    included: Flags  # [rows, models]
    logit: Floats  # [rows, models]

    def slopes(self, design: sparse.csr_array, curving: sparse.csr_array) -> tuple[Floats, Floats]:
        """The log likelihood's gradient and curvature, in each of the design's columns."""
        p = expit(self.logit)
        gradient = design.T @ ((self.correct[:, None] - p) * self.included)
        return gradient, curving.T @ (p * (1 - p) * self.included)

    def add(self, design: sparse.csr_array, step: Floats) -> Floats:
        step = np.clip(step, -2, 2).astype(np.float32)
        self.logit[:] += design @ step
        return step


def fit_effects(fit: Fit, designs: dict[str, sparse.csr_array]) -> tuple[dict[str, Floats], Floats]:
    """Each level's effects, and how much is known of each item. The items stand in the order of their ids.

    Allowing for ability keeps an item from looking hard because weak students get it.
    """
    effects = {
        level: np.zeros((design.shape[1], fit.logit.shape[1]), np.float32)
        for level, design in designs.items()
    }
    known = np.zeros_like(effects["item_id"])
    for _ in range(ROUNDS):
        for level, ridge in RIDGES.items():
            design, effect = designs[level], effects[level]
            if not design.nnz:
                continue
            gradient, curvature = fit.slopes(design, design)
            pull = gradient + curvature * effect
            if level == "item_id":
                known, best = curvature, _with_neighbours(pull, curvature, ridge)
            else:
                best = pull / (curvature + ridge)
            effect += fit.add(design, best - effect)
    return effects, known


def _with_neighbours(pull: Floats, curvature: Floats, ridge: float) -> Floats:
    """Items made together tend to have neighbouring ids, and to be about as hard.

    So an effect is a part that drifts along the ids plus a part of its own. The first is as large as
    neighbours are seen to agree: with arbitrary ids it is about nothing.
    """
    alone, weight = (each[:, -1] / (curvature[:, -1] + ridge) for each in (pull, curvature))
    shared = (alone[1:] @ alone[:-1]) / (weight[1:] @ weight[:-1] + 1)
    if shared < 1e-3:
        return pull / (curvature + ridge)
    ridge = 1 / max(1 / ridge - shared, LEAST_OWN_VARIANCE)
    through = ridge / (curvature + ridge)  # what an item's answers say of the drift, given its own part
    rho = NEIGHBOUR_CORRELATION
    prior = np.outer([-rho, 1 + rho**2], np.ones(len(pull))) / (shared * (1 - rho**2))  # banded precision
    drift = np.column_stack(
        [
            solveh_banded(prior + np.outer([0, 1], known), pulled)
            for pulled, known in zip((pull * through).T, (curvature * through).T, strict=True)
        ]
    )
    return (pull + ridge * drift) / (curvature + ridge)
