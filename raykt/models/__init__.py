"""History features, the two backbones, fusion and the gate. Training and prediction share them."""

from raykt.models.batching import Batcher, attempt_windows, question_windows
from raykt.models.catalog import PARTS, Catalog, fit_catalog, parts
from raykt.models.columns import memberships, pairs
from raykt.models.evidence import value_columns
from raykt.models.logistic import probability
from raykt.models.network import Network, Sizes
from raykt.models.rows import Practice, Rows, featurize
from raykt.models.scoring import score, total_log_loss

__all__ = [
    "PARTS",
    "Batcher",
    "Catalog",
    "Network",
    "Practice",
    "Rows",
    "Sizes",
    "attempt_windows",
    "featurize",
    "fit_catalog",
    "memberships",
    "pairs",
    "parts",
    "probability",
    "question_windows",
    "score",
    "total_log_loss",
    "value_columns",
]
