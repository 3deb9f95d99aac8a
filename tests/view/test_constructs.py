"""What each construct looks like, and the DOT contract."""

import jax
import jax.numpy as jnp
import pytest
from jax.extend.core import Primitive

import jpviz
from tests.pictures import Picture, assert_exact
from tests.programs import constructs

X = jnp.ones(3)


def unfolded(fn, *args, **options):
    return Picture(jpviz.draw(fn, False, max_nodes=None, **options)(*args))


def case(name):
    fn, args = constructs.CASES[name]()
    return unfolded(fn, *args)


def test_scan_keeps_constants_carry_and_xs_apart():
    picture = case("scan_with_consts_carry_xs_ys")
    assert picture.links("carry") == {("next carry", "carry state")}
    assert picture.links("data") >= {
        ("hidden f32[4]", "carry state"), ("inputs f32[7,4]", "each x"),
        ("weight f32[4,4]", "state @ weight"), ("next carry", picture.nodes["out0"].text),
        ("stack", picture.nodes["out1"].text),
    }  # fmt: skip


def test_predicates_are_control_edges():
    assert case("cond").links("control") == {("bool → i32", "which"), ("which", "result")}
    assert ("go on?", "final") in case("while_with_consts_on_both_sides").links("control")
    assert "x unchanged if case 1" in case("switch").texts("port")


def test_operand_order_shows():
    picture = unfolded(lambda x: jnp.sin(x) - jnp.cos(x), X)
    marks = {
        picture.nodes[e.source].text: e.text
        for e in picture.edges
        if e.target == picture.node("left − right").id
    }
    assert marks == {"sin": "left f32[3]", "cos": "right f32[3]"}
    assert case("same_operand_twice").texts("op") == ["×", "y − x", "x − y"]


def test_ordered_effects_are_chained_through_calls_and_branches_but_not_across_channels():
    def say(text):
        jax.debug.print(text, ordered=True)

    def f(x):
        say("first")
        jax.experimental.io_callback(abs, None, x, ordered=True)
        jax.debug.print("whenever")
        jax.lax.cond(x[0] > 0, jax.jit(lambda: say("maybe")), lambda: None)
        say("last")

    first, maybe, last = (f"print “{word}” ordered" for word in ("first", "maybe", "last"))
    assert unfolded(f, X).links("effect") == {(first, maybe), (maybe, last), (first, last)}


def test_drawing_fires_no_effect():
    fired = []
    jpviz.draw(lambda x: jax.debug.callback(fired.append, x))(X)
    jax.effects_barrier()
    assert not fired
    assert "breakpoint" in case("breakpoint_in_jit").texts("op")


@pytest.mark.skipif(not hasattr(jax, "new_ref"), reason="this JAX has no Refs")
def test_a_read_of_a_ref_follows_the_write_before_it_and_precedes_the_next():
    @jax.jit
    def add_one(ref):
        ref[...] += 1

    def f(x):
        ref = jax.new_ref(x)
        add_one(ref)
        return ref[...]

    picture = unfolded(f, X)
    order = [
        (picture.nodes[e.source], picture.nodes[e.target])
        for e in picture.edges
        if e.classes == ["effect"]
    ]
    assert [(a.text, bool(a.clusters), b.text, bool(b.clusters)) for a, b in sorted(order)] == [
        ("read", True, "write", True), ("write", True, "read", False),
    ]  # fmt: skip


def test_a_kernels_result_comes_from_its_write():
    assert ("write", "final out_ref") in case("pallas_kernel").links("data")


def test_an_unknown_primitive_shows_its_bodies_and_invents_no_wiring():
    mystery = Primitive("mystery")
    mystery.def_abstract_eval(lambda a, b, **_: a)
    body = jax.make_jaxpr(lambda a, b: jnp.sin(a) - b)(X, X)
    program = jpviz.trace(lambda x, y: mystery.bind(x, y, plan=body, others=(body,)))(X, X)
    picture = assert_exact(program._graph, program.draw(False, max_nodes=None))
    itself = picture.node("mystery").id
    assert picture.texts("op").count("sin") == 2
    outside = {("in0", itself), ("in1", itself), (itself, "out0")}
    assert {
        (e.source, e.target)
        for e in picture.edges
        if {e.source, e.target} & {"in0", "in1", "out0", itself}
    } == outside


def test_a_custom_combiner_is_shown_but_not_wired_to_the_operands():
    picture = unfolded(lambda x: jax.lax.reduce(x, 0.0, lambda a, b: a * 2 + b, (0,)), X)
    assert {picture.nodes[e.target].classes[1] for e in picture.edges if e.source == "in0"} == {
        "reduce"
    }
    assert len(picture.texts("op")) == 3


def test_closed_over_arrays_have_their_names():
    assert case("closed_over_array").texts("const") == ["table f32[16,4]"]


def test_by_default_a_sub_function_of_primitives_is_one_node_and_the_function_is_open():
    @jax.jit
    def leaf(x):
        return jnp.where(x > 0, x, 0)

    @jax.jit
    def middle(x):
        return leaf(x) + 1

    picture = Picture(jpviz.draw(jax.jit(lambda x: middle(x) * 2))(X))
    assert picture.clusters == ["middle jit"]
    assert [text.split()[0] for text in picture.texts("folded")] == ["leaf"]
    assert "x > 0 bool[3]" in Picture(jpviz.draw(leaf)(X)).texts("op")
    assert Picture(jpviz.draw(jax.jit(lambda x: leaf(x)))(X)).texts("op") == []


@pytest.mark.parametrize("name", constructs.CASES)
def test_contract_and_hidden_types(name):
    fn, args = constructs.CASES[name]()
    program = jpviz.trace(fn)(*args)
    for options in ({}, {"collapse_primitives": False, "max_nodes": None}):
        picture = Picture(program.draw(show_avals=False, **options))
        assert {node.kind for node in picture.nodes.values()} <= {
            "input",
            "output",
            "const",
            "literal",
            "op",
            "folded",
            "port",
        }
        assert {edge.classes[0] for edge in picture.edges} <= {"data", "carry", "control", "effect"}
        shown = " ".join(
            [*picture.texts(), *picture.clusters, *(edge.text for edge in picture.edges)]
        )
        assert not any(word in shown for word in ("f32", "i32", "bf16", "bool[", "key<", "KiB"))


def test_a_literal_that_nothing_reads_is_not_drawn():
    inner = jax.jit(lambda x: (jnp.sin(x), 7.0))
    assert unfolded(lambda x: inner(x)[0], X).texts("literal") == []
    assert unfolded(lambda x: inner(x)[1], X).texts("literal") == ["7 f32[]"]


def test_a_known_primitive_with_other_parameters_still_draws():
    changed = Primitive("dot_general")
    changed.def_abstract_eval(lambda x, y: x)
    assert unfolded(lambda x, y: changed.bind(x, y), X, X).texts("op") == ["dot_general(x, y)"]


def test_the_path_of_a_nan_is_lit_through_a_loops_ports():
    fn, args = constructs.nan_in_fourth_iteration()
    graph = jpviz.run(fn)(*args).draw()
    nodes = Picture(graph).nodes
    lit = {
        tuple(nodes[end].classes[-1] for end in (edge.get_source(), edge.get_destination()))
        for edge in graph.get_edges()
        if edge.get("color") == '"#dc2626"'
    }
    assert lit == {("log", "stack"), ("stack", "reduce_sum"), ("reduce_sum", "output")}
