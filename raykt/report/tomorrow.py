"""The section on predictions in time: overall, for new and known items, and by cohort."""

from collections.abc import Iterator

from raykt.report.blocks import (
    MAX_GROUPS,
    Cell,
    Grid,
    Section,
    Table,
    cell,
    cohorting_name,
    day,
    fixed,
    listed,
    percent,
)
from raykt.report.in_time import CohortScore, InTime

TITLES = {
    "volume": "By length of history",
    "step": "By attempt number",
    "progress": "By progress through a history",
}


def sections(in_time: InTime | None, has_items: bool) -> Iterator[Section]:
    if in_time is None:
        return
    by_item = [(f"On {each.label} items", each) for each in in_time.cohorts["item"] if has_items]
    overall = Table(
        "Overall, and for new and known items" if has_items else "Overall",
        ["Attempts", "AUC", "Log loss", "Of a plain guess", "Expected right", "Were right", "Count"],
        [_full_row(label, cohort) for label, cohort in [("All", in_time.overall), *by_item]],
        "A new item is one that the model had never seen answered. The plain guess gives every attempt the "
        "share of right answers in the model's data; ▲ marks a log loss that is clearly better.",
    )
    by_cohort = [
        _by_cohort(name, cohorts)
        for name, cohorts in in_time.cohorts.items()
        if name not in ("overall", "item")
    ]
    note = "A dash means too few students, or answers all of one kind. metrics.csv has more for each cohort."
    yield Section("in-time", "Predicting tomorrow", [_method(in_time), overall, Grid(by_cohort, note)])


def _method(in_time: InTime) -> str:
    summary = in_time.summary
    if in_time.is_live:
        scored = f"{summary['model']} of run {summary['run_id']} predicted what came after its data."
    else:
        cuts = listed([day(cut["cut"]) for cut in summary["cuts"]])
        scored = (
            "No earlier model could be scored, so the term was replayed: at each cut, tonight's kind of "
            f"model was trained on the attempts before it, and asked about the days after it. Cuts: {cuts}."
        )
    return (
        f"These figures measure the predictions as they are used. {scored} Each prediction knew the "
        "student's history, and other students' answers that had ended before it began. If `predict` is "
        "given one student at a time, expect less on new items. The intervals allow for other students, "
        "but not for another week's items, which may be easier or harder to predict."
    )


def _full_row(label: str, cohort: CohortScore) -> list[Cell | str]:
    metrics = cohort.metrics
    return [
        label,
        cell(*metrics["auc"]),
        _log_loss(cohort),
        cell(*metrics["guess_log_loss"]),
        cell(*metrics["mean_p"], percent),
        cell(*metrics["correct_rate"], percent),
        f"{cohort.attempts:,}",
    ]


def _log_loss(cohort: CohortScore) -> Cell:
    plain = cell(*cohort.metrics["log_loss"])
    return Cell(f"{plain.text} ▲", plain.below, "good") if cohort.beats_guess else plain


def _by_cohort(name: str, cohorts: list[CohortScore]) -> Table:
    largest = {each.label for each in sorted(cohorts, key=lambda each: -each.students)[:MAX_GROUPS]}
    shown = [cohort for cohort in cohorts if cohort.label in largest]
    columns: dict[str, list[Cell | str]] = {
        cohorting_name(name) if name in TITLES else "Group": [cohort.label for cohort in shown],
        "AUC": [cell(*cohort.metrics["auc"]) for cohort in shown],
    }
    if name in TITLES:  # the page travels furthest, so it gives nothing for groups that adds up
        columns["Log loss"] = [fixed(cohort.metrics["log_loss"].value) for cohort in shown]
    columns["Students"] = [f"{cohort.students:,}" for cohort in shown]
    columns["Attempts"] = [f"{cohort.attempts:,}" for cohort in shown]
    note = f"The {MAX_GROUPS} largest of {len(cohorts):,}. metrics.csv has them all."
    return Table(
        TITLES.get(name, f"By {cohorting_name(name)}"),
        list(columns),
        list(zip(*columns.values(), strict=True)),
        note if len(shown) < len(cohorts) else "",
    )
