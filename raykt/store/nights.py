"""A term's nights: a small record of each `raykt pipeline`, whether or not it made a run."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from typing import Literal

from pydantic import TypeAdapter

from raykt.store.location import Location, to_json
from raykt.store.term import Term

KEPT_NIGHTS = 400
_NAME = re.compile(r"[0-9]{8}\.json")


@dataclass(frozen=True)
class Night:
    """It is sent to other systems, so it holds nothing of a student: no id, no words and no file's name."""

    started_at: str
    status: Literal["unfinished", "published", "unchanged", "failed"] = "unfinished"
    ended_at: str | None = None
    run_id: str | None = None
    promoted: bool = False
    refused: bool = False  # the night's run is not the champion, and someone should look
    reason: str = "It is still running, or was killed."
    champion: str | None = None  # its run's id
    champion_damaged: bool = False
    stale_days: float | None = None  # the export's age, if that is over the limit
    live: dict[str, float | None] | None = None
    synthetic: bool = False
    mlflow: dict[str, str | None] = field(default_factory=dict)  # the settings that name it, if any

    @property
    def outcome(self) -> str:
        if self.status != "published":
            return self.status + (", not promoted" if self.refused else "")
        return "promoted" if self.promoted else "not promoted"

    @property
    def account(self) -> str:
        """The reason, after whatever else needs attention."""
        sentences = ["The champion is damaged."] if self.champion_damaged else []
        if self.stale_days is not None:
            sentences.append(stale_export_message(self.stale_days))
        return " ".join([*sentences, self.reason])


_NIGHT = TypeAdapter(Night)


def stale_export_message(days: float) -> str:
    return (
        f"No new attempts have arrived for {days:.1f} days, "
        "which is longer than notify.max_export_age_days allows."
    )


def add_night(term: Term, night: Night) -> Location:
    """Write it under the next free number, and delete all but the last KEPT_NIGHTS. Returns its file."""
    earlier = _night_files(term)
    number = int(earlier[-1].name.removesuffix(".json")) + 1 if earlier else 1
    while not (file := term.nights / f"{number:08d}.json").create(to_json(asdict(night))):
        number += 1
    for old in [*earlier, file][:-KEPT_NIGHTS]:
        old.delete()
    return file


def read_nights(term: Term, last: int = KEPT_NIGHTS) -> list[Night]:
    """Those that can be read, oldest first."""
    with ThreadPoolExecutor(16) as pool:
        return [night for night in pool.map(_read_night, _night_files(term)[-last:]) if night]


def _night_files(term: Term) -> list[Location]:
    return [file for file in term.nights.files() if _NAME.fullmatch(file.name)]


def _read_night(file: Location) -> Night | None:
    try:
        return _NIGHT.validate_json(file.read())
    except (FileNotFoundError, ValueError):
        return None
