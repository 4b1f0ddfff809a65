"""Each use of Ray's private names, on a real Ray. These fail when Ray changes one.

Three more are held elsewhere: no spare GPU in `test_autoscaling.py`, GPUs given back in
`tests/extract/test_pool.py`, and reading a RayCluster in `test_capacity.py`.
"""

import ast
import ipaddress
import os
import re
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from raykt import cluster
from raykt.cluster import ray_internals
from raykt.errors import RayktError
from raykt.store import Location
from tests.cluster.machines import wait_for
from tests.support.environment import ROOT

WORDS = "my-dog-Biscuit"
PRIVATE = re.compile(r"(?<!\w)_(?!_)\w|__internal")


def private_uses(source):
    """Imports and texts that name a private part of Ray, and another object's private attributes."""
    uses_ray = re.search(r"\b(import|from) ray\b", source)
    for node in ast.walk(ast.parse(source)):
        names = []
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [prefix + alias.name for alias in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names = node.value.split()[:1]
        elif isinstance(node, ast.Attribute) and uses_ray and ast.unparse(node.value) not in ("self", "os"):
            names = [f"ray.{node.attr}"]
        for name in names:
            if name.startswith("unittest.") or (name.startswith(("ray.", "node:")) and PRIVATE.search(name)):
                yield name


def test_one_file_names_rays_private_parts_and_none_imports_mock():
    uses = {file: list(private_uses(file.read_text())) for file in (ROOT / "raykt").rglob("*.py")}
    allowed = uses.pop(ROOT / "raykt/cluster/ray_internals.py")

    assert {file: names for file, names in uses.items() if names} == {}
    assert allowed and not any(name.startswith("unittest") for name in allowed)


@pytest.mark.parametrize(
    "source",
    [
        "from ray._private import worker",
        "from ray.data import _internal",
        "import ray; dataset._create_executor()",
        "import_module('ray.data._internal.util')",
        "{'node:__internal_head__': 1}",
        "from unittest import mock",
    ],
)
def test_a_private_use_is_found(source):
    assert list(private_uses(source))


def test_a_name_that_ray_has_moved_stops_the_run(monkeypatch):
    monkeypatch.delattr("ray._private.node.Node.start_api_server")
    with pytest.raises(RayktError, match=r"install ray==2\.\d+"), ray_internals.no_metadata_requests():
        pass


def test_ray_names_metadata_addresses_only_where_we_know_of_them():
    """Usage statistics run in the API server, which is left out. The others need a TPU, or are never run."""
    import ray

    folder, address = Path(ray.__file__).parent, re.compile(rb"169\.254\.169\.254|metadata\.google\.internal")
    sources = {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*.py")}

    assert {name for name, source in sources.items() if address.search(source)} == {
        "_common/usage/usage_lib.py",
        "_private/accelerators/tpu.py",
        "_private/test_utils.py",
        "experimental/sandbox/config.py",
    }
    callers = re.compile(rb"get_cluster_config_to_report|get_cloud_from_metadata_requests")
    assert {name for name, source in sources.items() if callers.search(source)} == {
        "_common/usage/usage_lib.py",
        "autoscaler/_private/_azure/node_provider.py",
        "dashboard/modules/usage_stats/usage_stats_head.py",
    }


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """A private Ray, in a process that had imported Ray with its default on Linux: to use the network."""
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")  # so even a failing test asks no metadata address
    earlier = psutil.Process().children(recursive=True)
    with pytest.MonkeyPatch.context() as patch, cluster.session():
        patch.setenv("HOME", str(home))
        patch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True)
        cluster.connect(Location.of(home))
        started = [each for each in psutil.Process().children(recursive=True) if each not in earlier]
        yield SimpleNamespace(home=home, processes=started)


def test_a_private_ray_has_no_api_server(private):
    commands = [" ".join(each.cmdline()) for each in private.processes]

    assert any("gcs_server" in command for command in commands)
    assert not any(re.search(r"dashboard/dashboard\.py|ray-dashboard", command) for command in commands)


def test_a_private_ray_listens_on_loopback_alone(private):
    sockets = [socket for each in private.processes for socket in each.net_connections("tcp")]
    addresses = {socket.laddr.ip.removeprefix("::ffff:") for socket in sockets if socket.status == "LISTEN"}

    assert addresses and all(ipaddress.ip_address(address).is_loopback for address in addresses)


def test_a_private_ray_is_outside_our_process_group(private):
    assert os.getpgrp() not in {os.getpgid(each.pid) for each in private.processes}


def test_a_private_ray_writes_nothing_into_the_home(private):
    assert [file.name for file in private.home.iterdir()] == ["ray_bootstrap_config.yaml"]


def test_a_notice_that_quotes_a_worker_is_not_printed(private, capfd):
    import ray

    @ray.remote(num_cpus=0)
    def send(notice):
        ray._private.utils.push_error_to_driver(ray._private.worker.global_worker, "test", notice)

    ray.get(send.remote(f"ValueError: {WORDS}"))
    ray.get(send.remote("The node with address: 127.0.0.9 and name x has been marked dead"))
    printed = []

    def second_has_come():
        printed.extend(capfd.readouterr())
        return "127.0.0.9" in "".join(printed)

    wait_for(second_has_come, "the notices", 60)
    assert "".join(printed) == "Lost the node at 127.0.0.9\n"
