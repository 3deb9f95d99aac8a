"""`errors="show"`: the program as far as it got, with the failing statement and its operands."""

import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jpviz

X, W = jnp.ones((4, 3)), jnp.ones((5, 2))


def layer(x, w):
    hidden = jnp.tanh(x)
    return hidden @ w  # blame


def scanned(x, w):
    return lax.scan(lambda total, row: (total, layer(row, w)), 0.0, x)


def looped(x, w):
    return lax.fori_loop(0, 3, lambda _, x: layer(x, w), x)


def until(x, w):
    return lax.while_loop(lambda x: x.sum() < 1, lambda x: layer(x, w), x)


def branched(x, w):
    return lax.cond(x[0, 0] > 0, layer, lambda x, w: x, x, w)


custom = jax.custom_jvp(layer)
custom.defjvp(lambda primals, tangents: (layer(*primals), tangents[0]))


def line(function, offset=0):
    lines, first = inspect.getsourcelines(function)
    at = next(at for at, text in enumerate(lines) if "# blame" in text)
    return f"test_failures.py:{first + at + offset}"


def failed(function, *args, **options):
    program = jpviz.trace(function, errors="show", **options)(*args)
    (finding,) = program.findings
    assert finding.kind == "error"
    return program, finding, program._graph.call.failure.operands


AROUND = {
    "plain": layer,
    "jit": jax.jit(layer),
    "vmap": jax.vmap(layer, (0, None)),
    "grad": jax.grad(layer),
    "vmap of jit": jax.vmap(jax.jit(layer), (0, None)),
    "checkpoint": jax.grad(jax.checkpoint(layer)),
    "scan": scanned,
    "jit of grad of scan": jax.jit(jax.grad(scanned)),
    "fori_loop": looped,
    "while_loop": until,
    "cond": branched,
    "custom rule": custom,
}


@pytest.mark.parametrize("around", AROUND)
def test_the_failing_statement_and_its_operands(around, tmp_path):
    program, finding, (hidden, w) = failed(AROUND[around], X, W)
    assert finding.source == line(layer)
    assert finding.message.startswith("`return hidden @ w` raised TypeError: dot_general requires")
    row = "vmap" in around or "scan" in around
    type_ = "f32[3]" if row else "f32[4,3]"
    assert hidden[:4] == ("hidden", type_, line(layer, -1), ("x",))
    assert w[:4] == ("w", "f32[5,2]", "", ("w",))
    assert f"`hidden` is {type_}, made at {line(layer, -1)} by `jnp.tanh(x)`" in finding.message

    dot = program.draw().to_string()
    assert "tanh" in dot and "TypeError" in dot
    program.save(tmp_path / "failed.json")
    assert jpviz.load(tmp_path / "failed.json").findings == program.findings


def test_operands_that_no_variable_holds_go_by_their_expressions():
    offsets = np.ones(7)

    def model(x, w):
        return jnp.cos(x) + w.T

    assert [operand.name for operand in failed(model, X, W)[2]] == ["jnp.cos(x)", "w.T"]
    operands = failed(lambda x: x + offsets, X)[2]
    assert [operand[:2] for operand in operands] == [("x", "f32[4,3]"), ("offsets", "f32[7]")]


def test_an_operand_that_is_given_twice_is_described_once():
    def choose(x):
        return jnp.where(x > 0, x.T, x.T)

    (finding,) = jpviz.trace(choose, errors="show")(X).findings
    assert finding.message.count("`x.T` is f32[3,4]") == 1


def test_a_vmap_over_the_wrong_axis():
    def alignments(queries, documents):
        rows = jnp.tanh(queries)
        columns = jnp.tanh(documents).T
        return jax.vmap(jnp.dot)(rows, columns)  # blame

    _, finding, (rows, columns) = failed(alignments, X, X)
    assert (finding.source, rows.type, columns.type) == (line(alignments), "f32[4,3]", "f32[3,4]")
    assert "in_axes" in finding.remedy


def test_a_layer_that_fails_is_blamed_on_its_caller_with_its_weights():
    from flax import nnx

    class Model(nnx.Module):
        def __init__(self):
            self.head = nnx.Linear(5, 4, rngs=nnx.Rngs(0))

        def __call__(self, x):
            return self.head(x)  # blame

    _, finding, operands = failed(Model(), X)
    assert finding.source == line(Model)
    assert [one[:2] for one in operands] == [("x", "f32[4,3]"), ("self.head.kernel", "f32[5,4]")]


def test_the_users_own_exception_has_no_remedy_and_is_not_compiled():
    def model(x, rows):
        x = x[:rows]
        raise RuntimeError("not written yet")  # blame

    program, finding, _ = failed(model, X, 2, compiled=True)
    assert (finding.source, finding.remedy) == (line(model), "")
    assert finding.message.endswith("RuntimeError: not written yet.")
    assert "slice" in [op.primitive for op in program._graph.root.ops]


def test_a_function_that_works_is_shown_as_ever():
    shown, plain = (jpviz.trace(layer, errors=errors)(X, X.T) for errors in ("show", "raise"))
    assert shown._graph == plain._graph


def test_the_option_is_checked():
    with pytest.raises(ValueError, match='"raise" or "show"'):
        jpviz.trace(layer, errors="ignore")


def test_jaxs_own_message_names_the_users_definition():
    def absolute(x):
        return x if x.sum() > 0 else -x

    with pytest.raises(jax.errors.TracerBoolConversionError) as caught:
        jpviz.trace(absolute)(X)
    assert f"absolute at {__file__}:{absolute.__code__.co_firstlineno} " in str(caught.value)


@pytest.mark.parametrize("transformed", [jax.grad(layer), jax.vmap(layer, in_axes=5)])
def test_an_error_of_the_outermost_transformation_is_at_the_definition(transformed):
    (finding,) = jpviz.trace(transformed, errors="show")(X, X.T).findings
    assert finding.source == f"test_failures.py:{layer.__code__.co_firstlineno}"
