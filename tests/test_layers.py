"""Imports run one way, as docs/architecture.md lays them out."""

import ast
import functools
import graphlib
import re
import sys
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
HELPERS = set(LAYERS[: LAYERS.index("_ir")])
STANDARD_LIBRARY_ONLY = ("_ir", "_analysis", "_report", "_view")
MODEL_LIBRARIES = re.compile(
    r"\b(flax|linen|nnx|equinox|eqx|haiku|keras|optax|eps_root|diffrax)\b", re.IGNORECASE
)
SENTENCE = re.compile(r".* .*\.", re.DOTALL)


def module_name(file):
    return ".".join(file.relative_to(PACKAGE).with_suffix("").parts)


FILES = {module_name(file): file for file in PACKAGE.rglob("*.py")}


@functools.cache
def nodes(file):
    return list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))


@functools.cache
def imported(file):
    names = []
    for node in nodes(file):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return names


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
    imports = {module: set(our_modules(file)) for module, file in FILES.items()}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(FILES)


def test_what_draws_a_program_never_imports_jax():
    users = {layer(module) for module, file in FILES.items() if "jax" in map(layer, imported(file))}
    assert "_jax" in users and users <= MAY_USE_JAX


def test_the_numbers_and_the_views_need_only_the_standard_library():
    outside = {
        (module, layer(name))
        for module, file in FILES.items()
        if layer(module) in STANDARD_LIBRARY_ONLY
        for name in imported(file)
        if layer(name) not in {"jpviz", *sys.stdlib_module_names}
    }
    assert outside == set()


def test_what_needs_jax_knows_only_the_graph():
    strays = {
        (module, other)
        for module, file in FILES.items()
        for other in our_modules(file)
        if layer(module) == "_jax" and layer(other) not in {"_jax", "_ir", *HELPERS}
    }
    assert strays == set()


def test_analyses_make_no_words():
    wording = re.compile(r"jpviz\.(_format\.|_ir\.(overlay\.)?(Overlay|Finding|Note|Table|Row)$)")
    strays = {
        (module, name)
        for module, file in FILES.items()
        for name in imported(file)
        if layer(module) == "_analysis" and wording.match(name)
    }
    assert strays == set()


@functools.cache
def code_words(file):
    """A file's imports and strings, less its docstrings and what follows `raise`."""
    skipped = (node for node in nodes(file) if isinstance(node, ast.Expr | ast.Raise))
    prose = {
        id(inner)
        for node in skipped
        if isinstance(node, ast.Raise) or isinstance(node.value, ast.Constant)
        for inner in ast.walk(node)
    }
    constants = (n for n in nodes(file) if isinstance(n, ast.Constant) and id(n) not in prose)
    return [*imported(file), *(node.value for node in constants if isinstance(node.value, str))]


def test_one_file_touches_jaxs_private_names():
    private = re.compile(r"\bjax(lib)?\._\w")
    users = {module for module, file in FILES.items() if any(map(private.search, code_words(file)))}
    assert users == {"_jax.compat"}


def test_no_other_file_reads_a_private_attribute_of_jaxs_objects():
    """A private attribute is ours if one of our classes sets or defines it."""

    def is_private(name):
        return re.fullmatch(r"_[a-zA-Z]\w*(?<!_)", name)

    def defined(node):
        is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        return node.attr if is_set else getattr(node, "name", "")

    def read(node):
        match node:
            case ast.Attribute(attr=name):
                return name
            case ast.Call(ast.Name("getattr" | "hasattr"), [_, ast.Constant(str(name)), *_]):
                return name
        return ""

    pythons = {"_replace", "_asdict", "_fields", "_make", "_getframe"}
    strays = {
        (module, name)
        for module, file in FILES.items()
        if layer(module) in ("_jax", "arrays", "timing")
        and module != "_jax.compat"
        and not module.startswith("_jax.libraries.")
        for name in set(map(read, nodes(file))) - set(map(defined, nodes(file))) - pythons
        if is_private(name)
    }
    assert strays == set()


def test_only_its_adapter_knows_a_model_library():
    """Advice to the user, which is a sentence, may name one."""
    strays = {
        (module, words)
        for module, file in FILES.items()
        for words in code_words(file)
        if not module.startswith("_jax.libraries.") and not SENTENCE.fullmatch(words.rstrip())
        if MODEL_LIBRARIES.search(words)
    }
    assert strays == set()
