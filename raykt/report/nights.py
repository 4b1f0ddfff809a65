"""The section on earlier nights: the trends, and drift in the inputs."""

from collections.abc import Iterator
from typing import Any

from raykt.evaluate import drift
from raykt.report import figures
from raykt.report.blocks import (
    MAX_GROUPS,
    Cell,
    Grid,
    Picture,
    Section,
    Table,
    cohorting_name,
    counted,
    fixed,
    listed,
    percent,
    when,
)
from raykt.store import Manifest

RECENT_RUNS = 7


def sections(manifest: Manifest, earlier: list[Manifest]) -> Iterator[Section]:
    if earlier:
        runs = [*earlier, manifest]
        introduction = (
            f"This page follows {counted(len(earlier), 'earlier run')}. Each was scored on that night's "
            "data, so a line moves with the students and the items as well as the model. A live figure is "
            "that of the model then in use; a held-out one is that of the night's new model."
        )
        blocks: list[str | Table | Grid] = [
            introduction,
            Grid(list(_trends(runs))),
            _latest_runs(runs),
            *_live_by_cohort(runs),
        ]
        yield Section("nights", "Over the nights", [*blocks, *_drift(manifest, earlier)])


def _trends(runs: list[Manifest]) -> Iterator[Picture]:
    live = [run.get("live") or {} for run in runs]
    if any(live):
        yield figures.live_trend("trend-live", "Live AUC over the nights", runs, {"all attempts": live})
    yield figures.held_out_trend(runs)
    if any(live):
        items = [{cohort["cohort"]: cohort for cohort in _live_cohorts(run, "item")} for run in runs]
        by_item = {f"{kind} items": [night.get(kind, {}) for night in items] for kind in ("known", "new")}
        yield figures.live_trend("trend-live-item", "Live AUC by item", runs, by_item)
        # The volume cohorts' ranges grow with the term, so they are followed by their place.
        volumes = [
            [each for each in _live_cohorts(run, "volume") if each["auc"] is not None] or [{}] for run in runs
        ]
        by_volume = {
            "longest histories": [night[-1] for night in volumes],
            "shortest histories": [night[0] for night in volumes],
        }
        yield figures.live_trend("trend-live-volume", "Live AUC by volume", runs, by_volume)


def _live_cohorts(run: Manifest, cohorting: str) -> list[dict[str, Any]]:
    return run["live"]["cohorts"].get(cohorting, []) if run.get("live") else []


def _held_out_auc(run: Manifest) -> float | None:
    return run["headline"][run["chosen"]]["auc"]


def _latest_runs(runs: list[Manifest]) -> Table:
    rows: list[list[Cell | str]] = [
        [
            when(run),
            fixed((run.get("live") or {}).get("auc")),
            run["chosen"],
            fixed(_held_out_auc(run)),
            "Yes" if run["promotion"]["promote"] else Cell("No", tone="unsure"),
        ]
        for run in reversed(runs[-RECENT_RUNS:])
    ]
    return Table("The latest runs", ["Started", "Live AUC", "New model", "Held-out AUC", "Promoted"], rows)


def _live_by_cohort(runs: list[Manifest]) -> Iterator[Table]:
    """The cohorts whose names mean the same from night to night."""
    newest_first = [run for run in reversed(runs) if run.get("live")][:RECENT_RUNS]
    if len(newest_first) < 2:
        return
    for name, cohorts in newest_first[0]["live"]["cohorts"].items():
        if name == "step" or name.startswith("group_"):
            largest = sorted(cohorts, key=lambda cohort: -cohort["students"])[:MAX_GROUPS]
            labels = [cohort["cohort"] for cohort in cohorts if cohort in largest]
            nights = [
                {each["cohort"]: each["auc"] for each in _live_cohorts(run, name)} for run in newest_first
            ]
            yield Table(
                f"Live AUC by {'attempt number' if name == 'step' else cohorting_name(name)}",
                [cohorting_name(name), *(run["started_at"][:10] for run in newest_first)],
                [[label, *(fixed(night.get(label)) for night in nights)] for label in labels],
                "One night's figure for one cohort is rough. Look for a change that lasts.",
            )


def _drift(manifest: Manifest, earlier: list[Manifest]) -> Iterator[str | Table]:
    champion = (manifest["promotion"]["champion"] or {}).get("run_id")
    before = next((run for run in earlier if run["run_id"] == champion), earlier[-1])
    changes = drift(manifest["profile"], before["profile"])
    notable = listed([change["name"].lower() for change in changes if change["notable"]])
    finding = f"these inputs have changed notably: {notable}" if notable else "no input has changed notably"
    yield f"Since the run of {when(before)}, {finding}."
    yield Table("Drift in the inputs", ["Input", "Then", "Now"], [_drift_row(change) for change in changes])


def _drift_row(change: dict[str, Any]) -> list[Cell | str]:
    write: Any = {"count": "{:,}".format, "share": percent, "score": lambda score: fixed(score, 2)}[
        change["kind"]
    ]
    now = Cell(write(change["now"]), "notable", "unsure") if change["notable"] else write(change["now"])
    return [change["name"], write(change["before"]), now]
