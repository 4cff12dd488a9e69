"""What a reader of the stored chapters can rely on."""

import ast
import builtins
import json
import re
import symtable
from pathlib import Path

import pytest

BOOK = Path(__file__).parents[1] / "book"
FOLDED = {"hide-input", "remove-input", "remove-cell"}


@pytest.fixture(params=sorted(BOOK.glob("*.ipynb")), ids=lambda path: path.stem)
def notebook(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def test_every_cell_has_a_stored_run(notebook):
    counts = [cell["execution_count"] for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert counts == list(range(1, len(counts) + 1))  # nbval never compares a cell that has none
    assert notebook["metadata"]["kernelspec"]["name"] == "python3"


def test_a_stored_chapter_met_every_reference_and_reads_without_sphinx(notebook):
    cells = notebook["cells"]
    assert "Not fully checked" not in str(cells) and "'output_type': 'error'" not in str(cells)
    prose = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    assert re.findall(r"\{[\w:]+\}`|:::", prose) == []


def global_names(scope):
    """The global names that a scope, or any within it, reads."""
    own = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global() and symbol.is_referenced()}
    return own.union(*map(global_names, scope.get_children()))


def test_a_visible_cell_needs_only_visible_cells_imports_and_parameters(notebook):
    known, unknown = set(dir(builtins)), set()
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
        source, tags = "".join(cell["source"]), set(cell["metadata"].get("tags", []))
        if tags & FOLDED and "parameters" not in tags:
            source = ast.unparse(
                [line for line in ast.parse(source).body if isinstance(line, ast.Import | ast.ImportFrom)]
            )
        scope = symtable.symtable(source, "cell", "exec")
        known |= {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
        unknown |= global_names(scope) - known
    assert unknown == set()
