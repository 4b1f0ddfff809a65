"""`raykt validate`."""

from collections import Counter, deque
from typing import Any

from raykt.cli import options

_LISTED_ROWS = 1000  # in --json, for each reason


def validate(
    term: options.Term = None,
    store: options.Store = None,
    attempts: options.Attempts = None,
    dialogues: options.Dialogues = None,
    config_file: options.ConfigFile = None,
    sets: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Read the inputs and say what a run would see."""
    from raykt.config import load_config
    from raykt.evaluate import cohort_sizes
    from raykt.ingest import DialogueTally, find_inputs, matched_dialogues, read_attempts

    flags = {"term": term, "store": store, "attempts": attempts, "dialogues": dialogues}
    config = load_config(config_file, sets or (), flags)
    with options.answering(as_json) as answer:
        inputs, tally = find_inputs(config), DialogueTally()
        read = read_attempts(inputs.attempts, config.ingest)
        deque(matched_dialogues(inputs.dialogues, read.table, config.ingest, tally), maxlen=0)
        talk = tally.summary
        result = read.summary | {name: talk[name] for name in ("dialogues", "attempts_with_dialogue")}
        for name in ("merged", "set_aside"):
            result[name] = result[name] | {
                f"dialogue: {reason}": count for reason, count in talk[name].items()
            }
        result["dialogue_files"] = [
            file | {"unread_columns": tally.unread_columns.get(file["name"], [])} for file in talk["files"]
        ]
        result["cohorts"] = cohort_sizes(read.table, config.evaluate)
        result["problems"] = _listed(read.set_aside) + _listed(tally.set_aside)
        problems = {"Rows set aside": read.problems, "Dialogues set aside": tally.problems}
        answer(result, _text(result, problems))


def _listed(set_aside: Any) -> list[dict[str, Any]]:
    import numpy as np

    from raykt.schema import codes

    reason, names = codes(set_aside["reason"])
    first = [np.flatnonzero(reason == index)[:_LISTED_ROWS] for index in range(len(names))]
    return set_aside.take(np.sort(np.concatenate(first))).to_pylist() if first else []


def _text(result: dict[str, Any], problems: dict[str, str]) -> str:
    attempts = result["attempts"]
    lines = [
        f"{attempts:,} attempts by {result['students']:,} students, from {result['rows']:,} rows",
        f"{result['correct']:,} correct ({result['correct'] / attempts:.0%}), "
        f"{result['skills']:,} skills, {result['items']:,} items",
        f"{result['dialogues']:,} dialogues, for {result['attempts_with_dialogue']:,} attempts "
        f"({result['attempts_with_dialogue'] / attempts:.0%})",
    ]
    sections = {
        "Files": _files(result["files"] + result["dialogue_files"]),
        "Merged": "\n".join(f"  {count:,} {reason}" for reason, count in result["merged"].items()),
        **problems,
        "Notes": "\n".join(f"  {note}" for note in result["notes"]),
    }
    for cohorting, cohorts in result["cohorts"].items():
        rows = [f"  {one['cohort']:<20}{one['students']:>12,}{one['attempts']:>12,}" for one in cohorts]
        sections[f"{f'Cohorts by {cohorting}':<22}{'students':>12}{'attempts':>12}"] = "\n".join(rows)
    text = "\n\n".join(["\n".join(lines), *(f"{title}\n{body}" for title, body in sections.items() if body)])
    return options.printable(text)


def _reading(file: dict[str, Any]) -> str:
    """A file's format, how its columns are mapped, and which are not read."""
    mapped = (name if name == column else f"{name} = {column}" for name, column in file["columns"].items())
    lines = [file["format"], ", ".join(mapped)]
    if file["unread_columns"]:
        lines.append(f"unread: {', '.join(file['unread_columns'])}")
    return "\n    ".join(lines)


def _files(files: list[dict[str, Any]]) -> str:
    """Files that are read alike share an entry."""
    readings = [_reading(file) for file in files]
    first = dict(zip(reversed(readings), reversed(files), strict=True))
    return "\n".join(
        f"  {first[reading]['name']}{f' and {count - 1:,} more' if count > 1 else ''}: {reading}"
        for reading, count in Counter(readings).items()
    )
