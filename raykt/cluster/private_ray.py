"""What makes a Ray of our own private: it talks to no other machine, and leaves nothing behind."""

import os
import secrets
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from raykt.cluster import host, ray_internals

LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "GLOO_SOCKET_IFNAME": "lo", "VLLM_HOST_IP": "127.0.0.1"}


@contextmanager
def kept_to_this_machine() -> Iterator[None]:
    """Call `ray.init` inside this. The processes that it starts inherit these variables."""
    token = {"RAY_AUTH_TOKEN": secrets.token_hex(32)}  # or Ray would write one into the user's home
    with (
        host.environment_kept(LOOPBACK | token),
        ray_internals.loopback_only(),
        ray_internals.apart_from_our_process_group(),
        ray_internals.no_metadata_requests(),
    ):
        ray_internals.forget_auth_token()
        yield


@contextmanager
def nothing_left_behind(shut_down: Callable[[], None]) -> Iterator[None]:
    """Ends the Ray that is started inside this. `shut_down` alone misses busy workers and a half-made Ray."""
    earlier = psutil.Process().children()
    try:
        yield
    finally:
        servers, descendants = _ray_processes(but=earlier)
        try:
            shut_down()
        finally:
            for server in servers:
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)  # with whatever it has started since
            for process in servers + descendants:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            ray_internals.forget_auth_token()


def _ray_processes(but: list[psutil.Process]) -> tuple[list[psutil.Process], list[psutil.Process]]:
    """Ray's two servers among this process's children, and the workers and agents that they started."""
    servers, descendants = [], []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if child not in but and child.name() in ("gcs_server", "raylet"):
                servers.append(child)
                descendants += child.children(recursive=True)
    return servers, descendants
