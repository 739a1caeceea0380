import nbformat
from nbclient import NotebookClient

from tests.conftest import ROOT


def test_the_tutorial_runs_without_a_download(tmp_path, monkeypatch):
    for name in "VQAKIT_CACHE", "HF_HOME", "TMPDIR":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook = nbformat.read(ROOT / "examples" / "tutorial.ipynb", 4)
    (sizes,) = (cell for cell in notebook.cells if "EPOCHS, LIMIT = " in cell.source)
    sizes.source += "\nEPOCHS, LIMIT = 1, 200"

    NotebookClient(notebook, resources={"metadata": {"path": ROOT / "examples"}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) >= 12
    assert "95% interval" in "".join(output.get("text", "") for output in outputs)
