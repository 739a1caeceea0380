import io
import json
import os
import subprocess
import sys

import pytest
from PIL import Image

import vqakit

# Reports, when the command ends, each socket or child process that Python was asked for.
WATCHED_COMMAND = """
import atexit, sys
events = []
def watch(event, _):
    if event in {"socket.connect", "socket.getaddrinfo", "socket.sendto", "os.fork"}:
        events.append(event)
        raise OSError("no network in this test")
sys.addaudithook(watch)
atexit.register(lambda: print(events, "torch" in sys.modules))
from vqakit.cli import main
main()
"""


@pytest.fixture
def ask(vqa, blip, photo, monkeypatch):
    monkeypatch.setattr(vqakit, "load", lambda *_: blip)
    return lambda *arguments: vqa("ask", photo, *arguments)


@pytest.mark.pretrained
class TestAnswers:
    def test_text(self, ask):
        status, out, errors = ask("What animal is this?", "--top-k", 2)
        assert (status, errors) == (0, "")
        assert out.startswith("cat (")
        assert out.count("%") == 2

    def test_json(self, ask):
        _, out, _ = ask("What animal is this?", "Why?", "--json", "--min-confidence", 0.6)
        first, second = map(json.loads, out.splitlines())
        assert list(first) == ["question", "answer", "confidence", "abstained", "alternatives"]
        assert (first["answer"], first["abstained"], second["abstained"]) == ("cat", False, True)

    def test_choices(self, ask):
        _, out, _ = ask("What is this?", "--choice", "a lorry", "--choice", "a kitten")
        assert out.startswith("a kitten (")

    def test_the_prompt_goes_on_after_a_bad_question(self, ask, monkeypatch):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"Is it a dog?\n\n{'x' * 600}\nIs it a cat?"))
        status, out, errors = ask()
        assert [line.split()[0] for line in out.splitlines()] == ["no", "yes"]
        assert (status, errors.count("Error")) == (2, 1)

    def test_explain_draws_text_as_text(self, ask, tmp_path):
        status, *_ = ask(r"Is $\frac{$ the price?", "--explain", tmp_path / "heat.png")
        assert status == 0
        assert Image.open(tmp_path / "heat.png").width > 600

    def test_a_later_run_uses_neither_the_network_nor_torch(self, blip, photo):
        # With these set, the libraries would keep quiet by themselves.
        quiet = {"CI", "TF_BUILD", "JENKINS_URL", "HF_HUB_OFFLINE", "DO_NOT_TRACK"}
        plain = {k: v for k, v in os.environ.items() if k not in quiet and "TELEMETRY" not in k}
        arguments = ["ask", photo, "What animal is this?", "--device", "cpu"]
        command = [sys.executable, "-c", WATCHED_COMMAND, *arguments]
        answer, report = subprocess.check_output(command, env=plain, text=True).splitlines()
        assert answer.startswith("cat")
        assert report == "[] False"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jpg", "What?"], "missing.jpg does not exist"),
        (["notes.txt", "What?"], "not an image"),
        (["cat.png", " "], "question is empty"),
        (["cat.png", "x" * 501], "limit is 500"),
        (["cat.png", "What?", "--top-k", 0], "top-k"),
        (["cat.png", "What?", "--explain", "cat.png"], "the picture itself"),
        (["cat.png", "What?", "--explain", "no/heat.png"], "folder that exists"),
        (["cat.png", "What?", "--explain", "heat"], "End its name"),
    ],
)
def test_bad_input_gets_one_message_before_the_model_loads(
    vqa, arguments, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vqakit, "load", lambda *_: pytest.fail("the model was loaded"))
    (tmp_path / "notes.txt").write_text("notes")
    Image.new("RGB", (8, 8)).save("cat.png")
    status, out, errors = vqa("ask", *arguments)
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert message in errors
