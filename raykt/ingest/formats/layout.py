"""What a format is, and what it makes of a sheet."""

from collections.abc import Callable
from dataclasses import dataclass, field

from raykt.config.ingest import IngestConfig
from raykt.ingest.columns import find
from raykt.ingest.files import Sheet
from raykt.ingest.values import Column

SKIP = "(skip)"  # the column that says why a row is no graded attempt, and is null where it is one
START_GIVEN = "(start given)"  # where a format defines its starts: null in a row whose time is something else


@dataclass(frozen=True)
class Derived:
    """A column that is worked out from some of the sheet's."""

    sources: list[str]
    compute: Callable[..., Column] | None = None  # takes those columns as text; None copies the one


@dataclass(frozen=True)
class Layout:
    sheet: Sheet
    columns: dict[str, str | Derived] = field(default_factory=dict)  # the usual names fill in the rest
    notes: tuple[str, ...] = ()
    partial_credit_is_wrong: bool = False
    any_lone_date: bool = False
    unread: tuple[str, ...] = ()  # the file's own columns that did not reach `sheet`
    voided: set[str] = field(default_factory=set)  # attempt ids that the file withdraws, once it is read


@dataclass(frozen=True)
class Format:
    marks: str  # the columns that make a header this format's
    layout: Callable[[Sheet, IngestConfig], Layout]
    recognises: Callable[[Sheet], bool] | None = None  # for a format that its columns do not give away

    def fits(self, sheet: Sheet) -> bool:
        if self.recognises:
            return self.recognises(sheet)
        return all(find(sheet.header, name) for name in self.marks.split())
