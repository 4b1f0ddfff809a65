"""How a run ended."""

from dataclasses import dataclass
from typing import Any, Literal

from raykt.store import Location, Manifest, Move, Night, Term, champion_cure, champion_damage, read_pointer


@dataclass(frozen=True)
class PipelineResult:
    status: Literal["published", "unchanged"]
    folder: Location
    manifest: Manifest
    promoted: bool  # by this command
    reason: str
    champion: Move | None
    champion_damage: str | None  # what is still wrong with the champion, and the cure
    night: Night | None = None  # as recorded, once the command has ended

    def as_json(self) -> dict[str, Any]:
        live = self.manifest.get("live")
        return {
            "live": live and {key: live[key] for key in ("attempts", "auc", "log_loss")},
            "run": self.folder.uri,
            "status": self.status,
            "promoted": self.promoted,
            "reason": self.reason,
            "checks": self.manifest.get("checks"),
            "champion": self.champion and vars(self.champion),
            "champion_damage": self.champion_damage,
            "stale_days": self.night and self.night.stale_days,
            "report": str(self.folder / "report.html"),
        } | {key: self.manifest[key] for key in ("run_id", "chosen", "headline", "notes", "synthetic")}


def pipeline_result(
    term: Term, manifest: Manifest, status: Literal["published", "unchanged"], promoted: bool, reason: str
) -> PipelineResult:
    pointer = read_pointer(term)
    damage = champion_damage(term, pointer)
    advice = damage and f"{damage} {champion_cure(term)}"
    folder = term.runs / manifest["run_id"]
    return PipelineResult(status, folder, manifest, promoted, reason, pointer.champion, advice)
