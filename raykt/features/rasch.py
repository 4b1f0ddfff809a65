"""A Rasch model: an answer's logit is a sum of effects, of its skill, difficulty band, item and student."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.special import expit

from raykt.schema import Flags, Floats

# How widely each level's effects vary, in squared logits. A term learns its own for skills and items.
USUAL_VARIANCE = {"skill_id": 0.3, "difficulty_band": 1.0, "item_id": 0.7, "student_id": 2 / 3}
VARIANCES_TRIED = np.geomspace(0.01, 5, 40)
LOG_VARIANCE_SD = 0.8  # of the prior around the usual one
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

    def slopes(self) -> tuple[Floats, Floats]:
        """The log likelihood's gradient and curvature in each row's logit: [rows, fits]."""
        p = expit(self.logit)
        return (self.correct[:, None] - p) * self.included, p * (1 - p) * self.included

    def add(self, design: sparse.csr_array, step: Floats) -> Floats:
        """Returns the step as it was taken."""
        step = np.clip(step, -LONGEST_STEP, LONGEST_STEP).astype(np.float32)
        self.logit[:] += design @ step
        return step


@dataclass(frozen=True)
class Rasch:
    base_logit: np.float32
    effects: dict[str, Floats]  # by level: [labels, fits]
    item_drift: Floats  # [items, fits]: the share of each item's effect that its neighbours have too
    item_information: Floats  # [items, fits]: the curvature that each item's answers give
    item_variance: float
    likelihood: Likelihood


def fit_rasch(
    correct: Floats, included: Flags, designs: dict[str, sparse.csr_array], current: Flags
) -> Rasch:
    """`designs` are [rows, labels], by level. The items stand in the order of their ids.

    Allowing for ability keeps an item from looking hard because weak students get it. How widely the
    effects vary is judged by the labels of the `current` rows, as an earlier term's may be unlike them.
    """
    rights = correct.sum()
    base_logit = np.float32(np.log((rights + 1) / (len(correct) - rights + 1)))
    likelihood = Likelihood(correct, included, np.full(included.shape, base_logit))
    fits = included.shape[1]
    effects = {level: np.zeros((design.shape[1], fits), np.float32) for level, design in designs.items()}
    items, students = designs["item_id"], designs["student_id"]
    in_use = {level: designs[level].T @ current.astype(np.float32) > 0 for level in ("skill_id", "item_id")}

    def move(level: str, best: Floats) -> Floats:
        step = likelihood.add(designs[level], best - effects[level])
        effects[level] += step
        return step

    for _ in range(ROUNDS):
        gradient, curvature = likelihood.slopes()
        # A "pull" is the gradient that there would be if the effects in question were zero.
        pull = gradient + curvature * (items @ effects["item_id"])
        item_information = items.T @ curvature
        item_variance = _likeliest_variance(items.T @ pull, item_information, in_use["item_id"], "item_id")
        # However often one item is answered, it is one item's worth of evidence about its skill.
        item_share = item_information / (item_information + 1 / item_variance)
        weight = 1 - items @ item_share
        for level in "skill_id", "difficulty_band":
            design = designs[level]
            if not design.nnz:
                continue
            information = design.T @ (curvature * weight)
            level_pull = design.T @ (pull * weight) + information * effects[level]
            variance = USUAL_VARIANCE[level]
            if level == "skill_id":
                variance = _likeliest_variance(level_pull, information, in_use[level], level)
            pull -= curvature * (design @ move(level, level_pull / (information + 1 / variance)))
        item_effect, item_drift = _with_neighbours(items.T @ pull, item_information, item_variance)
        move("item_id", item_effect)

        gradient, curvature = likelihood.slopes()
        information = students.T @ curvature
        student_pull = students.T @ gradient + information * effects["student_id"]
        move("student_id", student_pull / (information + 1 / USUAL_VARIANCE["student_id"]))
    return Rasch(base_logit, effects, item_drift, item_information, item_variance, likelihood)


def _likeliest_variance(pull: Floats, information: Floats, counted: Flags, level: str) -> float:
    """Of a level's effects, by empirical Bayes on the last fit."""
    pull, information = pull[counted, -1], information[counted, -1]

    def log_posterior(variance: float) -> float:
        fit = pull**2 / (information + 1 / variance) - np.log1p(information * variance)
        return (
            fit.sum(dtype=np.float64) / 2
            - (np.log(variance / USUAL_VARIANCE[level]) / LOG_VARIANCE_SD) ** 2 / 2
        )

    return max(VARIANCES_TRIED.tolist(), key=log_posterior)


def _with_neighbours(pull: Floats, information: Floats, variance: float) -> tuple[Floats, Floats]:
    """Items made together tend to have neighbouring ids, and to be about as hard.

    So an effect is a drift along the ids plus a share of the item's own. Returns the effects and the drift.
    The drift is as large as neighbours are seen to agree: with arbitrary ids it is about nothing.
    """
    precision = information + 1 / variance
    effect_alone, reliability = pull[:, -1] / precision[:, -1], information[:, -1] / precision[:, -1]
    drift_variance = (effect_alone[1:] @ effect_alone[:-1]) / (reliability[1:] @ reliability[:-1] + 1)
    if drift_variance < 1e-3:
        return pull / precision, np.zeros_like(pull)
    own_ridge = 1 / max(variance - drift_variance, LEAST_OWN_VARIANCE)
    to_drift = own_ridge / (information + own_ridge)  # what an item's answers say of the drift
    rho = NEIGHBOUR_CORRELATION
    banded_prior = np.outer([-rho, 1 + rho**2], np.ones(len(pull))) / (drift_variance * (1 - rho**2))
    drift = np.column_stack(
        [
            solveh_banded(banded_prior + np.outer([0, 1], fit_information), fit_pull)
            for fit_pull, fit_information in zip((pull * to_drift).T, (information * to_drift).T, strict=True)
        ]
    )
    return (pull + own_ridge * drift) / (information + own_ridge), drift.astype(np.float32)
