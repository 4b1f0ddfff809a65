"""The account of a reading: what was merged, what was set aside and why, and the budget for faults."""

from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pyarrow as pa

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError

FEW = 10  # faults that are borne whatever their share


@dataclass(frozen=True)
class Reason:
    """Why a row is set aside. One with a cure is a fault, and counts against the budget."""

    text: str
    cure: str = ""


@dataclass
class Ledger:
    merged: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    rows: dict[tuple[Reason, str], array] = field(default_factory=dict)  # by reason and file

    def set_aside(self, file: str, rows: Iterable[int], reason: Reason) -> None:
        if listed := array("q", rows):
            self.rows.setdefault((reason, file), array("q")).extend(listed)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def counts(self) -> dict[str, dict[str, int]]:
        set_aside = {reason.text: count for reason, count in self._by_reason().most_common()}
        return {"merged": dict(+self.merged), "set_aside": set_aside}

    def table(self) -> pa.Table:
        """`file`, `row` and `reason`, by file and row."""
        keys = sorted(self.rows, key=lambda key: key[1])
        files = pa.array([file for _, file in keys], pa.string()).dictionary_encode()
        reasons = pa.array([reason.text for reason, _ in keys], pa.string()).dictionary_encode()
        row = np.concatenate([np.empty(0, np.int64), *(self.rows[key] for key in keys)])
        at = np.repeat(np.arange(len(keys)), [len(self.rows[key]) for key in keys])
        order = np.lexsort([row, files.indices.to_numpy()[at]])
        return pa.table({"file": files.take(at[order]), "row": row[order], "reason": reasons.take(at[order])})

    def total(self) -> int:
        return self._by_reason().total()

    def enforce(self, sound: int, config: IngestConfig, what: str, few: int) -> None:
        """Refuse the input if its faults are too many beside its `sound` rows."""
        faults = self.faults()
        if over_budget(faults, sound + faults, config, few):
            raise InputError(
                f"{faults:,} of {sound + faults:,} {what} are faulty, which is more than "
                f"ingest.max_set_aside_share={config.max_set_aside_share:g} allows.\n{self.explain()}"
            )

    def faults(self) -> int:
        return sum(count for reason, count in self._by_reason().items() if reason.cure)

    def explain(self) -> str:
        """A line for each reason, faults first, with its first places and its cure."""
        lines = []
        for reason, count in sorted(self._by_reason().most_common(), key=lambda pair: not pair[0].cure):
            first = [
                (file, row) for (why, file), rows in self.rows.items() if why == reason for row in rows[:5]
            ]
            places = "; ".join(
                f"{file}, " + ", ".join(f"row {row}" for _, row in group)
                for file, group in groupby(first[:5], key=lambda place: place[0])
            )
            more = ", ..." if count > 5 else ""
            lines.append(f"  {count:,} {reason.text} ({places}{more}). {reason.cure}".rstrip())
        return "\n".join(lines)

    def _by_reason(self) -> Counter[Reason]:
        counts: Counter[Reason] = Counter()
        for (reason, _), rows in self.rows.items():
            counts[reason] += len(rows)
        return counts


def over_budget(faults: int, total: int, config: IngestConfig, few: int) -> bool:
    share = config.max_set_aside_share
    return faults > max(share * total, few if share else 0)


def few_of(rows: int) -> int:
    """The faults borne in a small table of attempts, where ten could be most of it."""
    return min(FEW, rows // 3)
