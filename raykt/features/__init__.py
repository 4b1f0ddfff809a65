"""From attempts and dialogue scores to a model's named inputs. Training and prediction share this."""

from raykt.features.columns import memberships, row_label_pairs
from raykt.features.cross_fitting import INNER_FOLDS
from raykt.features.families import FAMILIES
from raykt.features.featurizer import FeatureNames, Featurizer
from raykt.features.histories import Histories, with_rows
from raykt.features.logistic import fit_logistic, probability
from raykt.features.model_inputs import ModelInputs, join_inputs
from raykt.features.running_sums import ranges
from raykt.features.saving import from_saved, to_saved

__all__ = [
    "FAMILIES",
    "INNER_FOLDS",
    "FeatureNames",
    "Featurizer",
    "Histories",
    "ModelInputs",
    "fit_logistic",
    "from_saved",
    "join_inputs",
    "memberships",
    "probability",
    "ranges",
    "row_label_pairs",
    "to_saved",
    "with_rows",
]
