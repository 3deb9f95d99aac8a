"""A type has a sharding where the program states one, and nowhere else."""

import jax
import jax.numpy as jnp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import lax
from jax.sharding import AbstractMesh, AxisType
from jax.sharding import PartitionSpec as P

import jpviz
from jpviz._ir.mesh import shard_bytes
from tests.parallel.helpers import (
    MESH,
    array,
    communication,
    graph_of,
    mapped,
    named,
    outputs,
    total,
    types_at,
    unplaced,
    words,
)
from tests.programs.constructs import CASES

DATA, MODEL = (("data",), ()), ((), ("model",))


def test_a_program_without_sharding_has_none():
    function, args = CASES["grad_of_scan"]()
    program = jpviz.trace(function)(*args)
    assert program._graph.mesh == ()
    assert {v.type.sharding for body in program._graph.bodies for v in body.values} == {None}
    assert program._facts.overlay("sharding") is communication(program) is None


@settings(max_examples=25)
@given(st.permutations(["data", "model"]), st.lists(st.integers(0, 3), min_size=2, max_size=2))
def test_an_argument_has_the_shard_that_jax_gives_it(axes, dimensions):
    spec = [tuple(a for a, d in zip(axes, dimensions) if d == at) or None for at in range(3)]
    x = array((8, 16, 24), *spec)
    graph = graph_of(lambda x: x, x)
    (type_,) = outputs(graph)
    a, b, c = x.sharding.shard_shape(x.shape)
    assert type_.sharding == tuple(entry or () for entry in spec)
    assert shard_bytes(type_, dict(graph.mesh)) == 4 * a * b * c


def test_what_the_compiler_chooses_is_not_guessed():
    graph = graph_of(jax.jit(jnp.sin), array((8, 16), "data", "model"))
    assert [t.text for t in types_at(graph, "sin")[0]] == ["f32[8@data,16@model]", "f32[8,16]"]
    assert outputs(graph)[0].sharding is None
    assert graph.mesh == (("data", 2), ("model", 4))


def test_real_arrays_keys_and_constants():
    table = jax.device_put(jnp.ones((8, 8)), named(None, "model"))
    keys = jax.device_put(jax.random.split(jax.random.key(0), 8), named("data"))
    deleted = jax.device_put(jnp.ones((8, 8)), named("data"))
    deleted.delete()
    graph = graph_of(lambda k, x: (k, lax.max(x, table)), keys, deleted)
    assert outputs(graph)[0].text == "key<fry>[8@data]"
    assert [t.sharding for t in types_at(graph, "max")[0]] == [DATA, MODEL, None]


def test_in_and_out_shardings():
    function = jax.jit(jnp.sin, in_shardings=named("data"), out_shardings=named(None, "model"))
    graph = graph_of(function, unplaced(8, 8))
    assert graph.root.values[graph.root.inputs[0]].type.sharding == DATA
    assert types_at(graph, "sin")[0][0].sharding == DATA
    assert outputs(graph)[0].sharding == MODEL


def test_a_traced_jit_keeps_its_arguments_shardings():
    graph = graph_of(jax.jit(lambda x: lax.sin(x)).trace(array((8, 8), "data")))
    assert types_at(graph, "sin")[0][0].sharding == DATA


@pytest.mark.parametrize(
    ("spec", "expected"),
    [((None, "model"), MODEL), ((), ((), ())), (("data", P.UNCONSTRAINED), None)],
)
def test_a_constraint_is_followed_out_of_a_call_and_into_the_next(spec, expected):
    constrain = jax.jit(lambda x: lax.with_sharding_constraint(x, named(*spec)))
    graph = graph_of(lambda x: jax.jit(lax.cos)(constrain(x)), unplaced(8, 8))
    assert types_at(graph, "cos")[0][0].sharding == expected


@pytest.mark.parametrize(
    ("second", "expected"),
    [(array((8, 8), "data"), DATA), (array((8, 8), None, "model"), None), (None, None)],
)
def test_a_shared_body_keeps_only_what_all_its_calls_agree_on(second, expected):
    shared = jax.jit(lambda x: lax.cos(x))
    first = array((8, 8), "data")
    graph = graph_of(lambda x, y: (shared(x), shared(x * 2 if y is None else y)), first, second)
    ((operand, _),) = types_at(graph, "cos")
    assert operand.sharding == expected


def test_a_result_that_is_an_operand_has_that_call_s_sharding():
    shared = jax.checkpoint(lambda x: (x, lax.cos(x)))
    x, y = array((8, 8), "data"), array((8, 8), None, "model")
    graph = graph_of(lambda x, y: (shared(x)[0], shared(y)[0]), x, y)
    assert [t.sharding for t in outputs(graph)] == [DATA, MODEL]


@pytest.mark.parametrize(("other", "expected"), [(("data",), DATA), ((None, "model"), None)])
def test_a_cond_s_result_is_known_if_its_branches_agree(other, expected):
    def choose(x):
        return lax.cond(
            x[0, 0] > 0,
            lambda: lax.with_sharding_constraint(x, named("data")),
            lambda: lax.with_sharding_constraint(-x, named(*other)),
        )

    assert outputs(graph_of(choose, array((8, 8), "data")))[0].sharding == expected


@pytest.mark.parametrize(("spec", "expected"), [((None, None, "model"), MODEL), (("data",), None)])
def test_a_scan_s_slices_are_known_but_not_its_carry(spec, expected):
    def layers(x, weights):
        return lax.scan(lambda x, w: (lax.max(x, w), None), x, weights)[0]

    graph = graph_of(layers, array((8, 8), "data"), array((4, 8, 8), *spec))
    assert [t.sharding for t in types_at(graph, "max")[0]] == [None, expected, None]


def test_a_shard_map_s_result_has_its_spec_and_its_inside_has_none():
    graph = graph_of(mapped(lax.sin, ["data"], [None, "model"]), array((8, 8), "data"))
    assert outputs(graph)[0].text == "f32[4,32@model]"
    assert [t.sharding for t in types_at(graph, "sin")[0]] == [None, None]
    partly = mapped(lax.sin, ["data"], ["data"], axis_names={"data"})
    assert outputs(graph_of(jax.jit(partly), array((8, 8), "data")))[0].sharding is None


def test_explicit_types():
    mesh = jax.make_mesh((2, 4), ("data", "model"), axis_types=(AxisType.Explicit,) * 2)
    x = array((8, 16), "data", "model", mesh=mesh)
    with (getattr(jax, "set_mesh", None) or jax.sharding.use_mesh)(mesh):
        graph = graph_of(lambda x: (x.sum(0), x.sum()), x)
    assert [t.sharding for t in outputs(graph)] == [(("model",),), ()]


def test_an_axis_name_with_two_sizes_is_not_shown_with_the_wrong_one():
    other = AbstractMesh((8,), ("data",), axis_types=(AxisType.Auto,))
    graph = graph_of(lambda x, y: (x, y), array((8, 8), "data"), array((8, 8), "data", mesh=other))
    assert dict(graph.mesh)["data"] == 2
    assert [t.sharding for t in outputs(graph)] == [DATA, None]


def test_colour_by_sharding():
    def place(x, w):
        return lax.with_sharding_constraint(x @ w, named("data", "model"))

    program = jpviz.trace(place)(array((8, 16), "data"), array((16, 4)))
    text = words(program.draw(color_by="sharding"))
    for part in ("split over data+model", "replicated", "f32[8@data,4@model]", "8 devices"):
        assert part in text
    (table,) = program._facts.overlay("sharding").tables
    assert table.rows[0].cells == ("x", "f32[8@data,16]", "512 B", "256 B", "4")


def test_a_thousand_devices_that_do_not_exist():
    mesh = AbstractMesh((128, 8), ("data", "model"), axis_types=(AxisType.Auto,) * 2)
    step = mapped(lambda x: lax.psum(x, "data"), ["data", "model"], [None, "model"], mesh)
    x = array((1 << 20, 1 << 16), "data", "model", mesh=mesh)
    program = jpviz.trace(jax.jit(step))(x)
    assert total(program) == 2 * (4 << 26) * 127 / 128
    text = words(program.draw(color_by="sharding"))
    assert "f32[1048576@data,65536@model]" in text
    assert "1,024 devices" in text
    with pytest.raises(ValueError, match="1024 devices"):
        jpviz.trace(jax.jit(step), compiled=True)(x)


@pytest.mark.once
def test_shared_bodies_are_not_unfolded():
    def level(inner):
        return jax.jit(lambda x: inner(inner(x)))

    function = lambda x: lax.psum(x, "model")  # noqa: E731
    for _ in range(24):
        function = level(function)
    program = jpviz.trace(mapped(function, mesh=MESH))(array((4,)))
    assert total(program) == 24 * 2**24
