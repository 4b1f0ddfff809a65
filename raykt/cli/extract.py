"""`raykt extract`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from raykt.cli import options
from raykt.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from raykt.config import Config
    from raykt.store import File, Term

Labels = Annotated[
    str | None,
    Option("--labels", metavar="FILE", help="A CSV of your own labels, to report the judge's agreement."),
]
LabelColumns = Annotated[
    list[str] | None,
    Option("--label-column", metavar="ITEM=COLUMN", help="The column that labels an item. Repeatable."),
]
Forget = Annotated[
    list[str] | None,
    Option("--forget", metavar="STUDENT", help="Erase a student's scores, and score nothing. Repeatable."),
]


def extract(
    term: options.Term = None,
    store: options.Store = None,
    attempts: options.Attempts = None,
    dialogues: options.Dialogues = None,
    labels: Labels = None,
    label_columns: LabelColumns = None,
    forget: Forget = None,
    config_file: options.ConfigFile = None,
    sets: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Score a term's dialogues, and write each attempt's features."""
    from raykt import cluster, ingest
    from raykt import extract as stage
    from raykt.config import load_config
    from raykt.schema import is_synthetic
    from raykt.store import Location, Term, mark_format

    with options.answering(as_json) as answer, cluster.session():
        flags = {"term": term, "store": store, "attempts": attempts, "dialogues": dialogues}
        config = load_config(config_file, sets or (), flags)
        place = Term.of(config.store, config.term)
        items = stage.load_rubric(config.extract).names
        inputs = ingest.find_inputs(config)
        if not inputs.dialogues:
            raise InputError(
                f"There are no dialogues under {place.input}/dialogues/. Add some, or give --dialogues."
            )
        table = ingest.read_attempts(inputs.attempts, config.ingest).table
        if forget:
            erased = _forget(forget, inputs.dialogues, table, config, place)
            return answer({"erased": erased}, f"Erased {erased:,} cached scores, and {place.features}")
        columns = _columns(label_columns or [], labels)
        labelled = stage.read_labels(Location.of(labels), table, items, columns) if labels else None

        mark_format(place.store)
        extraction = stage.extract(inputs.dialogues, table, config)
        features = stage.attempt_features(table, extraction.scores)
        if synthetic := is_synthetic(table):
            features = features.append_column("synthetic", [[True] * len(table)])
        file = place.features / f"{extraction.judge.key}.parquet"
        file.write_table(features.replace_schema_metadata({"judge": extraction.judge.model_dump_json()}))
        result = {"features": file.uri, "synthetic": synthetic} | extraction.summary
        if labelled:
            result["agreement"] = stage.agreement(table, features, labelled, config.seed)
        return answer(result, _text(result))


def _columns(pairs: list[str], labels: str | None) -> dict[str, str]:
    if pairs and not (labels and all("=" in pair for pair in pairs)):
        raise InputError("Give --label-column as ITEM=COLUMN, together with --labels FILE.")
    return dict(pair.split("=", 1) for pair in pairs)


def _forget(
    students: list[str], files: "list[File]", attempts: "pa.Table", config: "Config", term: "Term"
) -> int:
    import numpy as np

    from raykt.extract import forget
    from raykt.schema import codes

    student, names = codes(attempts["student_id"])
    numbers = [names.index(name).as_py() for name in students]
    if -1 in numbers:
        raise InputError(
            f"--forget: the attempts hold no student {students[numbers.index(-1)]!r}. "
            "Forget a student first, and then remove their rows."
        )
    term.features.delete()
    return forget(files, attempts, config, np.flatnonzero(np.isin(student, numbers)))


def _text(result: dict[str, Any]) -> str:
    counts = ", ".join(f"{result[name]:,} {name}" for name in ("scored", "reused", "failed", "shortened"))
    lines = [
        f"Dialogues{' (synthetic)' * result['synthetic']}: {counts}",
        f"Judge: {result['engine']}, {result['model']}",
    ]
    if result["refused"]:
        lines.append(f"Refused by a content filter: {result['refused']:,}")
    lines += [f"Set aside: {count:,} ({reason})" for reason, count in result["set_aside"].items()]
    for item, each in result.get("agreement", {}).items():
        auc = "undefined, for want of both a yes and a no" if each["auc"] is None else f"{each['auc']:.3f}"
        interval = "" if each["low"] is None else f" (95% interval {each['low']:.3f} to {each['high']:.3f})"
        lines.append(
            f"{item}: AUC {auc}{interval}; {each['attempts']:,} attempts, {each['yes']:,} labelled yes, "
            f"{each['unscored']:,} more with no score"
        )
    return "\n".join([*lines, f"Features: {result['features']}"])
