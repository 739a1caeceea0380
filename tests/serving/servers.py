"""Servers on loopback, and things to send them."""

import base64
import io
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import uvicorn
from PIL import Image

from tests.evaluation.swatches import SwatchModel
from vqakit.serving import create_app

PATIENCE = 120  # seconds; only a failing test waits this long


def picture(colour="red", width=40, kind="PNG"):
    file = io.BytesIO()
    Image.new("RGB", (width, 30), colour).save(file, kind)
    return file.getvalue()


def data_url(content):
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"


def user(text=None, *urls):
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": "user", "content": parts + [{"type": "text", "text": text}] * bool(text)}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Client(httpx2.Client):
    def __init__(self, url):
        super().__init__(base_url=url, timeout=PATIENCE, trust_env=False)
        self.url = url

    def ask(self, question="Colour?", image=None, *, name="a.png", headers=None, **fields):
        files = {"image": (name, picture() if image is None else image)}
        fields["question"] = question
        return self.post("/v1/ask", files=files, data=fields, headers=headers)

    def answers(self, *arguments, **options):
        reply = self.ask(*arguments, **options)
        assert reply.status_code == 200, reply.text
        return [each["answer"] for each in reply.json()["answers"]]


@contextmanager
def serving(*models, **options):
    app = create_app(*models, **{"blip": False, "page": False} | options)
    config = uvicorn.Config(app, port=0, log_config=None, ws="none", timeout_keep_alive=PATIENCE)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_until(lambda: server.started)
    try:
        with Client("http://{}:{}".format(*server.servers[0].sockets[0].getsockname())) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join(PATIENCE)


class SlowModel(SwatchModel):
    """Stays `busy` with a new picture for as long as `free` is unset, and notes its batches."""

    def __init__(self, name="slow"):
        super().__init__(name)
        self.busy, self.free, self.batches = threading.Event(), threading.Event(), []

    def _encode(self, picture):
        self.busy.set()
        assert self.free.wait(PATIENCE)
        return super()._encode(picture)

    def _best_answers(self, colour, questions, count):
        self.batches.append(questions)
        return super()._best_answers(colour, questions, count)


@contextmanager
def other_site(content):
    """Gives its address, and a list of the paths that it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
