"""A real MLflow tracking server on the loopback address."""

import os
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests.support.environment import free_ports

MLFLOW = Path(sys.prefix).parent / ".venv-mlflow/bin/mlflow"
# Nothing but the tracking server, and no request to any other host.
ENVIRONMENT = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}


@contextmanager
def mlflow_server(folder):
    """Yields its address."""
    (port,) = free_ports(1)
    uri, log = f"http://127.0.0.1:{port}", folder / "mlflow.log"
    options = ["--host=127.0.0.1", f"--port={port}", "--workers=1", "--backend-store-uri=sqlite:///mlflow.db"]
    environment = os.environ | ENVIRONMENT | {"PATH": f"{MLFLOW.parent}{os.pathsep}{os.environ['PATH']}"}
    with log.open("w") as output:
        server = subprocess.Popen(
            [MLFLOW, "server", *options],
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        while not _answers(f"{uri}/health"):
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        yield uri
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _answers(url):
    try:
        urllib.request.urlopen(url, timeout=5).close()
    except OSError:
        return False
    return True
