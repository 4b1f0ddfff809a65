"""Saving a run's models, and answering from them."""

from raykt.predict.answer import (
    ALWAYS_TRAINED,
    block_probabilities,
    fold_probabilities,
    held_out_by,
    inputs_of,
    probabilities,
    unseen,
)
from raykt.predict.carried import carried_for_training, carried_history
from raykt.predict.extend import extend, later_probabilities
from raykt.predict.forecast import forecast
from raykt.predict.saved import SavedModel, load_model, save_models, served_in_memory, with_short_gaps_hidden
from raykt.predict.service import Served, join_given, open_model, predict

__all__ = [
    "ALWAYS_TRAINED",
    "SavedModel",
    "Served",
    "block_probabilities",
    "carried_for_training",
    "carried_history",
    "extend",
    "fold_probabilities",
    "forecast",
    "held_out_by",
    "inputs_of",
    "join_given",
    "later_probabilities",
    "load_model",
    "open_model",
    "predict",
    "probabilities",
    "save_models",
    "served_in_memory",
    "unseen",
    "with_short_gaps_hidden",
]
