"""The sections on the run itself: the data, training and cost."""

from raykt.evaluate import Evaluation
from raykt.report import figures
from raykt.report.blocks import Cell, Grid, Section, Table, counted, percent
from raykt.store import Manifest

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


def data(manifest: Manifest) -> Section:
    counts, history, split = manifest["data"], manifest["profile"]["history"], manifest["split"]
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
    if dialogues := manifest["dialogues"]:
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


def training(evaluation: Evaluation, manifest: Manifest) -> Section:
    curves = [
        figures.training(backbone, models, manifest)
        for backbone, models in figures.by_backbone(evaluation).items()
    ]
    longest = max([*manifest["timings_s"].values(), 1e-9])
    times = [
        [stage.capitalize(), Cell(f"{seconds:,.1f} s", bar=seconds / longest)]
        for stage, seconds in manifest["timings_s"].items()
    ]
    dialogues = manifest["dialogues"] or {}
    tokens = [[name, f"{dialogues[key]:,}"] for key, name in TOKENS.items() if dialogues.get(key) is not None]
    return Section(
        "training",
        "Training and cost",
        [
            Grid(
                curves,
                "Each line is the mean of the folds, up to the last epoch that all of them ran."
                * (manifest["split"]["folds"] > 1),
            ),
            Grid(
                [
                    Table("Time by stage", [], times),
                    Table("Tokens in the extract stage", [], tokens, "No other stage uses tokens."),
                ]
            ),
        ],
    )
