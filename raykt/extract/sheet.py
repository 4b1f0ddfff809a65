"""The scores of a term's dialogues so far: first the cache's, then the engine's as they arrive."""

import time
from collections import Counter
from collections.abc import Generator
from contextlib import closing

import numpy as np

from raykt import console
from raykt.config import Config
from raykt.errors import RayktError
from raykt.extract import cache
from raykt.extract.index import Index
from raykt.extract.judge import Judge
from raykt.extract.scorer import BatchScores
from raykt.schema import Flags, Ints
from raykt.store import Location

SAVE_EVERY_S = 10


class ScoreSheet:
    """Arrays have a row for each slot of the index. Counts are of dialogues, which may share a slot."""

    def __init__(self, index: Index, judge: Judge, config: Config, writes_cache: bool) -> None:
        store = Location.of(config.store)
        self.keys, self.items, self.settings = index.keys, judge.items, config.extract
        self.writes_cache = writes_cache
        self.dialogues = np.bincount(index.slot, minlength=len(index.keys))
        self.folder = cache.scores_root(store) / judge.key
        self.values, self.shortened = cache.read(self.folder, index.keys, len(judge.items))
        self.refusals_folder = cache.refusals_folder(store, judge.key, self.settings.endpoint)
        self.was_refused = cache.read_keys(self.refusals_folder, index.keys) & ~self._has_scores()
        self.is_refused = self.was_refused.copy()
        self.failures: Counter[str] = Counter()
        self.tokens: Counter[str] = Counter()
        self.unsaved: list[int] = []

    def slots_to_score(self) -> Ints:
        return np.flatnonzero(~self._has_scores() & ~self.is_refused)

    def scored(self) -> int:
        return int(self.dialogues[self._has_scores()].sum())

    def refused(self) -> int:
        return int(self.dialogues[self.is_refused].sum())

    def fill(self, batches: Generator[BatchScores, None, None], total: int) -> None:
        saved_at = time.monotonic()
        with console.progress("Scoring dialogues", total) as advance, closing(batches):
            try:
                for scored in batches:
                    self._enter(scored)
                    if time.monotonic() - saved_at >= SAVE_EVERY_S:
                        self._save_scores()
                        saved_at = time.monotonic()
                    advance(len(scored.slots))
            finally:
                self._save_scores()
                self._save_refusals()

    def announce_missing(self) -> None:
        if self.failures:
            console.say(f"Treated as missing: {self._failures_in_words()}")
        if self.refused():
            console.say(
                f"Treated as missing: {self._refusals_in_words()} "
                f"To have them sent again, delete {self.refusals_folder}."
            )

    def _has_scores(self) -> Flags:
        return ~np.isnan(self.values[:, 0])

    def _enter(self, scored: BatchScores) -> None:
        self.values[scored.slots] = scored.values
        self.tokens += scored.tokens
        self.is_refused[scored.refused_slots] = True
        for slot, shortened, failure in zip(scored.slots, scored.shortened, scored.failures, strict=True):
            if not failure:
                self.shortened[slot] = shortened
                self.unsaved.append(slot)
            elif not self.is_refused[slot]:
                self.failures[failure] += int(self.dialogues[slot])
        most_failed, most_refused = self.settings.max_failed_share, self.settings.max_refused_share
        if any(scored.failures) and self.failures.total() > most_failed * self.dialogues.sum():
            raise RayktError(
                f"{self._failures_in_words()} That is over the {most_failed * 100:g}% that "
                "`extract.max_failed_share` allows. Mend the cause and run again: the scores so far are kept."
            )
        if scored.refused_slots and self._too_many_refused():
            raise RayktError(
                f"{self._refusals_in_words()} That is over the {most_refused * 100:g}% that "
                "`extract.max_refused_share` allows. Loosen the filter, or choose another endpoint, and run "
                "again: the scores so far are kept."
            )

    def _too_many_refused(self) -> bool:
        return bool(self.refused() > self.settings.max_refused_share * self.dialogues.sum())

    def _failures_in_words(self) -> str:
        reasons = "; ".join(f"{count:,}: {reason}" for reason, count in self.failures.most_common(3))
        return f"{self.failures.total():,} of {self.dialogues.sum():,} dialogues failed ({reasons})."

    def _refusals_in_words(self) -> str:
        return f"{self.refused():,} of {self.dialogues.sum():,} dialogues were refused by a content filter."

    def _save_scores(self) -> None:
        slots, self.unsaved = self.unsaved, []
        if slots and self.writes_cache:
            cache.write(self.folder, self.keys[slots], self.values[slots], self.shortened[slots], self.items)

    def _save_refusals(self) -> None:
        """Too many are not kept: the filter is then at fault, and they are sent again once it is mended."""
        is_new = self.is_refused & ~self.was_refused
        if is_new.any() and self.writes_cache and not self._too_many_refused():
            cache.write_keys(self.refusals_folder, self.keys[is_new])
