"""What a finished night comes to: whether it was refused, and whether the export has stopped."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from raykt.config import Config
from raykt.errors import DamagedError
from raykt.notify.redaction import without_file_names
from raykt.publish.result import PipelineResult
from raykt.store import Location, Manifest, Night, Term, find_manifest, manifests, now

LIVE_FIGURES = "attempts", "auc", "log_loss"


def finished(night: Night, term: Term, config: Config, result: PipelineResult) -> Night:
    run, limit = result.manifest, config.notify.max_export_age_days
    age = export_age_days(term, run) if limit is not None else None
    refused, live = _is_refused(term, result), run.get("live")
    reason = without_file_names(result.reason, [run])
    if result.status == "unchanged" and not result.promoted:
        reason = "The inputs, config and code are those of an earlier run." + f" {reason}" * refused
    return replace(
        night,
        status=result.status,
        ended_at=now(),
        run_id=run["run_id"],
        promoted=result.promoted,
        refused=refused,
        reason=reason,
        champion=result.champion.run_id if result.champion else None,
        champion_damaged=result.champion_damage is not None,
        stale_days=age if age is not None and limit is not None and age > limit else None,
        live={key: live[key] for key in LIVE_FIGURES} if live and result.status == "published" else None,
        synthetic=run["synthetic"],
    )


def export_age_days(term: Term, run: Manifest) -> float | None:
    """How long ago the run's attempts arrived. Writing the same content again is no arrival.

    None for a run that carries over another term's model, and so read none.
    """
    content = _attempts_content(run)
    if not content:
        return None
    same = [each for each in [*manifests(term), run] if _attempts_content(each) == content]
    arrived_by = [datetime.fromisoformat(each["started_at"]) for each in same]
    with suppress(FileNotFoundError):  # the same content, under other names
        arrived_by.append(max(Location(file["uri"]).written_at() for file in run["inputs"]["attempts"]))
    return (datetime.now(UTC) - min(arrived_by)) / timedelta(days=1)


def _attempts_content(run: Manifest) -> set[str]:
    return {file["sha256"] for file in run["inputs"]["attempts"]}


def _is_refused(term: Term, result: PipelineResult) -> bool:
    """Early in a term, a run on sound data is expected to lose to the carried model."""
    if result.champion is None:
        return True
    if result.champion.run_id == result.manifest["run_id"]:
        return False
    lost_on_scores = "auc" in result.manifest["promotion"].get("details", {})
    with suppress(DamagedError):
        champion = find_manifest(term, result.champion.run_id)
        return not (lost_on_scores and champion and champion.get("carried"))
    return True
