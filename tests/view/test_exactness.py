"""The picture is the program: the model computes the function, and the DOT is the model."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings

import jpviz
from jpviz._jax.capture.tracing import trace
from tests.interpreter import evaluate
from tests.pictures import Picture, assert_exact, count_operations
from tests.programs import constructs
from tests.random_programs import programs

UNFOLDED = {"collapse_primitives": False, "max_nodes": None}
FOLDINGS = [
    {},
    UNFOLDED,
    {"max_nodes": None},
    {"collapse_primitives": False},
    {"groups": False},
    *({"depth": depth} for depth in (0, 1, 2)),
    *({"max_nodes": count} for count in (3, 5, 9, 17, 30)),
]


def assert_computes(traced, expected):
    results = evaluate(traced.graph, traced.jaxpr, traced.arguments)
    for result, leaf in zip(results, jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(
            np.asarray(result, float), np.asarray(leaf, float), rtol=2e-4, atol=2e-5
        )


def assert_drawn_exactly(traced):
    program = jpviz.Program(traced.graph)
    for options in FOLDINGS:
        picture = assert_exact(traced.graph, program.draw(**options))
        assert len(picture.nodes) <= (options.get("max_nodes", 150) or np.inf)
    picture = Picture(program.draw(**UNFOLDED))
    assert len(picture.texts("op")) == count_operations(traced.jaxpr) == traced.graph.root.size
    assert not [
        node
        for node in picture.nodes.values()
        if node.kind == "folded" or "bundle" in node.classes or node.source
    ]
    assert {f"in{at}" for at in range(len(traced.jaxpr.in_avals))} <= set(picture.nodes)
    assert len(picture.texts("output")) == len(traced.jaxpr.out_avals)


@pytest.mark.parametrize("name", constructs.CASES)
def test_construct(name):
    fn, args = constructs.CASES[name]()
    traced = trace(fn, args, {})
    assert_drawn_exactly(traced)
    if name != "breakpoint_in_jit":
        assert_computes(traced, fn(*args))


@settings(max_examples=30)
@given(programs())
def test_random_program(program):
    fn, args = program
    traced = trace(fn, args, {})
    assert_computes(traced, jax.jit(fn)(*args))
    assert_drawn_exactly(traced)


def test_both_checks_catch_a_scan_whose_constant_and_carry_are_swapped():
    def decay(rate, level):
        return jax.lax.scan(lambda c, _: (c * 0.5 - jax.numpy.sin(rate), None), level, length=3)[0]

    args = (constructs.ramp(3), constructs.ramp(3) + 1)
    traced = trace(decay, args, {})
    graph = traced.graph
    at, scan = next((at, op) for at, op in enumerate(graph.root.ops) if op.form == "scan")
    ops = (
        *graph.root.ops[:at],
        scan._replace(operands=scan.operands[::-1]),
        *graph.root.ops[at + 1 :],
    )
    broken = graph._replace(bodies=(*graph.bodies[:-1], graph.root._replace(ops=ops)))
    assert_computes(traced, decay(*args))
    with pytest.raises(AssertionError):
        assert_computes(traced._replace(graph=broken), decay(*args))
    assert_exact(graph, jpviz.Program(graph).draw(**UNFOLDED))
    with pytest.raises(AssertionError):
        assert_exact(graph, jpviz.Program(broken).draw(**UNFOLDED))


def test_the_check_catches_a_missing_edge():
    fn, args = constructs.plain_helpers()
    program = jpviz.trace(fn)(*args)
    dot = program.draw()
    edge = dot.get_edges()[0]
    dot.del_edge(edge.get_source(), edge.get_destination())
    with pytest.raises(AssertionError):
        assert_exact(program._graph, dot)
