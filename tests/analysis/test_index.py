"""The index, the fingerprints, the cache, the roll-up and the table of primitives."""

import gc
import weakref

import jax
import jax.numpy as jnp
import pytest
from jax import lax

import jpviz
from jpviz._analysis.cost.flops import FORMULAS
from jpviz._ir import Overlay, place_of, primitives, shared_place
from jpviz._ir.cache import cache_of, per_graph
from jpviz._ir.fingerprints import Fingerprints, Numbers
from jpviz._ir.index import index_of
from jpviz._report.rollup import Rollup
from tests.analysis.shapes import bf16, f32
from tests.analysis.traced import graph_of

pytestmark = pytest.mark.once


@jax.jit
def inner(x):
    return jnp.sin(x)


def repeated(x, length):
    return lax.scan(lambda h, _: (inner(h), None), x, length=length)[0]


def outer(x):
    return inner(lax.scan(lambda h, _: (repeated(h, 3), None), x, length=5)[0])


DEEP, SHALLOW = (0, 0, 0, 0, 0, 0, 0), (1, 0, 0)


@pytest.fixture(scope="module")
def graph():
    return graph_of(outer, f32(4))


def test_trips_functions_and_statements(graph):
    index = index_of(graph)
    assert (index.trips(DEEP), index.trips(SHALLOW), index.runs(0)) == (15, 1, 16)
    assert index.path(shared_place(0, 0)) == DEEP
    names = [scope.name for _, scope in index.scopes_along(DEEP)]
    assert [name for name in names if "lambda" not in name] == ["outer", "repeated", "inner"]
    assert index.statement(DEEP).text == "return jnp.sin(x)"


def test_shared_amounts_are_multiplied_and_those_at_paths_only_added(graph):
    amounts = {shared_place(0, 0): 2, place_of(DEEP): 30, "0": 100, "": 1000}
    rollup = Rollup(graph, amounts)
    assert rollup.total == (16 * 2 + 1130, 0)
    by_function = {name: entry.amount for name, entry in rollup.by("function").items()}
    assert [by_function[name] for name in ("outer", "repeated", "inner")] == [162, 60, 62]
    assert {name: e.amount for name, e in rollup.by("primitive").items()} == {
        "scan": 100,
        "sin": 62,
    }
    overlay = rollup.onto(Overlay("name", "Title", ""))
    assert overlay.per_trip and overlay.amounts[place_of(DEEP)] == 2 and overlay.unplaced == 1000


@pytest.mark.parametrize(
    ("fn", "argument", "equal_up_to"),
    [
        (lambda y: jnp.sin(y).sum() * 2, f32(4), 4),
        (lambda x: jnp.sin(x).sum() * 2, f32(5, 2), 2),
        (lambda x: jnp.sin(x).sum() * 3, f32(4), 1),
        (lambda x: jnp.cos(x).sum() * 2, f32(4), 0),
        (lambda x: jnp.sin(x).sum() * 2, bf16(4), 0),
    ],
)
def test_fingerprints_compare_across_graphs_at_each_level_of_detail(fn, argument, equal_up_to):
    numbers = Numbers()
    first = Fingerprints(graph_of(jax.jit(lambda x: jnp.sin(x).sum() * 2), f32(4)), numbers)
    second = Fingerprints(graph_of(jax.jit(fn), argument), numbers)
    for level, detail in enumerate(("wiring", "dtypes", "shapes", "exact")):
        assert (first.of_body(1, detail) == second.of_body(1, detail)) == (level < equal_up_to)
        ranges = (prints.of_range(0, 0, 3, detail) for prints in (first, second))
        assert (next(ranges) == next(ranges)) == (level < equal_up_to)


def test_an_analysis_runs_once_and_goes_with_its_program(graph):
    calls = []
    analysis = per_graph(lambda graph: calls.append(graph.name))
    program = jpviz.Program(graph._replace(name="held"))
    cache = weakref.ref(cache_of(program._graph))
    for other in range(3):
        analysis(program._graph)
        analysis(graph._replace(name=str(other)))
    assert calls == ["held", "0", "1", "2"]
    del program
    gc.collect()
    assert cache() is None


def test_each_primitive_has_one_entry_and_each_formula_a_primitive():
    names = " ".join(primitives._ENTRIES).split()
    assert len(names) == len(primitives.PRIMITIVES)
    named = {e.flops for e in primitives.PRIMITIVES.values() if isinstance(e.flops, str)}
    assert named == set(FORMULAS)
