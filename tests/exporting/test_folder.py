"""An export never costs users a file, and never leaves half of itself."""

import errno
import json

import pytest

import vqakit


@pytest.fixture
def export(vqa, tiny_folder, monkeypatch):
    """Runs the command with empty graphs. `meanwhile` is called as each is written."""

    def run(out, *options, meanwhile=lambda: None):
        def write_graph(graph, path):
            path.touch()
            meanwhile()

        monkeypatch.setattr("vqakit.exporting.graphs.write_graph", write_graph)
        return vqa("export", "--model", tiny_folder, "--out", out, *options)

    return run


def test_a_folder_with_only_hidden_files_is_filled(export, tmp_path, monkeypatch):
    (tmp_path / ".gitkeep").write_text("mine")
    monkeypatch.chdir(tmp_path)
    status, printed, _ = export(".", "--json")
    assert status == 0
    listed = json.loads(printed)["files"]
    assert {"example.py", "see.onnx", "tokenizer.json", "requirements.txt"} < set(listed)
    assert {path.name for path in tmp_path.iterdir()} == {".gitkeep", *listed}
    assert (tmp_path / ".gitkeep").read_text() == "mine"


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (".", "already holds README.md"),
        ("README.md", "is a file"),
        ("README.md/in", "Cannot write"),
    ],
)
def test_nothing_is_overwritten(export, tmp_path, out, message):
    (mine := tmp_path / "README.md").write_text("mine")
    status, _, notes = export(tmp_path / out)
    assert status == 2
    assert message in notes
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "mine"


def test_nor_is_a_file_that_appears_meanwhile(export, tmp_path):
    mine = tmp_path / "out" / "example.py"
    assert export(mine.parent, meanwhile=lambda: mine.write_text("mine"))[0] == 2
    assert list(mine.parent.iterdir()) == [mine]
    assert mine.read_text() == "mine"


def test_a_full_disk_is_named_and_leaves_nothing(export, tmp_path):
    def fill():
        raise OSError(errno.ENOSPC, "No space left on device")

    status, _, notes = export(tmp_path / "out", meanwhile=fill)
    assert (status, notes) == (2, f"Error: Cannot write {tmp_path}/out: No space left on device.\n")
    assert not list(tmp_path.iterdir())


def test_a_chat_model_is_refused_from_its_config_alone(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "idefics3"}')
    with pytest.raises(vqakit.VqaError, match="only BLIP, taught and classic"):
        vqakit.export(tmp_path / "out", model=tmp_path)
    assert not (tmp_path / "out").exists()


def test_without_the_extra_the_install_command_is_given(export, tmp_path, monkeypatch):
    monkeypatch.setattr("vqakit.extras.find_spec", lambda name: None)
    assert 'pip install ".[export]"' in export(tmp_path / "out")[2]
