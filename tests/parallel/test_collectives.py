"""The bytes of the collectives that a program writes."""

import re

import jax
import jax.numpy as jnp
import pytest
from jax import export, lax
from jax.sharding import PartitionSpec as P

import jpviz
from tests.parallel.helpers import MESH, array, communication, mapped, rows, total, unplaced, words
from tests.programs.constructs import CASES

HELD = 8 * 16 * 4
RING = [(i, (i + 1) % 4) for i in range(4)]


def traced(local, x=None):
    return jpviz.trace(mapped(local))(unplaced(8, 16) if x is None else x)


def reduce(x):
    return lax.psum(x, "model")


REDUCED = 2 * HELD * 3 / 4

CLOSED_FORMS = {
    "psum": (reduce, REDUCED),
    "pmean": (lambda x: lax.pmean(x, "data"), 2 * HELD * 1 / 2),
    "pmax": (lambda x: lax.pmax(x, ("data", "model")), 2 * HELD * 7 / 8),
    "pmin": (lambda x: lax.pmin(x.astype(jnp.bfloat16), "model"), HELD * 3 / 4),
    "all_gather": (lambda x: lax.all_gather(x, "model"), HELD * 3),
    "psum_scatter": (lambda x: lax.psum_scatter(x, "model", tiled=True), HELD * 3 / 4),
    "all_to_all": (lambda x: lax.all_to_all(x, "model", 0, 1, tiled=True), HELD * 3 / 4),
    "ppermute": (lambda x: lax.ppermute(x, "model", RING), HELD),
    "ppermute to itself": (lambda x: lax.ppermute(x, "data", [(0, 0), (1, 1)]), 0),
    "psum of a tree": (lambda x: lax.psum((x, x[0]), "model")[0], REDUCED * 9 / 8),
    "psum in groups": (lambda x: lax.psum(x, "model", axis_index_groups=[[0, 1], [2, 3]]), HELD),
    "psum with a vmapped axis": (
        jax.vmap(lambda x: lax.psum(x, ("rows", "model")), axis_name="rows"),
        REDUCED / 8,
    ),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_bytes_equal_the_closed_form(name):
    local, expected = CLOSED_FORMS[name]
    program = traced(local)
    assert total(program) == expected
    text = words(program.draw())
    assert re.search(rf"{name.split()[0].replace('pmean', 'psum')}(\(.*\))? over ", text)
    assert "sends " in text


def test_axis_index_stands_out_and_sends_nothing():
    program = traced(lambda x: x + lax.axis_index("model"))
    assert "axis_index over model" in words(program.draw())
    assert communication(program) is None


def test_a_psum_that_vmap_made_local_sends_nothing():
    function, args = CASES["vmap_with_named_axis"]()
    assert communication(jpviz.trace(function)(*args)) is None


def test_pmap():
    function, args = CASES["pmap_mean"]()
    assert total(jpviz.trace(function)(*args)) == 2 * 12 * 7 / 8


def test_each_map_has_its_own_axis_size():
    step = jax.pmap(lambda x: lax.all_gather(x, "i"), "i")
    program = jpviz.trace(lambda a, b: (step(a), step(b)))(unplaced(2, 4), unplaced(8, 4))
    assert total(program) == 16 * 1 + 16 * 7


def test_loops_branches_and_calls():
    twice = jax.jit(lambda x: reduce(reduce(x)))

    def local(x):
        x = lax.fori_loop(0, 5, lambda _, x: twice(x), x)
        x = lax.cond(x[0, 0] > 0, twice, lambda x: lax.psum(x, "data"), x)
        return lax.while_loop(lambda x: x[0, 0] > 0, lambda x: lax.pmax(x, "data"), x)

    program = traced(local)
    assert total(program) == (5 * 2 + 2) * REDUCED + HELD
    assert communication(program).summary == (
        "each device sends 9.5 KiB (9.0 KiB over model, 512 B over data), "
        "each while loop counted once"
    )
    by_axis = {row["over"]: row["each device sends"] for row in rows(program, "By mesh axis")}
    assert by_axis == {"model": "9.0 KiB", "data": "512 B"}


def test_groups_show_the_sum_of_their_collectives():
    def exchange(x):
        return reduce(x * 2) + lax.ppermute(x, "model", RING)

    program = traced(lambda x: lax.all_gather(exchange(x), "data"))
    text = words(program.draw(color_by="communication"))
    assert "1.2 KiB · 71%" in text
    assert "512 B · 29%" in text


def test_the_gradient_of_a_gather_is_a_scatter():
    local = lambda x: lax.all_gather(x, "model", tiled=True)  # noqa: E731
    gather = mapped(local, ["model"], ["model"], check_vma=True)
    program = jpviz.trace(jax.grad(lambda x: jnp.sin(gather(x)).sum()))(unplaced(32, 16))
    written = rows(program, "Written in the program")
    assert [row["collective"] for row in written] == ["all-gather", "reduce-scatter"]
    assert all("test_collectives.py:" in row["source"] for row in written)
    assert total(program) == 2 * 3 * HELD


def test_a_symbolic_size_is_unknown_not_zero():
    program = traced(reduce, unplaced(*export.symbolic_shape("b, 16")))
    assert communication(program).summary == "each device sends an unknown amount"
    assert "unknown" in words(program.draw(color_by="communication"))


def test_an_axis_that_is_left_to_the_compiler_splits_what_is_sent():
    data, model = MESH.axis_names

    def gradient(x, hidden):
        return lax.psum(x.T @ hidden, data)

    partly = jax.shard_map(gradient, mesh=MESH, in_specs=P(data), out_specs=P(), axis_names={data})
    args = array((64, 32), data), array((64, 128), data, model)
    assert "f32[32,32]" in jax.jit(partly).lower(*args).compile().as_text().split("all-reduce(")[0]
    assert jpviz.trace(partly)(*args).totals["communication_bytes"] == 32 * 32 * 4
