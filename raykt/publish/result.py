"""How a run ended."""

from dataclasses import dataclass
from typing import Literal

from raykt.store import Location, Manifest, Move, Term, champion_cure, champion_damage, read_pointer


@dataclass(frozen=True)
class PipelineResult:
    status: Literal["published", "unchanged"]
    folder: Location
    manifest: Manifest
    promoted: bool  # by this command
    reason: str
    champion: Move | None
    champion_damage: str | None  # what is still wrong with the champion, and the cure


def pipeline_result(
    term: Term, manifest: Manifest, status: Literal["published", "unchanged"], promoted: bool, reason: str
) -> PipelineResult:
    pointer = read_pointer(term)
    damage = champion_damage(term, pointer)
    advice = damage and f"{damage} {champion_cure(term)}"
    folder = term.runs / manifest["run_id"]
    return PipelineResult(status, folder, manifest, promoted, reason, pointer.champion, advice)
