"""Settings that keep Ray, vLLM and S3 clients on this machine."""

import os
import socket
from pathlib import Path

ROOT = Path(__file__).parents[2]
PUBLIC_DATA = ROOT.parent / "shared" / "data"

LOCAL_ENV = {
    "RAY_ADDRESS": "local",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:1",  # until a test starts a server
    "AWS_ACCESS_KEY_ID": "test-key-id",
    "AWS_SECRET_ACCESS_KEY": "test-secret-0f3a9c",
    "AWS_DEFAULT_REGION": "us-east-1",
    "VLLM_NO_USAGE_STATS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
    "WANDB_MODE": "disabled",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_CPU_KVCACHE_SPACE": "1",
}


def keep_local():
    for name in [
        name for name in os.environ if name.startswith(("RAYKT_", "MLFLOW_", "AWS_PROFILE", "AWS_SESSION"))
    ]:
        del os.environ[name]
    os.environ.update(LOCAL_ENV)
    os.environ["PATH"] += os.pathsep + str(ROOT / ".tools" / "bin")


def free_ports(count):
    """Ports that are free now. The system's own choices lie above Ray's range for workers."""
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports
