"""What MLflow is told of a term. Its client runs in a process of its own, which a time limit can end."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from raykt.config.notify import NotifyConfig
from raykt.console import say
from raykt.notify.redaction import without_file_names
from raykt.store import Manifest, Term, flattened, manifests, read_pointer

FILES = "report.html", "metrics.csv"
PATH_SETTINGS = "attempts", "dialogues"  # a file may be named for a student
CLIENT = Path(__file__).with_name("mlflow_client.py")
CLIENT_ENVIRONMENT = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
CLIENT_DEFAULTS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2"}


def update_mlflow(config: NotifyConfig, term: Term, run_id: str | None) -> None:
    """Log this run and the champion's, unless MLflow has them, and move the champion's mark."""
    if config.mlflow_uri is None:
        return
    if find_spec("mlflow") is None:
        say("Nothing was logged to MLflow, as its client is missing. Install raykt's `mlflow` extra.")
        return
    champion, published = read_pointer(term).champion, manifests(term)
    wanted = {run_id, champion and champion.run_id}
    request = {
        "uri": config.mlflow_uri,
        "experiment": config.mlflow_experiment or f"raykt-{term.name}",
        "term": term.name,
        "champion": champion and {"run_id": champion.run_id, "model": champion.model},
        "runs": [_entry(term, run, published) for run in published if run["run_id"] in wanted],
    }
    try:
        client = subprocess.run(
            [sys.executable, "-P", CLIENT],
            input=json.dumps(request),
            env=CLIENT_DEFAULTS | dict(os.environ) | CLIENT_ENVIRONMENT,
            capture_output=True,
            text=True,
            timeout=config.timeout_s,
        )
    except subprocess.TimeoutExpired:
        say(f"Could not log to MLflow at {config.mlflow_uri} (no answer in {config.timeout_s:g} s).")
        return
    if client.returncode:
        last_line = client.stderr.strip().rpartition("\n")[2]
        say(f"Could not log to MLflow at {config.mlflow_uri} ({last_line[:300]}).")


def _entry(term: Term, run: Manifest, published: list[Manifest]) -> dict[str, Any]:
    folder, files = term.runs / run["run_id"], {}
    for name in FILES:
        with suppress(FileNotFoundError):  # the report quotes earlier runs too
            files[name] = without_file_names((folder / name).read().decode(), published)
    figures = run["headline"][run["chosen"]] | {
        "models": run["headline"],
        "data": {key: run["data"].get(key) for key in ("attempts", "students", "skills", "items")},
        "live": run.get("live"),
        "backtest": run.get("backtest"),
    }
    settings = {key: value for key, value in run["config"].items() if key not in PATH_SETTINGS}
    return {
        "run_id": run["run_id"],
        "started_at": run["started_at"],
        "params": {key: str(value) for key, value in flattened(settings).items()},
        "metrics": {key: value for key, value in flattened(figures).items() if type(value) in (int, float)},
        "tags": {
            "raykt.folder": folder.uri,
            "raykt.chosen": run["chosen"],
            "raykt.synthetic": json.dumps(run["synthetic"]),
            "raykt.reason": without_file_names(run["promotion"]["reason"], [run]),
        },
        "files": files,
    }
