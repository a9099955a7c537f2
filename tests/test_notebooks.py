"""What nbval cannot see: the notebooks' shape, and that they run on a reader's model."""

import os
import re
from pathlib import Path

import nbformat
import pytest
import yaml

from sarsa.answers.report import execute

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PROOFS = ["lemma3", "negative-definite", "bias", "lemma7", "section-b", "theorem1", "theorem2", "fitted"]


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def test_the_manifest_and_the_contents_list_every_notebook():
    names = {path.stem for path in NOTEBOOKS}
    assert set(yaml.safe_load((ROOT / "figures.yml").read_text())) == names
    assert set(re.findall(r"notebooks/(\S+)", (ROOT / "_toc.yml").read_text())) == names


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_stored_notebook_is_executed_clean_and_captioned(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code), "nbval skips the comparison for a cell without a count"
    assert len(tagged(notebook, "parameters")) == 1 and not tagged(notebook, "injected-parameters")
    assert "Does not apply here" not in str([cell.outputs for cell in code])
    assert not re.search(r'"stderr"\s*,\s*"output_type|/home/|/tmp/|site-packages', path.read_text())
    for cell in code:
        if any("image/png" in output.get("data", {}) for output in cell.outputs):
            assert cell.metadata.mystnb.figure.caption and cell.metadata.mystnb.image.alt
    if path.stem in PROOFS:
        assert len(tagged(notebook, "hide-cell")) == 2


@pytest.mark.parametrize(
    "chapter, model",
    [("lemma3", "two-traps.csv"), ("negative-definite", "pump.csv"), ("bias", "thirds.csv"), ("lemma7", "cycle.csv")],
)
def test_a_chapter_runs_on_a_readers_model(tmp_path, chapter, model):
    notebook = execute(ROOT / f"notebooks/{chapter}.ipynb", {"model": str(ROOT / "tests/data" / model)}, tmp_path)
    skipped = "Does not apply here" in str([cell.get("outputs") for cell in notebook.cells])
    assert skipped == (model != "thirds.csv")


def test_figures_repeat_byte_for_byte(tmp_path, monkeypatch):
    for run in "ab":
        os.mkdir(tmp_path / run)
        monkeypatch.setenv("SARSA_FIGURES", str(tmp_path / run))
        execute(ROOT / "notebooks/td0.ipynb", {"replicas": 64}, tmp_path)
    for name in ("terms.png", "terms.pdf"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
