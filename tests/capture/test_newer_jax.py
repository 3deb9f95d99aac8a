"""Without one of JAX's private names, the graph is still exact, and a warning says what is lost."""

import importlib
import subprocess
import sys
import textwrap
import types

import jax
import jax.numpy as jnp
import pytest
from jax import lax

import jpviz
from jpviz._jax import compat

X = jnp.ones((4, 4))


@pytest.fixture
def without(monkeypatch):
    """JAX keeps the module that it has; whoever looks it up from now on finds the name gone."""
    monkeypatch.setattr(compat, "_warned", set())

    def remove(path):
        module, _, name = f"jax._src.{path}".rpartition(".")
        renamed = types.ModuleType(module)
        vars(renamed).update(vars(importlib.import_module(module)))
        delattr(renamed, name)
        monkeypatch.setitem(sys.modules, module, renamed)

    return remove


def model(x):
    hidden = jax.jit(jnp.tanh)(x @ x)
    jax.debug.print("{}", hidden, ordered=True)
    return lax.scan(lambda carry, row: (carry - row, carry), x[0], hidden)


def wiring(program):
    bodies = program._graph.bodies
    return [(op.primitive, op.operands, op.results, op.regions) for b in bodies for op in b.ops]


@pytest.mark.parametrize(
    ("path", "lost"),
    [
        ("source_info_util.current", "name variables"),
        ("effects.ordered_effects", "order of side effects"),
        ("pjit._infer_params", "before an edit"),
        ("config.trace_context", "before an edit"),
    ],
)
def test_a_missing_name_warns_once(path, lost, without):
    wanted = jpviz.trace(model)(X)
    without(path)
    with pytest.warns(RuntimeWarning, match=lost) as warned:
        programs = [jpviz.trace(model)(X) for _ in range(2)]
    assert len(warned) == 1
    assert (wiring(programs[1]), programs[1].flops) == (wiring(wanted), wanted.flops)
    assert "tanh" in programs[1].draw().to_string()


def test_edits_show_even_if_the_caches_have_moved(without):
    without("pjit._infer_params")
    activation = jnp.tanh
    jitted = jax.jit(lambda x: activation(x))
    with pytest.warns(RuntimeWarning):
        jpviz.trace(jitted)(X)
    activation = jnp.cos
    assert "cos" in [row[0] for row in wiring(jpviz.trace(jitted)(X))]


def test_the_users_error_is_raised_if_its_program_cannot_be_shown(without):
    without("core.new_jaxpr_eqn")
    with pytest.warns(RuntimeWarning, match="how far"), pytest.raises(TypeError, match="dot_gen"):
        jpviz.trace(lambda x: x @ jnp.ones(5), errors="show")(X)


def test_a_renamed_call_keeps_its_flops(without, monkeypatch):
    (eqn,) = jax.make_jaxpr(jax.jit(lambda w: w @ w))(X).eqns
    monkeypatch.setattr(eqn.primitive, "name", "staged_call")
    with pytest.warns(RuntimeWarning, match="staged_call"):
        assert jpviz.trace(jax.jit(lambda w: w @ w))(X).flops == 2 * 4**3


@pytest.mark.once
def test_a_name_that_is_gone_before_jpviz_is_imported():
    script = """
        import sys, types, jax
        renamed = types.ModuleType("jax._src.source_info_util")
        vars(renamed).update(vars(sys.modules[renamed.__name__]))
        del renamed.current
        jax._src.source_info_util = sys.modules[renamed.__name__] = renamed

        import jpviz
        program = jpviz.trace(lambda x: jax.numpy.tanh(x) - x)(jax.numpy.ones(4))
        assert "tanh" in str(program) and "tanh" in program.draw().to_string()
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("RuntimeWarning") == 1
