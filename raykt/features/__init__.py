"""From attempts and dialogue scores to a model's named inputs. Training and prediction share this."""

from raykt.features.clock import start_known
from raykt.features.columns import labels_by_row, memberships, numbers, positions, row_label_pairs
from raykt.features.cross_fitting import INNER_FOLDS
from raykt.features.families import FAMILIES
from raykt.features.featurizer import FeatureNames, Featurizer
from raykt.features.histories import Histories, with_rows
from raykt.features.item_news import with_item_news
from raykt.features.label_index import LabelIndex
from raykt.features.logistic import fit_logistic, probability
from raykt.features.model_inputs import ModelInputs, join_inputs
from raykt.features.resuming import Recording, Resuming, Summing
from raykt.features.running_sums import RunningSums, number_pairs, ranges
from raykt.features.saving import from_saved, to_saved
from raykt.features.terms import as_carried, join_terms

__all__ = [
    "FAMILIES",
    "INNER_FOLDS",
    "FeatureNames",
    "Featurizer",
    "Histories",
    "LabelIndex",
    "ModelInputs",
    "Recording",
    "Resuming",
    "RunningSums",
    "Summing",
    "as_carried",
    "fit_logistic",
    "from_saved",
    "join_inputs",
    "join_terms",
    "labels_by_row",
    "memberships",
    "number_pairs",
    "numbers",
    "positions",
    "probability",
    "ranges",
    "row_label_pairs",
    "start_known",
    "to_saved",
    "with_item_news",
    "with_rows",
]
