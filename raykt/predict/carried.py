"""What a new term takes over from the one before it."""

import numpy as np

from raykt.errors import DamagedError
from raykt.extract import Judge
from raykt.features import Histories, as_carried
from raykt.schema import is_carried
from raykt.store import PreviousTerm, read_history, read_model_index


def carried_history(previous: PreviousTerm) -> Histories:
    """That term's own attempts. Those of still earlier terms are left behind, unless it had no others."""
    kept = read_history(previous.folder)
    if kept is None:
        raise DamagedError(f"--after {previous.term.name}: {previous.folder}/history is missing. Restore it.")
    history = Histories(*kept)
    own_rows = np.flatnonzero(~is_carried(history.attempts))
    return as_carried(history.take(own_rows) if len(own_rows) else history)


def carried_for_training(previous: PreviousTerm, judge: Judge | None) -> Histories:
    """Its dialogue scores come along only where this term has the same judge: a model is never fed a mix."""
    history, earlier_judge = carried_history(previous), read_model_index(previous.folder / "models")["judge"]
    is_same = judge is not None and earlier_judge is not None and Judge.model_validate(earlier_judge) == judge
    return history if is_same else Histories(history.attempts)
