import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from jax import export, lax

import jpviz
from jpviz._analysis.cost import bytes_overlay, flops_overlay
from jpviz._analysis.dtypes import dtype_overlay
from jpviz._analysis.findings import find
from jpviz._analysis.liveness import needs_of, uses_of
from jpviz._analysis.memory import memory_overlay, peak_bytes, xla_bytes
from jpviz._analysis.memory.estimate import Estimate
from jpviz._analysis.memory.holdings import Holdings
from jpviz._analysis.memory.series import MOST_POINTS
from jpviz._format import size
from jpviz._ir import ops_along, path_of
from tests.analysis.shapes import bf16, f32, i32
from tests.analysis.traced import doubling_calls, graph_of, rows
from tests.programs import constructs
from tests.random_programs import programs

X = f32(16, 16)
UNIT = 1024
TABLE = np.ones((16, 16), np.float32)


def chain(x):
    return jnp.sin(jnp.cos(jnp.exp(x)))


def fan(x):
    a, b, c = jnp.sin(x), jnp.cos(x), jnp.exp(x)
    return a * b * c


def overwritten(x):
    return lax.dynamic_update_slice(x, x[:0], (np.uint32(0), np.uint32(0)))


def through_a_ref(x):
    ref = jax.new_ref(x)
    ref[...] = x
    return ref[...]


PEAKS = {
    "identity": (1, lambda x: x),
    "chain": (3, chain),
    "fan": (5, fan),
    "outputs_stay": (4, lambda x: (jnp.sin(x), jnp.cos(x), jnp.exp(x))),
    "unneeded_work": (2, lambda x: (fan(x), jnp.sin(x))[1]),
    "views": (2, lambda x: lax.stop_gradient(jnp.sin(x)).reshape(-1)[None]),
    "constant": (3, lambda x: x + TABLE),
    "freed_inside_a_call": (3, lambda x: jax.jit(chain)(jnp.tan(x))),
    "kept_across_a_call": (4, lambda x: (y := jnp.tan(x), jax.jit(chain)(y))),
    "returned_twice": (2, lambda x: jax.jit(lambda y: (y, y, x))(jnp.sin(x))),
    "donated": (2, jax.jit(chain, donate_argnums=0)),
    "update_copies_an_argument": (2, overwritten),
    "update_in_place": (2, lambda x: overwritten(jnp.sin(x))),
    "largest_branch": (5, lambda x: lax.cond(True, jnp.sin, fan, x)),
    "scan_carry": (3, lambda x: lax.scan(lambda h, _: (jnp.sin(h), None), x, length=50)[0]),
    "scan_stack": (53, lambda x: lax.scan(lambda h, _: (jnp.sin(h), h), x, length=50)),
    "while": (6, lambda x: lax.while_loop(lambda h: h[0, 0] > 0, lambda h: fan(h) * h, x)),
    **({"ref": (3, through_a_ref)} if hasattr(jax, "new_ref") else {}),
}


@pytest.mark.parametrize("name", PEAKS)
def test_peaks_in_arrays(name):
    arrays, fn = PEAKS[name]
    assert jpviz.trace(fn)(X).peak_bytes == pytest.approx(arrays * UNIT, abs=8)


def test_the_peak_is_what_eager_execution_keeps_alive():
    """Python frees an array at its last use here, so JAX's live arrays are an oracle."""
    levels = []

    def watch(result):
        levels.append(sum(array.nbytes for array in jax.live_arrays()))
        return result

    def network(x, w, step):
        h = step(lax.dot(x, w))
        h = step(lax.concatenate([h, x], 0))
        h = step(lax.mul(h, h))
        return step(lax.dot(h, w))

    before = sum(array.nbytes for array in jax.live_arrays())
    x, w = jax.device_put((np.ones((8, 32), np.float32), np.ones((32, 32), np.float32)))
    network(x, w, watch)
    overlay = memory_overlay(graph_of(lambda x, w: network(x, w, lambda h: h), x, w))
    assert [level for _, level in overlay.series] == [level - before for level in levels]


def check_adds_up(graph):
    uses = uses_of(needs_of(graph))
    estimate = Estimate(graph, uses)
    _, alive = Holdings(graph, estimate.buffers).at_peak(estimate.profiles[-1])
    assert sum(holding.size for holding in alive + estimate.throughout) == peak_bytes(graph)
    overlay = memory_overlay(graph)
    assert max((level for _, level in overlay.series), default=estimate.peak) == estimate.peak
    for place in (*overlay.amounts, *overlay.notes, *(place for place, _ in overlay.series)):
        assert ops_along(graph, path_of(place))


@settings(max_examples=10)
@given(programs(2))
def test_random_programs_add_up_and_jit_changes_nothing(program):
    fn, args = program
    graph = graph_of(lambda x, y: fn(x + 1, y + 1), *args)
    check_adds_up(graph)
    assert peak_bytes(graph_of(lambda x, y: jax.jit(fn)(x + 1, y + 1), *args)) == peak_bytes(graph)


@pytest.mark.once
@pytest.mark.parametrize("name", constructs.CASES)
def test_every_construct_adds_up_and_draws(name):
    fn, args = constructs.CASES[name]()
    program = jpviz.trace(fn)(*args)
    check_adds_up(program._graph)
    for overlay in ("flops", "bytes", "memory", "dtype"):
        assert program._facts.overlay(overlay).title in program.draw(color_by=overlay).to_string()


def test_the_peak_is_marked_and_its_arrays_are_named():
    overlay = memory_overlay(graph_of(jax.jit(fan), X))
    assert overlay.reveal == ("0.0.3",)
    assert overlay.notes["0.0.3"].badge == "peak 5.0 KiB"
    assert "estimate before fusion" in overlay.summary
    assert (overlay.amounts["0"], overlay.unplaced) == (4 * UNIT, UNIT)  # Shares are of the peak.
    line = fan.__code__.co_firstlineno
    assert sorted((row[0], *row[4:]) for row in rows(overlay, "Alive")) == [
        ("", "mul", f"test_memory.py:{line + 2}"),
        ("a", "sin", f"test_memory.py:{line + 1}"),
        ("b", "cos", f"test_memory.py:{line + 1}"),
        ("c", "exp", f"test_memory.py:{line + 1}"),
        ("x", "argument", ""),
    ]


def test_the_arrays_of_a_pytree_or_of_like_layers_share_a_row():
    def network(params, x):
        outputs = []
        for w in params["weights"]:
            hidden = x @ w
            outputs.append(hidden)
        return outputs

    graph = graph_of(network, {"weights": [X] * 5, "bias": f32(16)}, X)
    assert [row[:5] for row in rows(memory_overlay(graph), "Alive")] == [
        ("params", "f32[16,16], …", "6", size(5 * UNIT + 64), "argument"),
        ("hidden", "f32[16,16]", "5", size(5 * UNIT), "dot_general"),
        ("x", "f32[16,16]", "1", size(UNIT), "argument"),
    ]


def layer(h, w):
    return jnp.sin(jnp.tanh(h @ w) @ w)


def stacked(layer):
    return lambda w, x: layer(layer(layer(x, w), w), w).sum()


def scanned(layer):
    return lambda w, x: lax.scan(lambda h, _: (layer(h, w), None), x, length=5)[0].sum()


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit, jax.checkpoint])
@pytest.mark.parametrize("network", [stacked, scanned])
def test_residuals_are_those_that_vjp_holds(network, wrap):
    loss, args = network(wrap(layer)), (X, f32(64, 16))
    held = jax.make_jaxpr(lambda *args: jax.tree.leaves(jax.vjp(loss, *args)[1]))(*args).jaxpr
    computed = {id(v): v.aval for v in held.outvars if v not in held.invars and v.aval.shape}
    kept = rows(memory_overlay(graph_of(jax.grad(loss, (0, 1)), *args)), "Residuals")
    expected = [f"f32[{','.join(map(str, aval.shape))}]" for aval in computed.values()]
    assert sorted(row[1] for row in kept for _ in range(int(row[2]))) == sorted(expected) != []
    assert all(row[5].startswith("test_memory.py:") for row in kept)


def test_checkpointing_lowers_the_peak():
    plain, saved = (
        jpviz.trace(jax.grad(scanned(step)))(X, f32(64, 16)).peak_bytes
        for step in (layer, jax.checkpoint(layer))
    )
    assert saved < 0.6 * plain


def test_xla_is_shown_beside_the_estimate():
    def product(x):
        return x @ x @ x

    graph = jpviz.trace(product, compiled=True)(X)._graph
    own = jax.jit(product).lower(X).compile().memory_analysis()
    expected = own.argument_size_in_bytes + own.output_size_in_bytes + own.temp_size_in_bytes
    assert xla_bytes(graph) == expected == peak_bytes(graph)
    assert f"XLA reserves {size(expected)}" in memory_overlay(graph).summary
    assert "XLA" not in memory_overlay(graph_of(product, X)).summary


def test_symbolic_shapes_give_a_lower_bound():
    x = jax.ShapeDtypeStruct(export.symbolic_shape("b, 16"), jnp.float32)
    summary = memory_overlay(graph_of(lambda x, w: x @ (w + 1), x, X)).summary
    assert summary.startswith("peak at least 2.0 KiB")


def test_a_million_operations_in_shared_bodies_give_a_short_series():
    graph = graph_of(doubling_calls(20), X)
    check_adds_up(graph)
    assert peak_bytes(graph) == 3 * UNIT
    assert MOST_POINTS // 2 <= len(memory_overlay(graph).series) <= MOST_POINTS


@pytest.mark.once
def test_no_pass_recurses_on_nesting():
    graph = graph_of(jax.jit(lambda x: (x * np.float32(2)) @ x), bf16(16, 16))
    inner, outer = graph.bodies
    (call,) = outer.ops
    nested = [
        outer._replace(ops=(call._replace(regions=(call.regions[0]._replace(body=body),)),))
        for body in range(1200)
    ]
    deep = graph._replace(bodies=(inner, *nested))
    for overlay in (flops_overlay, bytes_overlay, memory_overlay, dtype_overlay):
        assert overlay(deep).summary == overlay(graph).summary
    assert [finding.kind for finding in find(deep)] == ["upcast"]


def test_dtypes():
    graph = graph_of(
        lambda x, i: jax.jit(lambda x: (x @ x).astype("float32") > i)(x), bf16(4, 4), i32()
    )
    overlay = dtype_overlay(graph)
    assert [overlay.categories[p] for p in ("in0", "in1", "b0.0", "b0.1", "b1.0", "out0")] == [
        *("bf16", "i32", "bf16", "f32", "bool", "bool")
    ]
    assert rows(overlay, "By type") == [
        ("f32", "2", "68 B"),
        ("bf16", "1", "32 B"),
        ("bool", "1", "16 B"),
    ]
