"""Imports run one way, and the study uses only what a reader could."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

TOP = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
    for root, package in [(TOP, "tabvae"), (TOP / "book", "tabvae_study")]
    for path in (root / package).rglob("*.py")
}
TREES = {module: ast.parse(path.read_text(encoding="utf-8")) for module, path in FILES.items()}


def imported_by(module):
    """Our modules that it imports anywhere, in a function or for a type checker too."""
    package, found = module if FILES[module].stem == "__init__" else module.rpartition(".")[0], set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            found |= {f"{source}.{each.name}" if f"{source}.{each.name}" in FILES else source for each in node.names}
        elif isinstance(node, ast.Import):
            found |= {each.name for each in node.names}
    return found & set(FILES)


GRAPH = {module: imported_by(module) for module in FILES}


def test_there_is_no_circle():
    order = list(TopologicalSorter(GRAPH).static_order())
    assert order.index("tabvae.models.base") < order.index("tabvae.imputer") < order.index("tabvae_study")


def test_nothing_leads_from_the_package_to_the_study():
    leading = {module for module, used in GRAPH.items() if any(name.startswith("tabvae_study") for name in used)}
    assert {name for name in leading if not name.startswith("tabvae_study")} == set()


def test_the_study_uses_no_private_name():
    nodes = [node for module, tree in TREES.items() if module.startswith("tabvae_study") for node in ast.walk(tree)]
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    names |= {node.name for node in nodes if isinstance(node, ast.alias)}
    assert [name for name in names if name.startswith("_") and not name.endswith("__")] == []
