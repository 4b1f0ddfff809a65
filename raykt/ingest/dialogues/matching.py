"""Joining dialogues to their attempts."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from raykt.config.ingest import IngestConfig
from raykt.console import say
from raykt.errors import InputError
from raykt.ingest.dialogues.stream import numbered_dialogues
from raykt.ingest.dialogues.tally import DialogueTally
from raykt.ingest.keys import text_keys
from raykt.ingest.ledger import FEW, Reason, over_budget
from raykt.schema import Dialogue
from raykt.store import File

UNMATCHED = Reason("matching no attempt")


def matched_dialogues(
    files: Sequence[File],
    attempts_table: pa.Table,
    config: IngestConfig,
    tally: DialogueTally,
    none_may_match: bool = False,
) -> Iterator[tuple[int, int, int, Dialogue]]:
    """(The file's index, the dialogue's place in that file's stream, its attempt's row, the dialogue)."""
    if not files:
        return
    row_of = _row_finder(attempts_table["attempt_id"].combine_chunks())
    covered, seen, sound = np.zeros(len(attempts_table), bool), set(), 0
    for index, file in enumerate(files):
        for ordinal, (number, dialogue) in enumerate(numbered_dialogues(file, config, tally)):
            sound += 1
            row = row_of(dialogue.attempt_id)
            if row is None and dialogue.attempt_id.endswith(".0"):  # a data frame made floats of the ids
                row = row_of(dialogue.attempt_id[:-2])
            if row is None:
                tally.ledger.set_aside(file.uri, [number], UNMATCHED)
                continue
            digest = blake2b(repr((row, dialogue.turns, dialogue.ended_at)).encode(), digest_size=12).digest()
            if digest in seen:
                tally.ledger.merged["repeated dialogue"] += 1
                continue
            seen.add(digest)
            tally.dialogues += 1
            tally.attempts_with_dialogue += not covered[row]
            covered[row] = True
            yield index, ordinal, row, dialogue
    tally.ledger.enforce(sound, config, "dialogues", FEW if sound else 0)
    if not tally.dialogues and not (none_may_match and sound):
        _report_that_all_are_lost(files, sound, attempts_table, config, tally)


def _report_that_all_are_lost(
    files: Sequence[File], sound: int, attempts_table: pa.Table, config: IngestConfig, tally: DialogueTally
) -> None:
    """Raises, unless they are too few to show that anything is wrong."""
    if tally.files and all(file["format"] == "empty" for file in tally.files):
        raise InputError(f"{files[0]} is empty. Export the dialogues again, or run without them.")
    lost = tally.ledger.total()
    # Questions may well be of students who have had no dialogue yet.
    if (sound and attempts_table["correct"].null_count) or not over_budget(lost, lost, config, FEW):
        say(f"None of the {lost:,} dialogues can be used:\n{tally.problems}")
        return
    if sound == lost:
        raise InputError(
            f"None of the {sound:,} dialogues, from {files[0]} on, matches an attempt. Give the attempts and "
            "the dialogues the same `attempt_id`, or run without the dialogues."
        )
    raise InputError(
        f"None of the {lost:,} dialogues can be used. Export them again, or run without them.\n"
        f"{tally.problems}"
    )


def _row_finder(ids: pa.Array) -> Callable[[str], int | None]:
    """Like a dict from id to row, in a tenth of the memory."""
    keys = text_keys(ids)
    rows = np.argsort(keys)
    keys = keys[rows]

    def row_of(attempt_id: str) -> int | None:
        at = int(keys.searchsorted(hash(attempt_id)))
        while at < len(keys) and keys[at] == hash(attempt_id):
            if ids[row := int(rows[at])].as_py() == attempt_id:
                return row
            at += 1
        return None

    return row_of
