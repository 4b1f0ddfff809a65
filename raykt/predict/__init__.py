"""Saving a run's models, and answering from them."""

from raykt.predict.answer import held_out_by, probabilities
from raykt.predict.mastery import mastery
from raykt.predict.saved import SavedModel, load_model, save_models
from raykt.predict.service import Served, open_model, predict

__all__ = [
    "SavedModel",
    "Served",
    "held_out_by",
    "load_model",
    "mastery",
    "open_model",
    "predict",
    "probabilities",
    "save_models",
]
