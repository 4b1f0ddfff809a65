"""A Ray cluster that `ray start` made, with token auth on, and jobs submitted to it."""

import json
import re
import secrets
import shlex
from collections import Counter
from contextlib import ExitStack

import httpx

from raykt.config.simulate import Shape
from raykt.simulate import simulate
from raykt.store import Location
from tests.cluster.machines import wait_for
from tests.support.environment import LOCAL_ENV, free_ports

QUICK = {
    "OMP_NUM_THREADS": "1",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "4000",
    "RAY_health_check_failure_threshold": "3",
    "RAY_task_events_report_interval_ms": "200",
}


class Cluster:
    """`env` is what a deployment gives every node. The submitter gets none of it but the token."""

    def __init__(self, head, env, *options):
        self.head, self.machines, self.jobs = head, [], 0
        self.token = secrets.token_hex(32)
        self.auth = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": self.token, "RAY_ADDRESS": None}
        port, dashboard, client, *metrics = free_ports(5)
        names = "AUTOSCALER_METRIC_PORT", "DASHBOARD_METRIC_PORT"
        self.env = QUICK | self.auth | dict(zip(names, map(str, metrics), strict=True)) | env
        self.address, self.url = f"{head.ip}:{port}", f"http://{head.ip}:{dashboard}"
        headers = {"Authorization": f"Bearer {self.token}"}
        self.api = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        ports = f"--port={port}", f"--dashboard-port={dashboard}", f"--ray-client-server-port={client}"
        self._start(
            head, "--head", f"--temp-dir={head.home}/ray", f"--dashboard-host={head.ip}", *ports, *options
        )

    def __enter__(self):
        with ExitStack() as guard:
            guard.push(self)
            self.wait_until_up()
            guard.pop_all()
        return self

    def __exit__(self, failure, *_):
        if failure:
            print((self.head.disk / "start.log").read_text()[-3000:])
        self.api.close()
        for machine in self.machines:
            machine.kill()

    def add(self, machine, *options):
        self._start(machine, f"--address={self.address}", *options)
        return machine

    def _start(self, machine, *options):
        command = ["ray", "start", "--block", f"--node-ip-address={machine.ip}", *options]
        command += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        machine.start([*command, "--object-store-memory=300000000"], self.env, machine.disk / "start.log")
        self.machines.append(machine)

    def wait_until_up(self):
        def started(machine):
            log = (machine.disk / "start.log").read_text()
            assert "Ray runtime started" in log or machine.processes[0].poll() is None, log
            return "Ray runtime started" in log

        wait_for(lambda: all(map(started, self.machines)), "Ray to start")

    def submit(self, command):
        self.jobs += 1
        log = self.head.disk / f"submit-{self.jobs}.txt"
        env = self.auth | {"RAY_API_SERVER_ADDRESS": self.url, "NO_PROXY": self.head.ip}
        return Job(
            self, self.head.start(["ray", "job", "submit", "--", *shlex.split(command)], env, log), log
        )

    def list(self, kind, **equal):
        """Nodes, actors or tasks, from Ray's state API."""
        query = {"limit": 10_000, "detail": kind == "actors", "filter_predicates": ["="] * len(equal)}
        query |= {"filter_keys": [*equal], "filter_values": [*equal.values()]}
        return (
            self.api.get(f"/api/v0/{kind}", params=query)
            .raise_for_status()
            .json()["data"]["result"]["result"]
        )

    def ips(self):
        return {node["node_id"]: node["node_ip"] for node in self.list("nodes")}

    def files_holding(self, texts):
        """Of all that any node wrote, Ray's logs and temporary files among it."""
        files = [file for machine in self.machines for file in machine.disk.rglob("*") if file.is_file()]
        assert any(file.name == "raylet.out" for file in files)
        pattern = re.compile(b"|".join(re.escape(text.encode()) for text in texts))
        return {str(file): found[0] for file in files if (found := pattern.search(file.read_bytes()))}

    @property
    def secrets(self):
        return [self.token, LOCAL_ENV["AWS_SECRET_ACCESS_KEY"]]


class Job:
    def __init__(self, cluster, process, output):
        self.cluster, self.process, self.output = cluster, process, output
        self._id = None

    def facts(self):
        name = wait_for(lambda: re.search(r"raysubmit_\w+", self._alive_output()), "the job's submission")[0]
        return self.cluster.api.get(f"/api/jobs/{name}").json()

    def _alive_output(self):
        ended, output = self.process.poll() is not None, self.output.read_text()
        assert not ended or "raysubmit_" in output, output
        return output

    @property
    def id(self):
        """None until its driver joins the cluster."""
        self._id = self._id or self.facts()["job_id"]
        return self._id

    @property
    def log(self):
        return self.cluster.api.get(f"/api/jobs/{self.facts()['submission_id']}/logs").json()["logs"]

    def until(self, condition, what):
        """Wait, while the job runs."""

        def check():
            assert self.process.poll() is None, f"the job ended before {what}:\n{self.output.read_text()}"
            return condition()

        return wait_for(check, what)

    def finish(self, exit_code=0):
        wait_for(lambda: self.process.poll() is not None, "the job to end", timeout_s=540)
        assert self.facts()["driver_exit_code"] == exit_code, self.log
        assert bool(self.process.returncode) == bool(exit_code)
        return self

    @property
    def run(self):
        return Location.of(re.search(r"^Report: (.*)/report.html$", self.log, re.MULTILINE)[1])

    def actors(self, name):
        """Those that reached a node."""
        found = self.cluster.list("actors", job_id=self.id)
        return [actor for actor in found if name in actor["class_name"] and actor["node_id"]]

    def finished_tasks(self, name):
        """How many on each node, by its address."""
        found = self.cluster.list("tasks", job_id=self.id, state="FINISHED") if self.id else []
        nodes = [task["node_id"] for task in found if re.search(name, task["name"])]
        return Counter(map(self.cluster.ips().get, nodes) if nodes else ())


def asked(actor):
    """An actor's resources, without the names that a placement group adds."""
    return {
        name.split("_group_")[0]: need for name, need in actor["required_resources"].items() if need > 0.001
    }


def turns(store):
    """Enough of the dialogues' words to find them anywhere."""
    lines = [
        line
        for file in Location.of(f"{store}/input/2024F/dialogues").files()
        for line in file.read().splitlines()
    ]
    said = {turn["content"] for line in lines for turn in json.loads(line)["messages"]}
    return sorted(turn[:30] for turn in said if len(turn) >= 30)[:200]


def assert_plain(log):
    """A job's log holds raykt's lines, after the one or two that Ray's job runner puts first."""
    lines = log.partition("Running entrypoint for job")[2].splitlines()[1:]
    chatter = re.compile(
        r"\x1b|\r|\b(INFO|WARNING|ERROR)\b|Warning|Traceback|\bpid=|\(raylet|\(autoscaler|\.py\b"
    )
    assert lines and not [line for line in lines if chatter.search(line)], log


def simulated(store, **shape):
    """Writes term 2024F where a job looks for it. Returns its counts."""
    return simulate(Location.of(store) / "input" / "2024F", Shape(items=60, skills=6, **shape))
