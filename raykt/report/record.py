"""The sections on the run itself: earlier nights, drift, the data, training and cost."""

from collections.abc import Iterator
from typing import Any

from raykt.evaluate import Evaluation, drift
from raykt.report import figures
from raykt.report.blocks import Cell, Grid, Run, Section, Table, counted, fixed, listed, percent

RECENT_RUNS = 7
PROTOCOLS = {
    "cross-validation": "The students were split into {folds} folds, and each was scored by models "
    "that had not trained on them.",
    "holdout": "{scored_students:,} students were held out of training, and scored.",
    "given": "The input's split column held {scored_students:,} students out of training, and they "
    "were scored.",
}
DIALOGUE_COUNTS = {
    "scored": "Scored in this run",
    "reused": "Reused from earlier runs",
    "failed": "Could not be scored",
    "shortened": "Shortened to fit",
}
TOKENS = {"prompt_tokens": "In prompts", "computed_tokens": "Computed", "generated_tokens": "Generated"}


def when(run: Run) -> str:
    return f"{run['started_at'][:10]} {run['started_at'][11:16]} UTC"


def nights(run: Run, earlier: list[Run]) -> Iterator[Section]:
    if not earlier:
        return
    runs = [*earlier, run]
    champion = (run["promotion"]["champion"] or {}).get("run_id")
    before = next((each for each in earlier if each["run_id"] == champion), earlier[-1])
    changes = drift(run["profile"], before["profile"])
    notable = [change["name"].lower() for change in changes if change["notable"]]
    recent = [
        [
            when(each),
            each["chosen"],
            fixed(each["headline"][each["chosen"]]["auc"]),
            "Yes" if each["promotion"]["promote"] else Cell("No", tone="unsure"),
        ]
        for each in reversed(runs[-RECENT_RUNS:])
    ]
    yield Section(
        "nights",
        "Over the nights",
        [
            f"This page follows {counted(len(earlier), 'earlier run')}. Each was scored on that "
            "night's students, so the line moves with the data as well as the model.",
            Grid(
                [
                    figures.trend(runs, run),
                    Table("The latest runs", ["Started", "Model", "AUC", "Promoted"], recent),
                ]
            ),
            f"Since the run of {when(before)}, "
            + (
                f"these inputs have changed notably: {listed(notable)}."
                if notable
                else "no input has changed notably."
            ),
            Table(
                "Drift in the inputs", ["Input", "Then", "Now"], [_drift_row(change) for change in changes]
            ),
        ],
    )


def _drift_row(change: dict[str, Any]) -> list[Cell | str]:
    write: Any = {"count": "{:,}".format, "share": percent, "score": lambda score: fixed(score, 2)}[
        change["kind"]
    ]
    now = Cell(write(change["now"]), "notable", "unsure") if change["notable"] else write(change["now"])
    return [change["name"], write(change["before"]), now]


def data(run: Run) -> Section:
    counts, history, split = run["data"], run["profile"]["history"], run["split"]
    attempts = [
        *(
            [name, f"{counts[key]:,}"]
            for key, name in (
                ("rows", "Rows read"),
                ("attempts", "Attempts"),
                ("students", "Students"),
                ("skills", "Skills"),
                ("items", "Items"),
            )
            if counts[key]
        ),
        ["Right answers", percent(counts["correct"] / counts["attempts"])],
        ["Median attempts a student", f"{history['p50']:,}"],
    ]
    tables = [Table("Attempts", [], attempts)]
    sources = {"Attempts": counts}
    if dialogues := run["dialogues"]:
        sources["Dialogues"] = dialogues
        rows = [
            ["Dialogues", f"{dialogues['dialogues']:,}"],
            ["Attempts with a dialogue", percent(dialogues["attempts_with_dialogue"] / counts["attempts"])],
            *([name, f"{dialogues[key]:,}"] for key, name in DIALOGUE_COUNTS.items()),
        ]
        tables.append(
            Table(
                "Dialogues", [], rows, f"Read by the {dialogues['engine']} engine, with {dialogues['model']}."
            )
        )
    changed = [
        [f"{source} {action}: {reason.replace('_', ' ')}", f"{count:,}"]
        for source, record in sources.items()
        for key, action in (("merged", "merged"), ("set_aside", "set aside"))
        for reason, count in record[key].items()
    ]
    notes = [note for note in counts["notes"] if "/" not in note]  # a file may be named after its student
    if private := len(counts["notes"]) - len(notes):
        notes.append(f"manifest.json has {counted(private, 'more note')} on the input files.")
    return Section(
        "data",
        "The data",
        [
            PROTOCOLS[split["protocol"]].format(**split)
            + f" {counted(split['validation_students'], 'validation student')} guided training and "
            "the choice of model.",
            Grid(tables),
            Table("What was merged or set aside", [], changed)
            if changed
            else "Nothing was merged or set aside.",
            *notes,
        ],
    )


def training(evaluation: Evaluation, run: Run) -> Section:
    curves = [
        figures.training(backbone, models, run)
        for backbone, models in figures.by_backbone(evaluation).items()
    ]
    longest = max([*run["timings_s"].values(), 1e-9])
    times = [
        [stage.capitalize(), Cell(f"{seconds:,.1f} s", bar=seconds / longest)]
        for stage, seconds in run["timings_s"].items()
    ]
    dialogues = run["dialogues"] or {}
    tokens = [[name, f"{dialogues[key]:,}"] for key, name in TOKENS.items() if dialogues.get(key) is not None]
    return Section(
        "training",
        "Training and cost",
        [
            Grid(
                curves,
                "Each line is the mean of the folds, up to the last epoch that all of them ran."
                * (run["split"]["folds"] > 1),
            ),
            Grid(
                [
                    Table("Time by stage", [], times),
                    Table("Tokens in the extract stage", [], tokens, "No other stage uses tokens."),
                ]
            ),
        ],
    )
