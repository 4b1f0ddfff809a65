"""A Ray of our own: on the loopback address, with only the processes that one job needs."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest import mock

_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_HOST_IP": "127.0.0.1",
    # Without one, Ray writes a token into the user's home. It caches the token, so a process keeps one.
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}


@contextmanager
def private_ray(options: dict[str, Any]) -> Iterator[None]:
    import ray
    from ray._private import node, ray_constants

    with ExitStack() as undo:
        for name in _ENVIRONMENT.keys() - os.environ.keys():
            os.environ[name] = _ENVIRONMENT[name]
            undo.callback(os.environ.pop, name, None)
        undo.callback(_stop)
        # Even with no dashboard, Ray starts an API server whose one task is usage statistics, and which
        # asks cloud metadata addresses where it runs. No public option leaves it out, nor the two monitors.
        with (
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            mock.patch.multiple(
                node.Node,
                start_api_server=lambda self, **_: setattr(self, "_webui_url", ""),
                start_monitor=mock.DEFAULT,
                start_log_monitor=mock.DEFAULT,
            ),
        ):
            ray.init(address="local", include_dashboard=False, **options)
        yield


def _stop() -> None:
    """Ray would give its node a second to drain, and leave the workers to notice that it has gone."""
    import psutil
    import ray
    from ray._private import node

    kill_all = node.Node.kill_all_processes

    def kill_now(self: Any, **options: Any) -> None:
        started = []
        for each in self.all_processes.get("raylet", ()):
            with suppress(psutil.NoSuchProcess):
                started += psutil.Process(each.process.pid).children(recursive=True)
        kill_all(self, **options | {"allow_graceful": False})
        for process in started:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    with mock.patch.object(node.Node, "kill_all_processes", kill_now):
        ray.shutdown()


def local_gpus() -> float:
    """The GPUs that a private Ray would have, without starting one."""
    from ray._private.resource_and_label_spec import ResourceAndLabelSpec

    return ResourceAndLabelSpec().resolve(is_head=True, node_ip_address="127.0.0.1").num_gpus or 0
