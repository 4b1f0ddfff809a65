"""History features, the two backbones, fusion and the gate. Training and prediction share them."""

from raykt.models.batching import Batcher, attempt_windows, question_windows
from raykt.models.catalog import PARTS, Catalog, student_parts
from raykt.models.columns import memberships, pairs
from raykt.models.evidence import value_columns
from raykt.models.fitting import fit_catalog
from raykt.models.logistic import probability
from raykt.models.network import Network, Sizes
from raykt.models.practice import Practice
from raykt.models.rows import Rows, featurize, join_rows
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
    "join_rows",
    "memberships",
    "pairs",
    "probability",
    "question_windows",
    "score",
    "student_parts",
    "total_log_loss",
    "value_columns",
]
