"""The networks: two backbones, and the gate that fuses evidence with behaviour."""

from raykt.models.adaptation import adapt_to_this_term
from raykt.models.batch import log_loss
from raykt.models.batching import Batcher, attempt_windows, question_windows
from raykt.models.network import Network
from raykt.models.scoring import Predictions, score, total_log_loss

__all__ = [
    "Batcher",
    "Network",
    "Predictions",
    "adapt_to_this_term",
    "attempt_windows",
    "log_loss",
    "question_windows",
    "score",
    "total_log_loss",
]
