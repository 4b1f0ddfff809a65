"""Machines for Ray to run on: this one, or Linux namespaces that share only a network."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

NAMESPACES = ["--net", "--mount", "--pid", "--uts", "--ipc"]


def wait_for(condition, what, timeout_s=240):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.25)
    return value


def short_folder(stack):
    """Ray keeps sockets in it, and a socket's path has room for 107 bytes."""
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rk", ignore_cleanup_errors=True)))


class Machine:
    """This machine, with a home and a temporary folder apart from everyone else's."""

    ip = "127.0.0.1"

    def __init__(self, disk, seen_at=None):
        self.disk, self.home = disk, seen_at or disk  # one folder, from outside and from inside
        self.prefix, self.processes = [], []
        disk.mkdir()
        (disk / "ray_bootstrap_config.yaml").write_text("{}")  # or a head asks cloud metadata addresses
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.home),
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def start(self, command, env, log):
        env = {name: value for name, value in (os.environ | self.env | env).items() if value is not None}
        with log.open("w") as output:
            process = subprocess.Popen(
                [*self.prefix, *map(str, command)],
                env=env,
                cwd=self.disk,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self.processes.append(process)
        return process

    def kill(self):
        for process in self.processes:
            if process.poll() is None:
                root = psutil.Process(process.pid)
                for each in [root, *root.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
                process.wait()


class Namespace(Machine):
    """Its own address, processes and /dev/shm, and one folder for its files. Others' are read-only.

    It has no name and no route out, and it ends with its first process, which ends when the tests do.
    """

    def __init__(self, disk, seen_at, ip):
        super().__init__(disk, seen_at)
        self.ip = ip
        self.env |= {"GLOO_SOCKET_IFNAME": "eth0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": None}
        script = f"""
            mount --bind "{disk}" "{seen_at}"
            mount --bind "{sys.prefix}" "{sys.prefix}"  # Python keeps its bytecode here
            mount -t tmpfs tmpfs /dev/shm
            mount -o remount,bind,ro "$(findmnt -no TARGET -T "{disk}" | tail -1)"
            mount -o remount,bind,ro /
            echo {ip} > /proc/sys/kernel/hostname
            ip link set lo up
            echo ready
            cat
        """
        self.holder = subprocess.Popen(
            ["unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc", "bash", "-ec", script + ":"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert (line := self.holder.stdout.readline()) == b"ready\n", line
        (self.first,) = psutil.Process(self.holder.pid).children()
        self.prefix = ["nsenter", f"--target={self.first.pid}", *NAMESPACES, f"--wdns={seen_at}"]

    def ip_commands(self, *commands):
        subprocess.run([*self.prefix, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)

    def kill(self):
        """As a power cut: every process at once."""
        with suppress(psutil.NoSuchProcess):
            self.first.kill()
        self.holder.wait()
        super().kill()


class Network(ExitStack):
    """A switch in a namespace of its own, with one cable to this machine, which is at `ip`."""

    def __enter__(self):
        if not all(map(shutil.which, ["ip", "nsenter", "unshare", "findmnt"])):
            pytest.skip("iproute2 and util-linux are not installed")
        probe = ["unshare", *NAMESPACES, "--fork", "--mount-proc", "ip", "link", "add", "type", "veth"]
        if subprocess.run(probe, capture_output=True).returncode:
            pytest.skip("making network namespaces needs root")
        self.subnet = f"198.18.{secrets.randbelow(256)}"  # reserved for testing networks
        self.ip, self.machines = f"{self.subnet}.1", []
        with ExitStack() as guard:
            guard.push(self)
            self.folder = short_folder(self)
            (self.folder / "m").mkdir()
            self.switch = self._namespace()
            cable = f"raykt{secrets.token_hex(3)}"
            self.switch.ip_commands("link add switch up type bridge")
            commands = [
                f"link add {cable} up type veth peer name uplink netns {self.switch.first.pid}",
                f"address add {self.ip}/24 dev {cable}",
            ]
            subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)
            self.switch.ip_commands("link set uplink up master switch")
            guard.pop_all()
        return self

    def machine(self):
        machine = self._namespace()
        port = f"port{len(self.machines)}"
        ends = f"{port} netns {self.switch.first.pid} type veth peer name eth0 netns {machine.first.pid}"
        subprocess.run(["ip", "link", "add", *ends.split()], check=True)
        self.switch.ip_commands(f"link set {port} up master switch")
        machine.ip_commands(f"address add {machine.ip}/24 dev eth0", "link set eth0 up")
        return machine

    def _namespace(self):
        number = len(self.machines) + 2
        machine = Namespace(self.folder / str(number), self.folder / "m", f"{self.subnet}.{number}")
        self.callback(machine.kill)
        self.machines.append(machine)
        return machine
