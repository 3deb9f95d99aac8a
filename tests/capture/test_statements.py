"""Source text: statements as typed, after edits and reloads, and in notebook cells."""

import ast
import importlib
import inspect
import subprocess
import sys
import textwrap

import jax
import jax.numpy as jnp
import pytest

import jpviz
from jpviz._jax.capture.statements import one_line
from tests.programs import learning, models, science

X = jnp.arange(1.0, 5.0)


def statements(function, *args):
    graph = jpviz.trace(function)(*args)._graph
    frames = (graph.frames[op.frame] for op in graph.root.ops if op.frame is not None)
    return list(dict.fromkeys(frame.text for frame in frames))


def test_a_statement_is_one_line_as_typed():
    # fmt: off
    def f(x):
        both = jnp.stack(  # Two rows.
            [x, x + 1e-8],
            axis=0,
        ); single = (both * 2,  # noqa: E702
        )
        for row in both + 1:  # The header alone.
            x = row * x
        shifted = jax.vmap(lambda y: y * 2 +
                           1)(x)
        return sum(jnp.sin(é) for é in single).sum() + shifted
    # fmt: on

    assert statements(f, X) == [
        "both = jnp.stack([x, x + 1e-8], axis=0)",
        "single = (both * 2,)",
        "for row in both + 1:",
        "x = row * x",
        "y * 2 + 1",
        "return sum(jnp.sin(é) for é in single).sum() + shifted",
    ]


def test_a_frame_has_its_expression_and_the_first_line_of_its_statement():
    def f(x):
        return jnp.tanh(
            x @ x,  # A comment.
        )

    first = f.__code__.co_firstlineno + 1
    frames = jpviz.trace(f)(X)._graph.frames
    assert [(frame.line, frame.statement, frame.expression) for frame in frames] == [
        (first + 1, first, "x @ x"),
        (first, first, "jnp.tanh(x @ x)"),
    ]


@pytest.mark.once
@pytest.mark.parametrize("module", [science, learning, models, textwrap, inspect])
def test_joining_lines_never_changes_what_a_statement_means(module):
    source = inspect.getsource(module)
    lines = source.splitlines(keepends=True)
    broken = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Assign | ast.Return) and node.end_lineno > node.lineno
    ]
    assert broken
    for node in broken:
        text = "".join(lines[node.lineno - 1 : node.end_lineno])[node.col_offset :]
        if "'''" not in text and '"""' not in text:
            assert ast.dump(ast.parse(one_line(text)).body[0]) == ast.dump(node)


@pytest.fixture
def edited(tmp_path, monkeypatch):
    """Imports a module, and gives a function that edits its file."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    file = tmp_path / "edited.py"

    def load(source):
        file.write_text(source)

        def edit(old, new):
            file.write_text(file.read_text().replace(old, new) + "# Edited.\n")

        return importlib.import_module("edited"), edit

    yield load
    sys.modules.pop("edited", None)


def test_text_and_names_follow_a_reload(edited):
    module, edit = edited("shrink = lambda x: x / 2 - 1\ndef f(x):\n    return shrink(x) * 123\n")
    assert "shrink" in jpviz.draw(module.f)(X).to_string()
    edit("shrink", "reduce")
    edit("* 123", "+ 456")
    dot = jpviz.draw(importlib.reload(module).f)(X).to_string()
    assert "reduce" in dot and "456" in dot
    assert "shrink" not in dot and "123" not in dot


@pytest.mark.parametrize("new", ["x * 456", "x + 123", "y * 123", "(\n x * 123)"])
def test_code_that_was_not_reloaded_never_shows_the_edited_text(edited, new):
    module, edit = edited("def f(x):\n    return x * 123\n")
    assert statements(module.f, X) == ["return x * 123"]
    edit("x * 123", new)
    assert statements(module.f, X) == ["return x * 123"]


def test_code_edited_before_its_first_drawing_has_no_text_rather_than_the_wrong_one(edited):
    module, edit = edited("def f(x):\n    return x * 123\n")
    edit("123", "456")
    assert statements(module.f, X) == [""]


@pytest.mark.once
def test_cells_under_the_time_magic_have_their_source():
    pytest.importorskip("IPython")
    script = r"""
        from IPython.core.interactiveshell import InteractiveShell
        import jpviz

        shell = InteractiveShell.instance()
        for name, scale in ("f", 2), ("g", 3):
            shell.run_cell(f"%%time\n\ndef {name}(x):\n    return x * {scale}")
        shell.run_cell("def both(x):\n    return g(f(x))")
        graph = jpviz.trace(shell.user_ns["both"])(1.0)._graph
        frames = [graph.frames[op.frame] for op in graph.root.ops]
        assert [frame.text for frame in frames] == ["return x * 2", "return x * 3"], frames
        assert [graph.sources[f.file][f.line].strip() for f in frames] == [f.text for f in frames]
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True, timeout=120)


def test_a_second_drawing_is_the_same_as_the_first():
    def layer(w, x):
        return jnp.sin(jnp.tanh(x @ w))

    def loss(w, x):
        first = jax.checkpoint(layer)(w, x)
        return jax.checkpoint(layer)(w, first).sum()

    draw, w = jpviz.draw(jax.grad(loss)), jnp.ones((4, 4))
    assert draw(w, X).to_string() == draw(w, X).to_string()
