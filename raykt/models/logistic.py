"""Ridge logistic regression, for the few small fits around the networks."""

import numpy as np
from scipy.special import expit

from raykt.schema import Floats, Ints

BEHAVIOUR_RIDGE = 50.0
EVIDENCE_RIDGE = 300.0  # the scores say much the same thing, so each gets a small weight
INTERCEPT_RIDGE = 1.0
RELEVANCE, LEAST_VARIANCE = 0.3, 3e-4


def probability(logit: Floats) -> Floats:
    """What users see: never exactly 0 or 1."""
    return expit(np.clip(logit, -12, 12))


def fit_logistic(x: Floats, y: Floats | Ints, ridge: float | Floats, offset: float | Floats = 0.0) -> Floats:
    """Weights w for the logit `offset + x @ w`, by damped Newton steps. `ridge` may differ by column."""
    weights = np.zeros(x.shape[1], np.float32)
    penalty = np.broadcast_to(ridge, weights.shape)
    for _ in range(5):
        p = expit(offset + x @ weights)
        # The floor on the curvature keeps a step short where the classes separate.
        curvature = (x.T * np.maximum(p * (1 - p), 0.02)) @ x + np.diag(penalty)
        weights += np.linalg.solve(curvature, x.T @ (y - p) - penalty * weights).astype(np.float32)
    return weights


def relevance_ridge(x: Floats, y: Floats | Ints, behavioural: int) -> Floats:
    """A ridge for each column of x: `behavioural` features, then any evidence, then the intercept.

    In a small term most behavioural features are noise, so each weight's prior follows its size in a fit.
    """
    counts = behavioural, x.shape[1] - behavioural - 1, 1
    ridge = np.repeat([BEHAVIOUR_RIDGE, EVIDENCE_RIDGE, INTERCEPT_RIDGE], counts)
    for _ in range(2):
        weights = fit_logistic(x, y, ridge)[:behavioural]
        ridge[:behavioural] = 1 / (RELEVANCE * weights**2 + LEAST_VARIANCE)
    return ridge
