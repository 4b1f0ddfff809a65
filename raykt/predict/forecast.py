"""A model's predictions for the attempts that came after its data ended, ready to be scored."""

from itertools import starmap

import numpy as np
import pyarrow.compute as pc

from raykt.evaluate import Forecast
from raykt.features import Histories
from raykt.predict.answer import unseen
from raykt.predict.extend import extend, later_probabilities
from raykt.predict.saved import SavedModel
from raykt.schema import TaskMap


def forecast(model: SavedModel, kept: Histories, term: Histories, map_tasks: TaskMap = starmap) -> Forecast:
    """`kept` is what the model learned from. The answers are those that `predict` gives for `term`."""
    extended = extend(model, kept, term)
    rows = np.flatnonzero(extended.is_later[extended.given_rows])
    return Forecast(
        term.attempts,
        rows,
        later_probabilities(model, extended, map_tasks),
        unseen(model, term.attempts.take(rows), "item_id"),
        np.full(len(rows), pc.mean(kept.attempts["correct"]).as_py() or 0.5),
    )
