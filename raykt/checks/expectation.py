"""What the champion's data leads one to expect of tonight's rows, and how firmly.

The champion's own predictions follow each new answer, so after a few rows of a broken grader they expect
more of the same. These effects are fitted to its data alone, and no new answer moves them.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit

from raykt.schema import Floats, Ints, codes

# In logits: how much labels differ before any answer is seen, and how much a known one moves from day to day.
PRIOR_SD = {"skill_id": 0.6, "item_id": 1.1, "student_id": 0.8}
DRIFT_SD = {"skill_id": 0.2, "item_id": 0.3, "student_id": 0.5}
SWEEPS = 5


@dataclass(frozen=True)
class Effect:
    """Of one column, for each of tonight's rows."""

    label: Ints
    logit: Floats
    variance: Floats  # the doubt, which is large for a label that is new


@dataclass(frozen=True)
class Expectation:
    logit: Floats
    effects: dict[str, Effect]

    @classmethod
    def of(cls, kept: pa.Table, tonight: pa.Table) -> "Expectation":
        names = [name for name in PRIOR_SD if name in kept.column_names and name in tonight.column_names]
        correct = kept["correct"].to_numpy().astype(np.float32)
        base = float(logit((correct.sum(dtype=float) + 1) / (len(correct) + 2)))
        fitted = np.full(len(correct), base, np.float32)
        # Label 0 is a blank, and the last is any that the champion did not meet.
        labels = {name: codes(kept[name])[0] + 1 for name in names}
        by_label = {name: np.zeros(len(codes(kept[name])[1]) + 2) for name in names}
        precision = {}
        for name in names * SWEEPS:  # a Newton step for one column at a time
            label, effect, prior_precision = labels[name], by_label[name], PRIOR_SD[name] ** -2
            p = expit(fitted)
            precision[name] = np.bincount(label, p * (1 - p), len(effect)) + prior_precision
            gradient = np.bincount(label, correct - p, len(effect)) - prior_precision * effect
            step = np.clip(gradient / precision[name], -1, 1)
            effect += step
            fitted += step.astype(np.float32)[label]

        effects = {}
        for name in names:
            (code, texts), known = codes(tonight[name]), codes(kept[name])[1]
            place = np.append(pc.index_in(texts, known).fill_null(len(known)).to_numpy() + 1, 0)[code]
            shrunk = _shrunk(by_label[name], precision[name], PRIOR_SD[name] ** -2)
            variance = 1 / precision[name] + DRIFT_SD[name] ** 2
            effects[name] = Effect(code, shrunk.astype("f4")[place], variance.astype("f4")[place])
        return cls(base + np.sum([effect.logit for effect in effects.values()], axis=0), effects)

    def doubt(self, rows: Ints, weights: Floats) -> float:
        """The variance of a weighted sum of these rows' logits. Rows that share a label err together."""
        total = 0.0
        for effect in self.effects.values():
            _, first, label = np.unique(effect.label[rows], return_index=True, return_inverse=True)
            total += float(np.bincount(label, weights) ** 2 @ effect.variance[rows[first]])
        return total


def _shrunk(effect: Floats, precision: Floats, prior_precision: float) -> Floats:
    """The effects under a narrower prior, where the labels differ less than was assumed.

    Otherwise noise would pass for a pattern, which the new answers would then fail to follow.
    """
    information = np.maximum(precision - prior_precision, 0)
    # On average an effect's square is (information / precision)² × (true variance + 1 / information).
    excess = np.sum(effect**2 - information / precision**2)
    true_variance = np.clip(excess / np.sum((information / precision) ** 2), 1e-6, 1 / prior_precision)
    return effect * precision / (information + 1 / true_variance)
