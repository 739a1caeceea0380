import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.serving.servers import PATIENCE, Client, data_url, picture, wait_until

ROOT = Path(__file__).parents[2]
# The command, with a model that waits for a line of input. Any attempt to reach out is stopped.
WATCHED = """
import sys
import vqakit.cli
from tests.evaluation.swatches import SwatchModel

def watch(event, arguments):
    if event == "socket.connect" or (event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1"):
        print("Reached out:", arguments, file=sys.stderr)
        raise OSError

sys.addaudithook(watch)
vqakit.load = lambda name, *_: SwatchModel(name, lambda _: input("seeing\\n"))
vqakit.cli.main(["serve", "--port", "0"])
"""


def is_closed(address):
    with socket.socket() as probe:
        return probe.connect_ex((address.host, address.port)) != 0


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
def test_it_sends_nothing_keeps_nothing_and_on_sigterm_finishes_its_requests(tmp_path):
    homes = dict.fromkeys(("TMPDIR", "HOME", "XDG_CACHE_HOME", "VQAKIT_CACHE"), str(tmp_path))
    wishes = {"GRADIO_ANALYTICS_ENABLED": "True", "GRADIO_SSR_MODE": "True"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", WATCHED]
    with (
        subprocess.Popen(
            command, cwd=ROOT, env=os.environ | homes | wishes, text=True, **pipes
        ) as server,
        ThreadPoolExecutor() as pool,
    ):
        try:
            greeting = server.stderr.readline()
            assert greeting.startswith("Serving on http://127.0.0.1:"), greeting
            with Client(greeting.split()[2]) as client:
                assert "vqakit" in client.get("/").text
                events = client.get("/config").json()["dependencies"]
                show = next(each["id"] for each in events if each["targets"][0][1] == "input")
                event = {"fn_index": show, "data": [data_url(picture())]}
                assert "<img" in client.post("/gradio_api/run/predict", json=event).text
                accepted = pool.submit(client.ask)
                assert server.stdout.readline() == "seeing\n"
                server.send_signal(signal.SIGTERM)
                wait_until(lambda: is_closed(client.base_url))
                _, notes = server.communicate("\n", PATIENCE)
                assert accepted.result().json()["model"] == "blip"
        finally:
            server.kill()
    assert (server.returncode, notes) == (0, "")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host", "0.0.0.0"], "needs a key"),
        (["--api-key", ""], "not empty"),
        (["--api-key", "two words"], "ASCII"),
        (["--port", "70000"], "0 to 65535"),
        (["--queue", "0"], "at least 1"),
        (["--cached-images", "-1"], "0 or more"),
        (["--no-blip"], "no model to serve"),
        (["--model", "./absent"], "absent"),
    ],
)
def test_bad_options_get_a_message(vqa, monkeypatch, arguments, message):
    monkeypatch.delenv("VQAKIT_API_KEY", raising=False)
    status, output, errors = vqa("serve", "--port", "0", *arguments)
    assert (status, output) == (2, "")
    assert message in errors


def test_a_port_in_use_is_reported_before_any_model_loads(vqa):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, errors = vqa("serve", "--port", taken.getsockname()[1], "--model", "./absent")
    assert status == 2
    assert "Try another --host or --port" in errors
