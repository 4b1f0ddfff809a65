"""A program that gives MLflow the request of `tracking.py`, from standard input. It is safe to repeat."""

import json
import re
import sys
from datetime import datetime
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run


def update(request: dict[str, Any]) -> None:
    client, term, champion = MlflowClient(request["uri"]), request["term"], request["champion"]
    name = request["experiment"]
    experiment = client.get_experiment_by_name(name)
    experiment_id = experiment.experiment_id if experiment else client.create_experiment(name)

    def tagged(tag: str, value: str) -> list[Run]:
        condition = f"tags.`raykt.term` = '{term}' and tags.`{tag}` = '{value}'"
        return list(client.search_runs([experiment_id], condition))

    for entry in request["runs"]:
        started_ms = int(datetime.fromisoformat(entry["started_at"]).timestamp() * 1000)
        tags = entry["tags"] | {"raykt.term": term, "raykt.run_id": entry["run_id"], "champion": "false"}
        found = tagged("raykt.run_id", entry["run_id"])
        run = found[0] if found else client.create_run(experiment_id, started_ms, tags, entry["run_id"])
        if run.info.status != "FINISHED":  # it is new, or an earlier try was cut short
            _fill(client, run.info.run_id, entry, started_ms)

    if champion is None:
        return
    for run in tagged("champion", "true"):
        if run.data.tags["raykt.run_id"] != champion["run_id"]:
            client.set_tag(run.info.run_id, "champion", "false")
    for run in tagged("raykt.run_id", champion["run_id"]):
        client.set_tag(run.info.run_id, "raykt.served", champion["model"])
        client.set_tag(run.info.run_id, "champion", "true")


def _fill(client: MlflowClient, run_id: str, entry: dict[str, Any], time_ms: int) -> None:
    params = {_allowed_name(key): value for key, value in entry["params"].items()}
    client.log_batch(
        run_id,
        metrics=[Metric(_allowed_name(key), value, time_ms, 0) for key, value in entry["metrics"].items()],
        params=[Param(key, value) for key, value in params.items()],
    )
    for name, text in entry["files"].items():
        client.log_text(run_id, text, name)
    client.set_terminated(run_id)


def _allowed_name(key: str) -> str:
    return re.sub(r"[^\w./ -]", "_", key)


if __name__ == "__main__":
    update(json.load(sys.stdin))
