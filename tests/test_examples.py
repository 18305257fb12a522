import nbformat
from nbclient import NotebookClient

from support import ROOT


def test_the_counting_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "counting.ipynb", as_version=4)
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert [line.split()[:2] for line in printed.splitlines()[1:5]] == [
        [a, b] for a in ("anbn", "dyck1") for b in ("lstm", "gru")
    ]
    assert any("image/png" in output.get("data", {}) for output in outputs)
