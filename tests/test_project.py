import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tabvae.study.display.claims import headlines

TOP = Path(__file__).parents[1]
README = (TOP / "README.md").read_text(encoding="utf-8")


def test_the_readmes_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", README, re.S)), names)
    assert names["holed"].isna().any().any() and names["filled"].notna().all().all()


def test_the_readmes_figures_agree_with_the_records():
    assert [figure for figure in headlines() if f"**{figure}**" not in README] == []


def test_importing_the_package_loads_no_plotting_or_jupyter():
    code = "import sys, tabvae; sys.exit(any(name in sys.modules for name in ('matplotlib', 'IPython', 'ipykernel')))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("path", sorted((TOP / "book").glob("*.ipynb")), ids=lambda path: path.stem)
def test_every_cell_has_a_stored_run(path):
    notebook = json.loads(path.read_text(encoding="utf-8"))
    counts = [cell["execution_count"] for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert counts == list(range(1, len(counts) + 1))  # nbval never compares a cell that has none
    assert notebook["metadata"]["kernelspec"]["name"] == "python3"
