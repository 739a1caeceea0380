"""A file server on the loopback address that can fail as real ones do."""

import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        faults = self.server.faults[name]
        fault = faults.pop(0) if faults else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.requests.append((name, start))
        content = self.server.files.get(name)
        if content is None or fault == "404":
            return self.send_error(404)
        if fault == "page":
            return self._reply(200, b"\n<!DOCTYPE html><title>Sign in</title>")
        if fault == "redirect":
            return self._reply(302, b"", {"Location": self.path})
        if fault == "short":
            return self._reply(200, content[: len(content) // 2])
        if fault in {"no ranges", "cut, no ranges"}:
            return self._reply(200, content, cut=fault != "no ranges")
        if start >= len(content):
            return self._reply(416, b"")
        headers = {"Accept-Ranges": "bytes"}
        if start:
            start -= fault == "wrong range"
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        return self._reply(206 if start else 200, content[start:], headers, cut=fault == "cut")

    def _reply(self, status, body, headers=None, cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *arguments):
        """Keeps the product's standard error apart."""


@contextmanager
def serving():
    """Fill `files` by name. Each request for a name uses up the next of its `faults`."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.faults, server.requests = {}, defaultdict(list), []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
