"""An OpenAI-compatible server that misbehaves on demand. test_vllm_server.py has a real one."""

import json
import math
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-7f3a"


def completion(top):
    tokens = [{"token": token, "logprob": math.log(p)} for token, p in top.items()]
    return 200, {"choices": [{"logprobs": {"content": [{"top_logprobs": tokens}]}}]}


GOOD = completion({"Yes": 0.5, " yes": 0.1, "No": 0.2, "Maybe": 0.2})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request["messages"][-1]["content"]
        self.server.requests.append(request)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        self.server.active.add(self)
        self.server.most_active = max(self.server.most_active, len(self.server.active))
        status, body, *headers = self.server.vet(request) or self.server.answer(prompt)
        self.server.active.remove(self)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """`vet` may refuse a request, and otherwise `answer` replies to its last message."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.headers, server.active, server.most_active = [], [], set(), 0
        server.vet, server.answer = lambda request: None, lambda prompt: GOOD
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
