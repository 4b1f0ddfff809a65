"""A file's cells to typed columns, with the rows that they rule out set aside."""

from typing import Any

import numpy as np
import pyarrow as pa

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError
from raykt.ingest.attempts import cells
from raykt.ingest.attempts.starts import ends_show_starts
from raykt.ingest.columns import key
from raykt.ingest.formats import SKIP, START_GIVEN, Layout
from raykt.ingest.ledger import Ledger, Reason, few_of, over_budget
from raykt.ingest.times import BAD_TIME, times
from raykt.ingest.values import Column, Unclear, identifiers, labels, numbers
from raykt.schema import Flags, Floats, Ints, codes

NO_STUDENT = Reason("with no student", "Fill in `student_id`, or remove the row.")
BAD_GRADE = Reason(
    "with an unreadable `correct`",
    "Write 1 or 0, or a blank for no grade. For scores, set ingest.correct_threshold.",
)
UNGRADED = Reason("not graded")


class Typing:
    """Reads a file's columns, and keeps track of the rows that they rule out."""

    def __init__(
        self, layout: Layout, mapped: dict[str, str], rows: Ints, config: IngestConfig, ledger: Ledger
    ) -> None:
        self.layout, self.mapped, self.rows, self.config, self.ledger = layout, mapped, rows, config, ledger
        self.file = layout.sheet.source.file
        self.semicolons = layout.sheet.delimiter == ";"
        self.kept = np.ones(len(rows), bool)

    def table(self, raw: dict[str, Column], questions: bool) -> pa.Table:
        if SKIP in raw:
            why, reasons = codes(raw.pop(SKIP))
            for index, reason in enumerate(reasons.to_pylist()):
                self.set_aside(why == index, Reason(reason))
        start_given = raw.pop(START_GIVEN, None)
        typed: dict[str, Any] = {}
        for target in sorted(raw, key=lambda target: target != "student_id"):
            try:
                typed |= self.column(target, raw.pop(target))
            except Unclear as error:
                place = f"{self.file}, row {self.rows[error.at]}, column `{self.mapped[target]}`"
                raise InputError(f"{place}: {error}.") from None
            if len(self.rows) > 10**6:
                pa.default_memory_pool().release_unused()
        if "response_time_ms" in typed:
            typed.setdefault("response_time_s", typed.pop("response_time_ms") / 1000)
        if "skill_id" not in typed:
            typed["skill_id"] = cells.no_skills(len(self.rows))
        typed.setdefault("correct", np.full(len(self.rows), np.nan, np.float32))
        if not questions:
            self.set_aside(np.isnan(typed["correct"]), UNGRADED)
        start_known = self.known_starts(typed, start_given)
        return pa.table(typed | {"row": self.rows, "kept": self.kept, "start_known": start_known})

    def known_starts(self, typed: dict[str, Any], start_given: Column | None) -> Flags:
        """Which rows' `timestamp` is the start: by the user's word, else the format's, else by the ends."""
        blank = np.broadcast_to(np.nan, len(self.rows))
        timed = ~np.isnan(typed.get("timestamp", blank))
        if self.config.timestamp_is_start is False:
            return np.zeros_like(timed)
        if start_given is not None:
            return timed & start_given.is_valid().to_numpy()
        if self.config.timestamp_is_start:
            return timed
        answered = self.kept & ~np.isnan(typed["correct"])
        times = (typed.get(name, blank)[answered] for name in ("timestamp", "ended_at", "response_time_s"))
        return timed & ("ended_at" in typed and ends_show_starts(*times))

    def column(self, target: str, column: Column) -> dict[str, Any]:
        value: Any
        if target == "student_id":
            value = labels(column)
            self.set_aside(value.is_null().to_numpy(zero_copy_only=False), NO_STUDENT)
        elif cells.is_label(target):
            value = {"skill_id": cells.skills, "split": cells.splits}.get(target, labels)(column)
        elif target == "attempt_id":
            value = identifiers(column)
        elif target == "correct":
            value = self.grades(column)
        elif target in ("timestamp", "ended_at"):
            value = self.times(target, column)
        elif target == "difficulty":
            value, bands = cells.difficulties(column, self.config, self.semicolons)
            return {target: value} | ({"difficulty_band": bands} if len(bands.dictionary) else {})
        else:
            value = self.measures(target, column)
        return {target: value}

    def grades(self, column: Column) -> Floats:
        """1, 0, or NaN for a row that is not graded."""
        scores, unreadable = numbers(column, self.config.decimal_mark, self.semicolons)
        if self.config.correct_threshold is not None:
            scores = np.where(np.isnan(scores), np.nan, scores >= self.config.correct_threshold)
        if (partial := (scores > 0) & (scores < 1) & self.kept).any():
            if not self.layout.partial_credit_is_wrong:
                raise Unclear(
                    int(partial.argmax()),
                    f"{scores[partial.argmax()]:g} is partial credit. Set ingest.correct_threshold to the "
                    "least score that counts as correct, as in --set ingest.correct_threshold=1",
                )
            scores = np.where(partial, 0, scores)
            self.ledger.note("Partial credit counts as wrong in this format (see ingest.correct_threshold).")
        self.set_aside(unreadable | (scores < 0) | (scores > 1), BAD_GRADE)
        return scores.astype(np.float32)

    def times(self, target: str, column: Column) -> Floats:
        seconds, unreadable = times(column, self.config, self.layout.any_lone_date)
        self.set_aside(unreadable, BAD_TIME)
        is_guess = target not in self.config.columns and target not in self.layout.columns
        if is_guess and key(self.mapped[target]) == "time" and (seconds < 1e8).any():
            raise Unclear(
                int((seconds < 1e8).argmax()),
                "this may be when the attempt began or how long it took. Set ingest.columns.timestamp or "
                "ingest.columns.response_time_s to the column's name",
            )
        return seconds

    def measures(self, target: str, column: Column) -> Floats:
        """An optional number. A few unreadable ones cost their attempts nothing but that value."""
        # Milliseconds come whole, so a mark before three digits is for thousands.
        whole = ("comma" if self.semicolons else "point") if target == "response_time_ms" else None
        values, unreadable = numbers(column, self.config.decimal_mark or whole, self.semicolons)
        if target.startswith("response_time"):
            values = np.where(values < 0, np.nan, values)
        if count := int((unreadable := unreadable & self.kept).sum()):
            at = int(unreadable.argmax())
            if over_budget(count, len(values), self.config, few_of(len(values))):
                raise Unclear(
                    at,
                    f"{count:,} cells, from this one on, are not plain numbers. Remove any words and units, "
                    f"or leave the column unread with --set ingest.columns.{target}=null",
                )
            self.ledger.note(
                f"{self.file}: {count:,} of the `{self.mapped[target]}` cells (first in row {self.rows[at]}) "
                "held no number, and count as blank."
            )
        return values

    def set_aside(self, which: Flags, reason: Reason) -> None:
        self.ledger.set_aside(self.file.uri, self.rows[which & self.kept].tolist(), reason)
        self.kept &= ~which
