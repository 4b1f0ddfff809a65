"""A Rasch model: an answer's logit is a sum of effects, of its skill, difficulty band, item and student."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.special import expit

from raykt.schema import Flags, Floats

RIDGES = {"skill_id": 1.0, "difficulty_band": 1.0, "item_id": 2.0, "student_id": 1.5}  # coarsest first
ROUNDS = 4
LONGEST_STEP = 2
NEIGHBOUR_CORRELATION = 0.94  # of the shared difficulty, from one item id to the next
LEAST_OWN_VARIANCE = 0.2


@dataclass(frozen=True)
class Likelihood:
    """The training answers under each fit. `logit` improves in place as effects are added."""

    correct: Floats  # [rows]
    included: Flags  # [rows, fits]
    logit: Floats  # [rows, fits]

    def slopes(self, design: sparse.csr_array, squared: sparse.csr_array) -> tuple[Floats, Floats]:
        """The log likelihood's gradient and curvature: [the design's columns, fits]."""
        p = expit(self.logit)
        gradient = design.T @ ((self.correct[:, None] - p) * self.included)
        curvature = squared.T @ (p * (1 - p) * self.included)
        return gradient, curvature

    def add(self, design: sparse.csr_array, step: Floats) -> Floats:
        """Returns the step as it was taken."""
        step = np.clip(step, -LONGEST_STEP, LONGEST_STEP).astype(np.float32)
        self.logit[:] += design @ step
        return step


@dataclass(frozen=True)
class Rasch:
    base_logit: np.float32
    effects: dict[str, Floats]  # by level: [labels, fits]
    item_information: Floats  # [items, fits]: the curvature that each item's answers give
    likelihood: Likelihood


def fit_rasch(correct: Floats, included: Flags, designs: dict[str, sparse.csr_array]) -> Rasch:
    """The items stand in the order of their ids.

    Allowing for ability keeps an item from looking hard because weak students get it.
    """
    rights = correct.sum()
    base_logit = np.float32(np.log((rights + 1) / (len(correct) - rights + 1)))
    likelihood = Likelihood(correct, included, np.full(included.shape, base_logit))
    fits = included.shape[1]
    effects = {level: np.zeros((design.shape[1], fits), np.float32) for level, design in designs.items()}
    item_information = np.zeros_like(effects["item_id"])
    for _ in range(ROUNDS):
        for level, ridge in RIDGES.items():
            design, effect = designs[level], effects[level]
            if not design.nnz:
                continue
            gradient, curvature = likelihood.slopes(design, design)
            pull = gradient + curvature * effect  # the gradient, were this level's effects zero
            if level == "item_id":
                item_information, best = curvature, _with_neighbours(pull, curvature, ridge)
            else:
                best = pull / (curvature + ridge)
            effect += likelihood.add(design, best - effect)
    return Rasch(base_logit, effects, item_information, likelihood)


def _with_neighbours(pull: Floats, curvature: Floats, ridge: float) -> Floats:
    """Items made together tend to have neighbouring ids, and to be about as hard.

    So an effect is a drift along the ids plus a share of the item's own. The drift is as large as
    neighbours are seen to agree: with arbitrary ids it is about nothing.
    """
    precision = curvature[:, -1] + ridge
    effect_alone, reliability = pull[:, -1] / precision, curvature[:, -1] / precision
    drift_variance = (effect_alone[1:] @ effect_alone[:-1]) / (reliability[1:] @ reliability[:-1] + 1)
    if drift_variance < 1e-3:
        return pull / (curvature + ridge)
    own_ridge = 1 / max(1 / ridge - drift_variance, LEAST_OWN_VARIANCE)
    to_drift = own_ridge / (curvature + own_ridge)  # what an item's answers say of the drift
    rho = NEIGHBOUR_CORRELATION
    banded_prior = np.outer([-rho, 1 + rho**2], np.ones(len(pull))) / (drift_variance * (1 - rho**2))
    drifts = [
        solveh_banded(banded_prior + np.outer([0, 1], fit_curvature), fit_pull)
        for fit_pull, fit_curvature in zip((pull * to_drift).T, (curvature * to_drift).T, strict=True)
    ]
    return (pull + own_ridge * np.column_stack(drifts)) / (curvature + own_ridge)
