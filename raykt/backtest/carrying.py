"""Whether a term is better off learning from the one before it too."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.backtest.rehearsal import OnCluster, rehearse, without_search
from raykt.backtest.windows import LEAST_TRAINING_ATTEMPTS
from raykt.config import Config
from raykt.console import say
from raykt.features import Histories, join_terms
from raykt.schema import Flags, answer_times, steps, student_index, student_starts
from raykt.train import is_clear_gain, row_losses

LATER_SHARE = 0.3  # of the term's attempts, on which the two are tried
RELATED_SHARE = 0.5  # of them, by a returning student or on a known item
UNRELATED_ERRORS = 2.5  # standard errors: an unrelated term has little to give, and can do much harm


def histories_to_learn_from(
    term: Histories, carried: Histories | None, config: Config, on_cluster: OnCluster | None
) -> Histories:
    """Both terms, or this one alone: an unlike term can drown out a young one.

    A model is trained each way on the term's first attempts, and tried on the rest. Short of a clear
    difference, the earlier term is kept where the two share students or items.
    """
    if carried is None:
        return term
    keep, is_later = _are_related(term.attempts, carried.attempts), _latest_rows(term.attempts)
    if is_later.any() and (~is_later).sum() >= LEAST_TRAINING_ATTEMPTS:
        earlier = term.take(np.flatnonzero(~is_later))
        names = [f"{config.train.backbones[0]}/baseline"]
        alone, together = (
            rehearse(learned, term, names, without_search(config), on_cluster)[1]
            for learned in (earlier, join_terms(carried, earlier))
        )
        correct, student = (
            term.attempts["correct"].to_numpy()[alone.rows],
            student_index(term.attempts)[alone.rows],
        )
        gain = row_losses(alone.p, correct) - row_losses(together.p, correct)
        keep = not is_clear_gain(-gain, student) if keep else is_clear_gain(gain, student, UNRELATED_ERRORS)
    if not keep:
        say("The term before does not help to predict this one, so the models learn from this one alone.")
    return join_terms(carried, term) if keep else term


def _are_related(term: pa.Table, carried: pa.Table) -> bool:
    shared = np.zeros(len(term), bool)
    asked = "item_id" if "item_id" in term.column_names else "skill_id"
    for name in {"student_id", asked} & set(term.column_names) & set(carried.column_names):
        known = pc.unique(carried[name]).cast(pa.string()).drop_null()
        shared |= pc.is_in(term[name], known).to_numpy()
    return bool(shared.mean() >= RELATED_SHARE)


def _latest_rows(attempts: pa.Table) -> Flags:
    """By time; or, where any time is missing, the end of each history."""
    times = answer_times(attempts)
    if np.isfinite(times).all():
        return times > np.quantile(times, 1 - LATER_SHARE)
    lengths = np.diff(student_starts(attempts))
    return steps(attempts) > np.repeat(np.ceil(lengths * (1 - LATER_SHARE)), lengths)
