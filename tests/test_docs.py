"""The manual's examples, page by page, in a folder that holds the files that they name."""

import io
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from tests.conftest import ROOT
from tests.manual import blocks
from vqakit.cli import app
from vqakit.data import shapes

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
#: Their programs need a server or an export, and run in the tests of those.
PROGRAMS_RUN_ELSEWHERE = {"serve.md", "export.md"}
#: Commands with these words need a large download, minutes or a cluster. They are only parsed.
TOO_DEAR = re.compile(r"vqa2|daquar|questions\.|Smol|--ray|deep|^(serve|export)")


def commands(script):
    for line in script.splitlines():
        if found := re.search(r"(?:^|=\w+ )vqa (.*)|-m vqakit (.*)", line):
            yield shlex.split(found[1] or found[2], comments=True), line.startswith("vqa ")


@pytest.fixture
def workplace(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("What is this?\n"))
    monkeypatch.setitem(shapes.IMAGE_COUNTS, "train", 4)
    monkeypatch.setitem(shapes.IMAGE_COUNTS, "test", 2)
    for folder in ("examples", "photos"):
        Path(folder).mkdir()
        shutil.copy(photo.with_name("coffee.jpg"), folder)
    for name in ("photo.jpg", "shelf1.jpg"):
        shutil.copy(photo, name)
    shutil.copy(photo.with_name("coffee.jpg"), "shelf2.jpg")
    ((_, table),) = blocks(ROOT / "docs/teach.md", "csv")
    Path("shelves.csv").write_text(table)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for _, script in blocks(page, "sh"):
        for words, _ in commands(script):
            command = get_command(app)
            while hasattr(command, "commands"):
                command, words = command.commands[words[0]], words[1:]
            assert not command.make_context("vqa", words).args
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@pytest.mark.pretrained
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, workplace, vqa, monkeypatch):
    for language, code in blocks(page, "sh|python"):
        if language == "sh":
            for words, is_plain in commands(code):
                if is_plain and not TOO_DEAR.search(" ".join(words)):
                    status, _, errors = vqa(*words)
                    assert status == 0, errors
        elif page.name not in PROGRAMS_RUN_ELSEWHERE:
            with monkeypatch.context() as patch:
                patch.setitem(shapes.IMAGE_COUNTS, "test", 12)  # for a hundred questions
                exec(code, {})
