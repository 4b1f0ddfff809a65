"""What the page is made of, and how it writes numbers. The template escapes all of this text."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import isfinite
from typing import Any, ClassVar

from raykt.evaluate import Estimate
from raykt.schema import REFERENCE
from raykt.store import Manifest

NONE = "–"
MAX_GROUPS = 25  # rows for one group_ column
COHORT_NAMES = {
    "item": "Item",
    "volume": "Student's total attempts",
    "progress": "Progress",
    "step": "Attempt number",
}
METRIC_NAMES = {
    "auc": "AUC",
    "acc": "ACC",
    "log_loss": "Log loss",
    "brier": "Brier",
    "ece": "Calibration error",
}


@dataclass(frozen=True)
class Answer:
    """One card of the first screen."""

    question: str
    verdict: str
    tone: str  # good, bad, unsure or plain
    detail: Sequence[str] = ()  # sentences, folded on a phone unless the card `leads`
    advice: Sequence[str] = ()  # what to do, as a list
    leads: bool = False  # as wide as the page, and never folded


@dataclass(frozen=True)
class Cell:
    text: str
    below: str = ""  # in small type: an interval, or a remark
    tone: str = ""  # good, bad or unsure
    bar: float | None = None  # from 0 to 1


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    note: str = ""


@dataclass(frozen=True)
class Picture:
    name: str
    description: str
    svg: bytes


@dataclass(frozen=True)
class Grid:
    """Side by side where there is room."""

    kind: ClassVar = "grid"
    items: Sequence[Picture | Table]
    note: str = ""


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[str | Table | Grid]  # a string is a paragraph


def fixed(value: float | None, digits: int = 3) -> str:
    return f"{value:z.{digits}f}".replace("-", "−") if value is not None and isfinite(value) else NONE


def signed(value: float, digits: int = 3) -> str:
    return "+" * bool(round(value, digits) > 0) + fixed(value, digits)


def percent(value: float | None) -> str:
    return f"{value:.0%}" if value is not None and isfinite(value) else NONE


def day(timestamp: str) -> str:
    date = datetime.fromisoformat(timestamp)
    return f"{date.day} {date:%b %Y}"


def when(manifest: Manifest) -> str:
    return f"{manifest['started_at'][:10]} {manifest['started_at'][11:16]} UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * int(count != 1)}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def model_name(model: str) -> str:
    return "Item difficulty alone" if model == REFERENCE else model


def cohorting_name(name: str) -> str:
    return COHORT_NAMES.get(name, name.removeprefix("group_"))


def cell(value: float, low: float, high: float, write: Any = fixed) -> Cell:
    return Cell(write(value), f"{write(low)} to {write(high)}" if isfinite(low) else "")


def cells(estimate: Estimate, write: Any = fixed) -> list[Cell]:
    """Each cohort's value over its interval."""
    return [cell(*figure, write) for figure in zip(estimate.value, *estimate.interval(), strict=True)]


def difference_cells(estimate: Estimate, comparisons: int | None = None, better: int = 1) -> list[Cell]:
    """Differences, marked where they stay clear of 0 after allowing for the number of comparisons."""
    marks = {1: (" ▲", "good"), -1: (" ▼", "bad"), 0: ("", "")}
    return [
        Cell(each.text + marks[sign][0], each.below, marks[sign][1])
        for each, sign in zip(cells(estimate, signed), estimate.signs(comparisons) * better, strict=True)
    ]


def phrase(estimate: Estimate, write: Any = fixed) -> str:
    """The first cohort's figure, for a sentence."""
    first = cells(estimate, write)[0]
    return f"{first.text} ({first.below})" if first.below else first.text
