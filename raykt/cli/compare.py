"""`raykt runs --compare`: what changed from one run to another."""

import json
from typing import TYPE_CHECKING, Any

from raykt.cli import options

if TYPE_CHECKING:
    from raykt.store import Manifest

SECTIONS = "config", "data", "versions", "model", "metrics", "live", "backtest"
LISTED_FILES = 10  # of each kind of change, in the text


def compare_runs(a: "Manifest", b: "Manifest") -> dict[str, Any]:
    """Each section has only what differs, as `{KEY: {"a": …, "b": …}}`. What a run lacks is null."""
    in_a, in_b = _sections(a), _sections(b)
    changes: dict[str, Any] = {"a": a["run_id"], "b": b["run_id"], "inputs": _input_changes(a, b)}
    for section in SECTIONS:
        before, after = in_a[section], in_b[section]
        changes[section] = {
            key: {"a": before.get(key), "b": after.get(key)}
            for key in before | after
            if before.get(key) != after.get(key)
        }
    return changes


def comparison_text(changes: dict[str, Any]) -> str:
    blocks = [[f"A: {changes['a']}", f"B: {changes['b']}"], _inputs_text(changes["inputs"])]
    for section in SECTIONS:
        rows = [_row(key, **values) for key, values in changes[section].items()]
        blocks.append(options.columns([[section, "A", "B", "change"], *rows]) if rows else [])
    if same := [name for name, block in zip(("inputs", *SECTIONS), blocks[1:], strict=True) if not block]:
        blocks.append([f"No difference in: {', '.join(same)}."])
    return options.printable("\n\n".join("\n".join(block) for block in blocks if block))


def _sections(run: "Manifest") -> dict[str, dict[str, Any]]:
    from raykt.store import flattened

    def without(values: dict[str, Any] | None, *keys: str) -> dict[str, Any]:
        return {key: value for key, value in (values or {}).items() if key not in keys}

    def figures(score: dict[str, Any] | None) -> dict[str, Any]:
        return {key: value for key, value in (score or {}).items() if not isinstance(value, dict | list)}

    dialogues = run["dialogues"] or {}
    readings = [file["columns"] for file in run["data"].get("files", [])]
    sections = {
        "config": run["config"],
        "data": without(run["profile"], "dialogues")
        | without(run["data"], "files", "notes")
        | {
            "columns": sorted({name for columns in readings for name in columns}),
            "synthetic": run["synthetic"],
            "dialogues": {key: dialogues.get(key) for key in ("dialogues", "failed", "refused", "set_aside")},
        },
        "versions": run["versions"] | {"store_format": run["format"]},
        "model": {
            "chosen": run["chosen"],
            "trained": sorted(run["models"]),
            "judge": {key: dialogues.get(key) for key in ("engine", "model")},
            "split": run["split"],
            "after": run.get("after"),
            "carried": run.get("carried", False),
            "passed": run["promotion"]["promote"],
        },
        "metrics": {"chosen": run["headline"][run["chosen"]]} | run["headline"],
        "live": figures(run.get("live")),
        "backtest": figures(run.get("backtest")),
    }
    return {name: flattened(values) for name, values in sections.items()}


def _input_changes(a: "Manifest", b: "Manifest") -> dict[str, list[str]]:
    before, after = (
        {file["uri"]: file["sha256"] for files in run["inputs"].values() for file in files} for run in (a, b)
    )
    return {
        "added": sorted(after.keys() - before.keys()),
        "removed": sorted(before.keys() - after.keys()),
        "changed": sorted(uri for uri in before.keys() & after.keys() if before[uri] != after[uri]),
    }


def _inputs_text(inputs: dict[str, list[str]]) -> list[str]:
    rows = []
    for change, uris in inputs.items():
        rows += [[f"  {change}", uri] for uri in uris[:LISTED_FILES]]
        if len(uris) > LISTED_FILES:
            rows.append([f"  {change}", f"and {len(uris) - LISTED_FILES:,} more"])
    return ["inputs", *options.columns(rows)] if rows else []


def _row(key: str, a: Any, b: Any) -> list[str]:
    change = ""
    if isinstance(a, list) and isinstance(b, list):
        added, removed = [each for each in b if each not in a], [each for each in a if each not in b]
        if added or removed:
            change = ", ".join([*(f"+{each}" for each in added), *(f"-{each}" for each in removed)])
            a, b = f"{len(a)} listed", f"{len(b)} listed"
    if type(a) in (int, float) and type(b) in (int, float):
        change = f"{b - a:+,}" if isinstance(b - a, int) else f"{b - a:+.3g}"
    return [f"  {key}", _cell(a), _cell(b), change]


def _cell(value: Any) -> str:
    if value is None:
        return "–"
    if isinstance(value, float):
        return f"{value:.4g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
