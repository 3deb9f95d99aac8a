"""Whatever users pass."""

import dataclasses
import enum
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jpviz
from tests.pictures import Picture

X = jnp.ones(3)


def described(graph, leaves, values):
    types = (graph.root.values[value].type.text for value in values)
    return [f"{leaf.name} {type_}" for leaf, type_ in zip(leaves, types, strict=True)]


def inputs(fn, *args, options=None, **kwargs):
    graph = jpviz.trace(fn, **options or {})(*args, **kwargs)._graph
    return described(graph, graph.inputs, graph.root.inputs)


def outputs(fn, *args):
    graph = jpviz.trace(fn)(*args)._graph
    return described(graph, graph.outputs, graph.root.outputs)


def test_inputs_have_their_names_in_the_order_of_make_jaxpr():
    def f(tree, *rest, b, a):
        return tree["z"], rest, a, b

    args = ({"z": jnp.ones(1), "y": [jnp.ones(2), None]}, np.ones(3, np.int32))
    kwargs = {"b": 1.5, "a": jax.ShapeDtypeStruct((5,), jnp.bfloat16)}
    assert inputs(f, *args, **kwargs) == [
        "tree['y'][0] f32[2]", "tree['z'] f32[1]", "rest[0] i32[3]", "a bf16[5]", "b f32[]",
    ]  # fmt: skip
    shapes = [aval.shape for aval in jax.make_jaxpr(f)(*args, **kwargs).in_avals]
    assert shapes == [(2,), (1,), (3,), (5,), ()]


def test_keywords_may_be_named_like_our_options():
    assert inputs(lambda f, depth, args: f + depth + args, f=X, depth=X, args=X) == [
        "args f32[3]",
        "depth f32[3]",
        "f f32[3]",
    ]


def test_outputs_have_their_paths_and_only_arrays_are_drawn():
    assert outputs(lambda x: {"b": (x, "text"), "a": x.sum(), "c": None}, X) == [
        "result['a'] f32[]",
        "result['b'][0] f32[3]",
    ]


def test_what_a_partial_holds_comes_after_the_arguments():
    def affine(w, x, *, b, power):
        return (w * x + b) ** power

    held = functools.partial(affine, jnp.ones(1), b=jnp.ones(()), power=2)
    assert inputs(held, X) == ["x f32[3]", "w f32[1]", "b f32[]"]


def test_bound_methods_and_callable_objects():
    @jax.tree_util.register_dataclass
    @dataclasses.dataclass
    class Scale:
        weight: jax.Array

        def __call__(self, x):
            return x * self.weight

        def inverse(self, y):
            return y / self.weight

    assert inputs(Scale(X), X) == ["x f32[3]", "self.weight f32[3]"]
    assert inputs(Scale(X).inverse, X) == ["y f32[3]", "self.weight f32[3]"]


def test_what_is_not_an_array_is_static():
    @dataclasses.dataclass
    class Config:
        rate: float

    class Mode(enum.IntEnum):
        FAST = 1

    def f(x, how, nothing, flag, activation, config, mode, labels):
        assert (how, nothing, flag, mode, labels[0]) == ("max", None, True, Mode.FAST, "a")
        return activation(x) * config.rate

    assert inputs(f, X, "max", None, True, jnp.tanh, Config(2.0), Mode.FAST, np.array(["a"])) == [
        "x f32[3]"
    ]


def test_only_the_number_that_must_be_concrete_becomes_static():
    def f(x, offset, steps, rate):
        for _ in range(steps):
            x = x * rate + offset
        return x

    assert inputs(f, X, 1, 2, 0.5) == ["x f32[3]", "offset i32[]", "rate f32[]"]
    assert "static steps=2" in jpviz.draw(f)(X, 1, 2, 0.5).get("label")
    assert (
        inputs(lambda x, n: x[:n], X, 2) == inputs(lambda x, n: x + n % 7, X, 2**40) == ["x f32[3]"]
    )


@pytest.mark.parametrize(
    "options",
    [{"static_argnums": 1}, {"static_argnums": [-1]}, {"static_argnums": range(1, 2)},
     {"static_argnames": "n"}, {"static_argnames": {"n"}}],
)  # fmt: skip
def test_declared_statics(options):
    assert inputs(lambda x, n: x * n, X, 3, options=options) == ["x f32[3]"]


def test_a_declared_position_also_covers_its_keyword():
    assert inputs(lambda x, n: x * n, X, n=3, options={"static_argnums": 1}) == ["x f32[3]"]


def test_a_jitted_function_keeps_its_own_statics_and_options():
    f = jax.jit(lambda x, shape, n: x.reshape(shape) + n, static_argnums=1)
    assert inputs(f, X, (3, 1), 2) == ["x f32[3]", "n i32[]"]
    tuned = jax.jit(lambda x: x + 1, compiler_options={"xla_embed_ir_in_executable": True})
    assert inputs(tuned, X) == ["x f32[3]"]


def test_keys_that_cannot_be_sorted():
    assert inputs(lambda d: {1: d["a"], "b": d[2]}, {"a": X, 2: X}) == [
        "d['a'] f32[3]",
        "d[2] f32[3]",
    ]


def test_seventy_billion_parameters_are_never_allocated():
    layers = [jax.ShapeDtypeStruct((29_600, 29_600), jnp.bfloat16)] * 80

    def model(layers, x):
        for weight in layers:
            x = jnp.tanh(x @ weight)
        return x

    picture = Picture(jpviz.draw(model)(layers, jax.ShapeDtypeStruct((1, 29_600), jnp.bfloat16)))
    assert "layers 80 arrays · 70.1B parameters" in picture.texts("input")


def test_symbolic_shapes():
    from jax import export

    shape = export.symbolic_shape("b, 4")
    picture = Picture(
        jpviz.draw(lambda x: x.reshape(-1).mean())(jax.ShapeDtypeStruct(shape, jnp.float32))
    )
    assert picture.nodes["in0"].text == "x f32[b,4]"
    assert any("f32[4*b]" in node.text for node in picture.nodes.values())


def test_ready_made_jaxprs():
    def inner(x):
        return jnp.sin(x) * 2

    def outer(tree):
        return inner(inner(tree["w"])) - X

    closed = jax.make_jaxpr(outer)({"w": X})
    for thing in (closed, closed.jaxpr, jax.jit(outer).trace({"w": X})):
        picture = Picture(jpviz.draw(thing)())
        assert [text.split()[0] for text in picture.texts("folded")] == ["inner"] * 2
        assert "tree['w'] f32[3]" in picture.texts("input")


def test_nnx_modules_are_left_unchanged_and_their_updates_are_outputs():
    from flax import nnx

    norm = nnx.BatchNorm(3, rngs=nnx.Rngs(0))
    before = jax.tree.leaves(nnx.state(norm))
    batch = jnp.arange(6.0).reshape(2, 3)
    for fn, args, name in (
        (norm, (batch,), "self"),
        (lambda model, x: model(x), (norm, batch), "model"),
    ):
        assert f"{name}.scale f32[3]" in inputs(fn, *args)
        assert outputs(fn, *args)[1:] == [f"{name}.mean f32[3]", f"{name}.var f32[3]"]
    with pytest.raises(Exception, match="pass the NNX module as an argument"):
        jpviz.draw(lambda x: norm(x))(batch)
    assert all(a is b for a, b in zip(before, jax.tree.leaves(nnx.state(norm)), strict=True))


def test_equinox_numbers_stay_static_as_under_filter_jit():
    import equinox as eqx

    dropout = eqx.nn.Dropout(0.5)
    drawn = inputs(lambda layer, x, key: layer(x, key=key), dropout, X, jax.random.key(0))
    assert drawn == ["x f32[3]", "key key<fry>[]"]
    assert inputs(eqx.filter_jit(lambda x, n: x * n), X, 2) == ["x f32[3]"]


def test_equinox_donates_quietly_unless_asked_to_warn():
    import equinox as eqx

    class Model(eqx.Module):
        @eqx.filter_jit(donate="all")
        def step(self, x):
            return x.sum()

    functions = [eqx.filter_jit(jnp.sum, donate=how) for how in ("all", "warn", "none")]
    calls = [jpviz.trace(f)(X)._graph.call for f in (*functions, Model().step, jax.jit(jnp.sum))]
    assert [call.quiet_donation for call in calls] == [True, False, False, True, False]
