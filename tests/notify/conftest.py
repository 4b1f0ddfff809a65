import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

from raykt.store import Location
from tests.pipeline.conftest import command, night, nights, without_ray

__all__ = ["command", "night", "nights", "without_ray"]


@pytest.fixture
def store(tmp_path):
    return Location.of(tmp_path / "store")


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.headers["Content-Type"] == "application/json"
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.do_GET()

    def do_GET(self):
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status == "hang":
            self.server.closing.wait()
            return
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook(monkeypatch):
    """Keeps its `posts`, and answers with its `statuses` in turn."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hook)
    server.posts, server.statuses, server.closing = [], [], Event()
    server.address, server.secret = f"http://127.0.0.1:{server.server_port}", "T0-B0-secretpath"
    Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("RAYKT_WEBHOOK_URL", f"{server.address}/services/{server.secret}")
    monkeypatch.setattr("raykt.notify.webhook.WAITS_BEFORE_TRIES_S", (0, 0, 0))
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()
