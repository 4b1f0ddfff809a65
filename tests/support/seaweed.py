"""A real S3 server."""

import subprocess
import time
import uuid

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.environment import free_ports


class Seaweed:
    """SeaweedFS on a folder. It keeps its data and its address across `stop` and `start`."""

    def __init__(self, folder, ip="127.0.0.1", prefix=()):
        services = ["master", "volume", "filer", "s3"]
        names = [f"{service}.port{kind}" for service in services for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://{ip}:{ports['s3.port']}"
        self.command = [
            *prefix,
            *f"weed server -ip={ip} -ip.bind={ip} -s3 -s3.port.iceberg=0 -master.telemetry=false".split(),
            *["-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=1000"],
            *["-volume.preStopSeconds=0", f"-dir={folder}"],
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        self.client = botocore.session.get_session().create_client(
            "s3", endpoint_url=self.endpoint, config=Config(retries={"max_attempts": 0})
        )
        self.bucket = "raykt-test"

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + 90
        while True:
            try:
                if not self.client.list_buckets().get("Buckets"):
                    self.client.create_bucket(Bucket=self.bucket)
                self.client.put_object(Bucket=self.bucket, Key="ready", Body=b"ready")
                return self
            except (BotoCoreError, ClientError):
                if time.monotonic() > deadline:
                    self.stop()
                    raise
                time.sleep(0.2)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def new_prefix(self):
        return f"s3://{self.bucket}/{uuid.uuid4().hex}"
