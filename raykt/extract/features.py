"""From scores of dialogues to features of attempts."""

import numpy as np
import pyarrow as pa

from raykt.extract.rubric import MASTERY
from raykt.schema import rubric_items


def attempt_features(attempts: pa.Table, scores: pa.Table) -> pa.Table:
    """Each attempt's mean scores. With no scored dialogue, the rubric is zero and mastery is 0.5."""
    rows = scores["row"].to_numpy()
    count = np.bincount(rows, minlength=len(attempts))
    features = {"attempt_id": attempts["attempt_id"], "has_dialogue": count > 0}
    for item in rubric_items(scores):
        mean = np.bincount(rows, scores[item].to_numpy(), len(attempts)) / count.clip(min=1)
        features[item] = np.where(count > 0, mean, 0.5 if item == MASTERY else 0).astype(np.float32)
    return pa.table(features)
