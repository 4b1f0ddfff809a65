"""Two passes over the dialogue files: one for their keys, and one for the words still to be scored."""

import math
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from raykt import ingest
from raykt.config.ingest import IngestConfig
from raykt.errors import RayktError
from raykt.extract.case import KEY, Case
from raykt.schema import SKILL_SEPARATOR, Floats, Ints, codes
from raykt.store import File

BATCH_BYTES_EACH = 2000  # a batch of long dialogues closes early, so that batches take like times


@dataclass(frozen=True)
class CaseBatch:
    slots: list[int]
    cases: list[Case]
    shortened: list[bool]


@dataclass(frozen=True)
class Index:
    """Every matched dialogue, without its words. Dialogues of equal content share a slot."""

    keys: np.ndarray  # [slots], sorted
    first: Ints  # [slots] the first dialogue with that key
    slot: Ints  # [dialogues], as are the rest
    file: Ints
    ordinal: Ints
    row: Ints
    ended_at: Floats


@dataclass(frozen=True)
class Problems:
    """The unit and problem of each of some attempts, as indices into their distinct texts."""

    unit: Ints
    problem: Ints
    texts: list[str]

    @classmethod
    def of(cls, attempts: pa.Table) -> "Problems":
        texts = [""]

        def column(name: str, otherwise: Ints) -> Ints:
            if name not in attempts.column_names:
                return otherwise
            code, labels = codes(attempts[name])
            start = len(texts)
            texts.extend(labels.to_pylist())
            return np.where(code < 0, otherwise, code + start)

        nothing = np.zeros(len(attempts), np.int32)
        skills = column("skill_id", nothing)
        texts[:] = [text.replace(SKILL_SEPARATOR, ", ") for text in texts]
        return cls(column("unit", skills), column("item_text", nothing), texts)

    def take(self, rows: Ints) -> "Problems":
        return Problems(self.unit[rows], self.problem[rows], self.texts)

    def __getitem__(self, row: int) -> tuple[str, str]:
        return self.texts[self.unit[row]], self.texts[self.problem[row]]


def index_dialogues(
    files: list[File], attempts: pa.Table, config: IngestConfig, tally: "ingest.DialogueTally"
) -> Index:
    problems = Problems.of(attempts)
    keys, places, ends = bytearray(), array("q"), array("d")
    for file, ordinal, row, dialogue in ingest.matched_dialogues(files, attempts, config, tally):
        keys += Case(*problems[row], dialogue.turns).key
        places.extend((file, ordinal, row))
        ends.append(math.nan if dialogue.ended_at is None else dialogue.ended_at)
    distinct, first, slot = np.unique(np.frombuffer(keys, KEY), return_index=True, return_inverse=True)
    file_of, ordinal_of, row_of = np.frombuffer(places, np.int64).reshape(-1, 3).T
    return Index(distinct, first, slot, file_of, ordinal_of, row_of, np.frombuffer(ends))


@dataclass(frozen=True)
class Work:
    """Where to find one dialogue for each unscored slot, in file order. It holds no dialogue's words."""

    files: list[File]
    config: IngestConfig
    slots: Ints
    keys: np.ndarray
    file: Ints
    ordinal: Ints
    problems: Problems

    @classmethod
    def of(
        cls, slots: Ints, index: Index, files: list[File], attempts: pa.Table, config: IngestConfig
    ) -> "Work":
        at = index.first[slots]
        at = at[np.lexsort((index.ordinal[at], index.file[at]))]
        slots, problems = index.slot[at], Problems.of(attempts).take(index.row[at])
        return cls(files, config, slots, index.keys[slots], index.file[at], index.ordinal[at], problems)

    def take(self, at: Ints) -> "Work":
        arrays = self.slots[at], self.keys[at], self.file[at], self.ordinal[at]
        return type(self)(self.files, self.config, *arrays, self.problems.take(at))

    def batches(self, dialogues: int, max_dialogue_bytes: int) -> Iterator[CaseBatch]:
        batch, size = CaseBatch([], [], []), 0
        for slot, case in self.cases():
            whole = case.size
            batch.slots.append(slot)
            batch.cases.append(case.within(max_dialogue_bytes))
            batch.shortened.append(whole > max_dialogue_bytes)
            size += min(whole, max_dialogue_bytes)
            if len(batch.slots) == dialogues or size >= dialogues * BATCH_BYTES_EACH:
                yield batch
                batch, size = CaseBatch([], [], []), 0
        if batch.slots:
            yield batch

    def cases(self) -> Iterator[tuple[int, Case]]:
        """Each slot with its dialogue, read from the files again."""
        numbers, starts, counts = np.unique(self.file, return_index=True, return_counts=True)
        for number, at, end in zip(numbers, starts, starts + counts, strict=True):
            file = self.files[number]
            stream = ingest.stream_dialogues(file, self.config, ingest.DialogueTally())
            with suppress(FileNotFoundError):
                for ordinal, dialogue in enumerate(stream):
                    if ordinal == self.ordinal[at]:
                        case = Case(*self.problems[at], dialogue.turns)
                        if case.key != self.keys[at : at + 1].tobytes():
                            break
                        yield int(self.slots[at]), case
                        at += 1
                        if at == end:
                            break
            if at < end:
                raise RayktError(
                    f"{file} changed while the run was reading it. Run again once it is written: "
                    "the scores so far are kept."
                )
