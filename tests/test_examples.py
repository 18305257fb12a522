import os
import re
import shlex
import subprocess
import sys

import nbformat
from nbclient import NotebookClient

from support import ROOT, small

BRIEF = [  # few strings, in one worker, show that a command runs
    *(f"protocol.splits.{name}.strings=20" for name in ("natural", "short", "long")),
    *("protocol.validation_strings=20", "protocol.ladder.top=20", "protocol.search=2000", "hydra.launcher.n_jobs=1"),
]


def test_the_counting_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "counting.ipynb", as_version=4)
    for cell in notebook.cells:  # a little training, on few strings, shows that it runs
        cell.source = cell.source.replace('"steps": 1000}', f'"steps": 30}}, protocol={small(20)}')
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert [line.split()[:2] for line in printed.splitlines()[1:5]] == [
        [a, b] for a in ("anbn", "dyck1") for b in ("lstm", "gru")
    ]
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_the_tutorial_from_nothing_to_an_installed_plugin(tmp_path):
    """Runs the section's commands in order, and appends its Python to the files that it names."""
    page = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    section = page.split("\n## Your first plugin\n")[1].split("\n## ")[0]
    site, printed = tmp_path / "site", ""
    site.mkdir()
    env = os.environ | {"PYTHONPATH": str(site)}
    for kind, block in re.findall(r"```(sh|python)\n(.*?)```", section, re.S):
        if kind == "python":
            with (tmp_path / block.splitlines()[0].removeprefix("# add to ")).open("a", encoding="utf-8") as file:
                file.write("\n\n" + block)
            continue
        for words in map(shlex.split, block.splitlines()):
            if words[0] == "pip":  # into a folder of its own, and offline
                words = [
                    "pip",
                    "install",
                    "--no-deps",
                    "--no-index",
                    "--no-build-isolation",
                    "--target",
                    str(site),
                    words[-1],
                ]
            elif words[:2] == ["langbench", "run"]:
                words += BRIEF
            ran = subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, env=env, capture_output=True, text=True)
            assert ran.returncode == 0, ran.stdout + ran.stderr
            printed += ran.stdout
    assert "4 passed" in printed
    assert len(list(tmp_path.glob("results/*/result.json"))) == 4
