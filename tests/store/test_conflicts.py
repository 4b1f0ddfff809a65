"""S3's 409, put in front of a real server."""

import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from raykt.errors import StoreError
from raykt.store import Location, location

CONFLICT = b"<Error><Code>ConditionalRequestConflict</Code><Message>Try again.</Message></Error>"


class Relay(BaseHTTPRequestHandler):
    """Passes requests on, but answers the next `server.conflicts` writes itself."""

    protocol_version = "HTTP/1.1"

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command == "PUT" and self.server.conflicts:
            self.server.conflicts -= 1
            status, headers, content = 409, [("Content-Length", str(len(CONFLICT)))], CONFLICT
        else:
            connection = HTTPConnection(self.server.s3_address)
            connection.request(self.command, self.path, body, dict(self.headers))
            response = connection.getresponse()
            status, headers, content = response.status, response.getheaders(), response.read()
            connection.close()
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = relay


@pytest.fixture
def relay(s3, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.s3_address, server.conflicts = s3.endpoint.removeprefix("http://"), 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setitem(location._S3_OPTIONS, "endpoint_url", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def test_a_conflict_is_tried_again_and_says_nothing_of_who_won(s3, relay):
    file = Location.of(s3.new_prefix()) / "00000001.json"
    for content, wins in (b"first", True), (b"second", False):
        relay.conflicts = 2
        assert file.create(content) is wins
        assert (relay.conflicts, file.read()) == (0, b"first")
    relay.conflicts = 1
    file.write(b"third")
    assert (relay.conflicts, file.read()) == (0, b"third")


def test_conflicts_without_end_are_an_error(s3, relay, monkeypatch):
    monkeypatch.setattr(location, "CONFLICT_WAITS_S", (0, 0))
    file, relay.conflicts = Location.of(s3.new_prefix()) / "00000001.json", 100
    with pytest.raises(StoreError, match="409"):
        file.create(b"first")
    assert (relay.conflicts, file.exists()) == (97, False)
