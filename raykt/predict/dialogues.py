"""Scoring given dialogues, which may be about given attempts or kept ones."""

import numpy as np
import pyarrow as pa

from raykt import cluster
from raykt.config import Config
from raykt.errors import InputError
from raykt.extract import Judge, extract
from raykt.ingest import DialogueTally, matched_dialogues
from raykt.predict.join import Joined, with_scores
from raykt.predict.kept import Kept
from raykt.schema import is_carried
from raykt.store import File


def score_dialogues(judge: Judge, files: list[File], attempts: pa.Table, config: Config) -> pa.Table:
    with cluster.session():
        return extract(files, attempts, config, judge=judge, where="auto", cache=False).scores


def with_dialogues(
    judge: Judge, kept: Kept, joined: Joined, files: list[File], config: Config, lacks_item_text: bool
) -> Joined:
    """`lacks_item_text`: the run's dialogues were scored beside their items' text, and the rows have none."""
    attempts = joined.histories.attempts
    own = np.flatnonzero(~is_carried(attempts))  # the term before has ids of its own
    matched = _matched_rows(files, attempts.take(own), config)
    if not len(matched):
        if not len(_matched_rows(files, pa.table({"attempt_id": kept.column("attempt_id")}), config)):
            raise InputError(
                f"No dialogue in {files[0]} has the `attempt_id` of a given attempt or of one that the run "
                "has. Give the attempts and the dialogues the same ids."
            )
        return joined

    # The run keeps no item's text, so only a given row can have its dialogue scored as the run would.
    is_given = np.isin(own, joined.given_rows) & (not lacks_item_text)
    if kept.had_item_text and not is_given[matched].all():
        scores = joined.histories.scores
        scored = np.bincount([] if scores is None else scores["row"].to_numpy(), minlength=len(attempts))
        if (np.bincount(matched, minlength=len(own)) > scored[own])[~is_given].any():
            raise InputError(
                f"{files[0]} has new dialogues, which are scored beside their item's text. Give their "
                "attempts too, with the `item_text` column."
            )
        if not is_given[matched].any():
            return joined
        own = own[is_given]
    scores = score_dialogues(judge, files, attempts.take(own), config)
    return with_scores(joined, scores.set_column(0, "row", [own[scores["row"].to_numpy()]]))


def _matched_rows(files: list[File], attempts: pa.Table, config: Config) -> np.ndarray:
    """The row of each dialogue that has one."""
    matches = matched_dialogues(files, attempts, config.ingest, DialogueTally(), none_may_match=True)
    return np.array([row for _, _, row, _ in matches], int)
