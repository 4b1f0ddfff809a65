from pathlib import Path

import pytest

from tests.support.mlflow_server import MLFLOW, mlflow_server


@pytest.fixture
def server(tmp_path):
    if not MLFLOW.exists():
        pytest.skip("the MLflow server's environment, .venv-mlflow, is not installed")
    with mlflow_server(tmp_path) as uri:
        yield uri


def test_runs_are_logged_once_and_the_mark_follows_the_champion(server, night, nights, command, tmp_path):
    from mlflow import MlflowClient

    client, setting = MlflowClient(server), f"--set=notify.mlflow_uri={server}"

    def logged():
        experiment = client.get_experiment_by_name("raykt-2024F")
        return sorted(client.search_runs([experiment.experiment_id]), key=lambda run: run.info.start_time)

    def marks():
        return [(run.info.run_name, run.data.tags["champion"]) for run in logged()]

    (nights.term.input / "attempts/pupil-4711's.csv").write(b"student_id,skill_id,correct\n")
    first, _ = night(120)
    same, log = night(120, setting)
    assert same["status"] == "unchanged" and "Could not" not in log
    second, _ = night(125, setting)
    assert marks() == [(first["run_id"], "false"), (second["run_id"], "true")]
    command("rollback", *nights.where)
    assert marks() == [(first["run_id"], "true"), (second["run_id"], "false")]
    command("promote", second["run_id"], *nights.where)
    assert marks() == [(first["run_id"], "false"), (second["run_id"], "true")]

    run = logged()[1]
    assert run.info.status == "FINISHED" and run.data.params["train.model.epochs"] == "2"
    assert run.data.metrics["auc"] == second["headline"]["dkt/baseline"]["auc"]
    assert run.data.metrics["live.log_loss"] == second["live"]["log_loss"]
    (report,) = tmp_path.glob(f"mlartifacts/*/{run.info.run_id}/artifacts/report.html")
    assert second["run_id"] in report.read_text()
    for file in filter(Path.is_file, [*tmp_path.glob("mlflow.db*"), *tmp_path.glob("mlartifacts/**/*")]):
        assert b"pupil" not in file.read_bytes(), file
