"""Imports run one way, as docs/architecture.md lays them out."""

import ast
import graphlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.once
PACKAGE = Path(__file__).parent.parent / "jpviz"
LAYERS = [
    "_format", "_files", "_progress", "_collector", "_ir", "_analysis", "_report", "_view",
    "_output", "_jax", "_program", "_api", "dot", "arrays", "timing", "_cli", "_magic",
    "__main__", "__init__",
]  # fmt: skip
MAY_USE_JAX = set(LAYERS[LAYERS.index("_jax") :]) - {"_program", "_api", "__init__"}


def module_name(file):
    return ".".join(file.relative_to(PACKAGE).with_suffix("").parts)


FILES = {module_name(file): file for file in PACKAGE.rglob("*.py")}


def imported(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def our_modules(file):
    """`jpviz._view.fold.Rule` is in the module `_view.fold`."""
    for name in imported(file):
        if name.startswith("jpviz."):
            name = name.removeprefix("jpviz.")
            owner = name.rpartition(".")[0]
            choices = (name, f"{name}.__init__", owner, f"{owner}.__init__")
            yield from [choice for choice in choices if choice in FILES][:1]


def layer(module):
    return module.partition(".")[0]


def test_a_layer_imports_only_from_those_before_it():
    upward = [
        (module, other)
        for module, file in FILES.items()
        for other in our_modules(file)
        if LAYERS.index(layer(other)) > LAYERS.index(layer(module))
    ]
    assert upward == []


def test_no_modules_import_each_other():
    needs = {module: set(our_modules(file)) for module, file in FILES.items()}
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) == len(FILES)


def test_what_draws_a_program_never_imports_jax():
    users = {layer(module) for module, file in FILES.items() if "jax" in map(layer, imported(file))}
    assert "_jax" in users and users <= MAY_USE_JAX
