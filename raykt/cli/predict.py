"""`raykt predict`."""

from typing import Annotated

from typer import Option

from raykt.cli import options


def predict(
    attempts: Annotated[
        str, Option(metavar="URI", help="Questions (rows with a blank `correct`), and any new attempts.")
    ],
    out: Annotated[str, Option(metavar="FILE", help="A .csv or .parquet file: the given rows, with `p`.")],
    dialogues: Annotated[str | None, Option(metavar="URI", help="The new attempts' dialogues.")] = None,
    no_dialogues: Annotated[
        bool, Option("--no-dialogues", help="The new attempts had no dialogues.")
    ] = False,
    term: options.Term = None,
    store: options.Store = None,
    run: Annotated[str | None, Option(help="A run's id. Default: the champion.")] = None,
    model: options.Model = None,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Give each row its chance of a correct answer, from the term's champion or a named run."""
    from raykt.config import load_config
    from raykt.errors import InputError
    from raykt.ingest import find_inputs
    from raykt.store import Location, Term

    loaded = load_config(config, sets or (), {"term": term, "store": store})
    place, target = Term.of(loaded.store, loaded.term), Location.of(out)
    # Only what is named here: the term's own dialogues belong to other attempts.
    inputs = find_inputs(
        loaded.model_copy(update={"term": None, "attempts": attempts, "dialogues": dialogues})
    )
    if not out.lower().endswith((".csv", ".parquet")):
        raise InputError(f"--out {out}: end the name in .csv or .parquet.")
    if any(file.uri == target.uri for file in inputs.attempts + inputs.dialogues):
        raise InputError(f"--out {out} is also an input. Choose another name.")

    from raykt.predict import open_model, predict
    from raykt.spreadsheet import to_csv

    with options.answering(as_json) as answer:
        served = open_model(place, run, model, in_memory=False)
        table, read = predict(served, inputs, loaded, no_dialogues)
        if out.lower().endswith(".csv"):
            target.write(to_csv(table))
        else:
            target.write_table(table)
        counts = {"rows": len(table), "questions": read.table["correct"].null_count}
        counts |= {
            name: table[name].to_pylist().count(True) for name in ("new_student", "new_item", "new_skill")
        }
        lines = [
            f"Wrote {len(table):,} rows to {target}, from {served.model.name} of run {served.run_id}"
            + " (trained on synthetic data)" * served.synthetic,
            "Questions: {questions:,}. Rows with a new student: {new_student:,}; item: {new_item:,}; "
            "skill: {new_skill:,}.".format(**counts),
            *(f"Set aside, with no p: {count:,} ({why})" for why, count in read.summary["set_aside"].items()),
        ]
        facts = {"out": target.uri, "run_id": served.run_id, "model": served.model.name}
        answer(facts | counts | {"set_aside": read.summary["set_aside"]}, "\n".join(lines))
