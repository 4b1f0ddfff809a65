"""Ridge logistic regression, for the few small fits around the networks."""

import numpy as np
from scipy.special import expit

from raykt.schema import Floats, Ints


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
