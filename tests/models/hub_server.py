"""A stand-in for the Hugging Face hub, on the loopback address."""

import hashlib
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPOSITORY = "someone/model"
COMMIT = "1" * 40


def client_settings(url, cache):
    """The constants of the hub client that lead it here and nowhere else."""
    return {
        "ENDPOINT": url,
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(cache),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }


def etag(name, content):
    if name.endswith(".safetensors"):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.rpartition("/")[2]
        if self.server.portal:
            self.send_response(200)
            return self.end_headers()
        if self.server.status != 200 or name not in self.server.files:
            return self.send_error(404 if self.server.status == 200 else self.server.status)
        content = self.server.files[name]
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{etag(name, content)}"')
        self.send_header("Content-Length", len(content))
        self.end_headers()
        return name

    def do_GET(self):
        if name := self.do_HEAD():
            self.server.fetched.append(name)
            content = self.server.files[name]
            spoilt = self.server.fetched.count(name) <= self.server.spoilt[name]
            self.wfile.write((content[::-1] if spoilt else content)[: self.server.cut_at])

    def log_message(self, *arguments):
        """Keeps the product's standard error apart."""


@contextmanager
def serving_hub(files):
    """`status` answers every request. The first `spoilt[name]` downloads have wrong bytes.

    With `portal`, a network's login page answers instead. Downloads break off at `cut_at`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.status, server.fetched, server.spoilt = (
            files,
            200,
            [],
            defaultdict(int),
        )
        server.portal, server.cut_at = False, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
