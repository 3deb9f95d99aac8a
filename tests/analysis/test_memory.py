import warnings

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from jax import export, lax
from jax.sharding import NamedSharding, PartitionSpec

import jpviz
from jpviz._analysis.memory import device_estimate, peak_bytes
from jpviz._analysis.memory.contents import Contents
from jpviz._analysis.memory.series import MOST_POINTS
from jpviz._format import size
from jpviz._ir import ops_along, path_of
from jpviz._report.overlays.bytes import overlay as bytes_overlay
from jpviz._report.overlays.dtype import overlay as dtype_overlay
from jpviz._report.overlays.flops import overlay as flops_overlay
from jpviz._report.overlays.memory import overlay as memory_overlay
from tests.analysis.shapes import bf16, f32, i32
from tests.analysis.traced import doubling_calls, graph_of, model, rows
from tests.programs import constructs
from tests.random_programs import programs

X = f32(16, 16)
UNIT = 1024
TABLE = np.ones((16, 16), np.float32)


def reserved(jitted, *args):
    """XLA's own figure, on this backend."""
    with warnings.catch_warnings(action="ignore"):
        sizes = jitted.lower(*args).compile().memory_analysis()
    held = sizes.argument_size_in_bytes + sizes.output_size_in_bytes + sizes.temp_size_in_bytes
    return held - sizes.alias_size_in_bytes


def chain(x):
    return jnp.sin(jnp.cos(jnp.exp(x)))


def fan(x):
    a = x @ x
    b = a @ x
    c = b @ x
    return (a * b * c).sum()


def overwritten(x):
    return lax.dynamic_update_slice(x, jnp.ones((1, 16)), (np.uint32(0), np.uint32(0)))


def through_a_ref(x):
    ref = jax.new_ref(x)
    ref[...] = x
    return ref[...].sum()


def repeated(step):
    return lambda x: lax.fori_loop(0, 50, lambda _, h: step(h), x)


PEAKS = {
    "identity": (2, lambda x: x),
    "fused_chain": (2, chain),
    "fused_into_a_sum": (1, lambda x: chain(x).sum()),
    "fused_across_calls": (1, lambda x: jax.jit(chain)(jax.jit(chain)(x)).sum()),
    "repeated_for_each_reader": (1, lambda x: ((y := chain(x)).sum(), y.max())),
    "barrier": (2, lambda x: lax.optimization_barrier(chain(x)).sum()),
    "products_are_stored": (4, fan),
    "a_temporary_borrows_the_result": (4, lambda x: (fan(x) * x).T),
    "outputs_stay": (4, lambda x: (jnp.sin(x), jnp.cos(x), jnp.exp(x))),
    "unneeded_work": (2, lambda x: (fan(x), jnp.sin(x))[1]),
    "views": (2, lambda x: lax.stop_gradient(x @ x).reshape(-1)[None]),
    "constant": (3, lambda x: x + TABLE),
    "donated": (1, jax.jit(chain, donate_argnums=0)),
    "donated_but_read_by_a_product": (2, jax.jit(lambda x: x @ x, donate_argnums=0)),
    "update_copies_an_argument": (2, overwritten),
    "donated_and_updated_twice": (
        1,
        jax.jit(lambda x: overwritten(overwritten(x)), donate_argnums=0),
    ),
    "update_in_place": (2, lambda x: overwritten(x @ x).sum()),
    "largest_branch": (4, lambda x: lax.cond(True, jnp.sum, fan, x)),
    "carry_in_place": (2, repeated(jnp.sin)),
    "stencil_needs_a_second_array": (3, repeated(lambda h: h + jnp.roll(h, 1, 0))),
    "carry_read_by_a_product": (3, repeated(lambda h: h @ h)),
    "donated_carry": (1, jax.jit(repeated(overwritten), donate_argnums=0)),
    "scan_stack": (52, lambda x: lax.scan(lambda h, _: (jnp.sin(h), h), x, length=50)),
    "while": (5, lambda x: lax.while_loop(lambda h: h[0, 0] > 0, lambda h: fan(h) * h, x)),
    **({"ref": (3, through_a_ref)} if hasattr(jax, "new_ref") else {}),
}


@pytest.mark.parametrize("name", PEAKS)
def test_peaks_in_arrays(name):
    arrays, fn = PEAKS[name]
    assert jpviz.trace(fn)(X).peak_bytes == pytest.approx(arrays * UNIT, abs=100)


@pytest.mark.parametrize("donated", [(), (0, 1)])
def test_an_adam_update_takes_what_xla_reserves(donated):
    adam = optax.adam(1e-3)

    def update(params, state, grads):
        updates, state = adam.update(grads, state)
        return optax.apply_updates(params, updates), state

    params = [f32(1024, 1024)] * 4
    args = params, jax.eval_shape(adam.init, params), params
    step = jax.jit(update, donate_argnums=donated)
    assert jpviz.trace(step)(*args).peak_bytes == pytest.approx(reserved(step, *args), rel=0.1)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_device_holds_the_weights_that_are_gathered_for_it(compiled):
    rows_split = NamedSharding(constructs.mesh_2x4(), PartitionSpec(("data", "model")))
    args = [jax.ShapeDtypeStruct((n, 2048), jnp.float32, sharding=rows_split) for n in (256, 2048)]
    totals = jpviz.trace(jnp.matmul, compiled=compiled)(*args).totals
    expected = reserved(jax.jit(jnp.matmul), *args)
    assert totals["peak_bytes_per_device"] == pytest.approx(expected, rel=0.05)


def test_one_array_at_two_leaves_counts_once():
    table = jnp.ones((16, 16))
    tied, untied = ({"in": table, "out": other} for other in (table, table + 1))
    traced = jpviz.trace(lambda weights: (weights["in"] * weights["out"]).sum())
    assert traced(untied).peak_bytes - traced(tied).peak_bytes == UNIT


def check_adds_up(graph):
    estimate = device_estimate(graph)
    peak = Contents(graph, estimate).peak
    assert peak.reserved_bytes >= 0
    assert peak.by_category().total() == estimate.peak
    overlay = memory_overlay(graph)
    assert max((level for _, level in overlay.series), default=estimate.peak) == estimate.peak
    for place in (*overlay.amounts, *overlay.notes, *(place for place, _ in overlay.series)):
        assert place.startswith(("in", "out")) or ops_along(graph, path_of(place))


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
    assert overlay.notes[overlay.reveal[0]].badge == "peak 4.0 KiB"
    assert overlay.amounts["0"] + overlay.unplaced == 4 * UNIT + 4
    line = fan.__code__.co_firstlineno
    assert sorted((row[0], *row[5:]) for row in rows(overlay, "Alive") if "KiB" in row[4]) == [
        ("a", "temporaries", f"test_memory.py:{line + 1}"),
        ("b", "temporaries", f"test_memory.py:{line + 2}"),
        ("c", "temporaries", f"test_memory.py:{line + 3}"),
        ("x", "other inputs", ""),
    ]


@pytest.mark.once
def test_the_peak_of_a_train_step_is_split_and_like_layers_share_a_row():
    _, (params, _, _), program = model("linen_train_step")
    check_adds_up(program._graph)
    overlay = memory_overlay(program._graph)
    weights = sum(leaf.nbytes for leaf in jax.tree.leaves(params))
    parts = {row[0]: row[1] for row in rows(overlay, "Parts")}
    assert (parts["parameters"], parts["optimiser state"]) == (size(weights), size(2 * weights))
    moment = "opt_state[0].mu['params']['Block_*']['FeedForward_0']['Dense_0']['kernel']"
    module = "Transformer/Block_*/FeedForward_0/Dense_0"
    assert (moment, module, "f32[64,256]", "12") in [row[:4] for row in rows(overlay, "Alive")]


def test_a_result_that_is_not_yet_written_has_a_row_at_the_peak():
    def late(x):
        total = (x @ x @ x).sum()
        return jnp.full(100, total)

    overlay = memory_overlay(graph_of(late, f32(64, 64)))
    assert rows(overlay, "Alive")[-1] == ("(not yet written)", "", "", "", "400 B", "results", "")


def test_gradients_are_told_from_activations():
    def step(weights, x):
        grads = jax.grad(lambda w: jnp.sum(jnp.tanh(x @ w[0]) @ w[1] @ w[2]))(weights)
        norm = sum(jnp.sum(grad**2) for grad in grads)
        return [w - grad / norm for w, grad in zip(weights, grads)]

    def parts(batch):
        graph = graph_of(jax.jit(step, donate_argnums=0), [f32(256, 256)] * 3, f32(batch, 256))
        return Contents(graph, device_estimate(graph)).peak.by_category()

    assert parts(1)["gradient"] == parts(1)["parameter"] == 3 * 256 * UNIT
    assert parts(8192)["activation"] >= 8192 * UNIT > parts(8192)["gradient"]


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit, jax.checkpoint])
@pytest.mark.parametrize("is_returned", [True, False])
def test_a_gradient_has_the_shape_of_its_weight(wrap, is_returned):
    def loss(w, x):
        hidden = jnp.tanh(x @ w[0]) @ w[1].reshape(256, 96)
        return jnp.sum(jnp.einsum("bd,hdk->bhk", hidden, w[2]) ** 2)

    def step(weights, x):
        if is_returned:
            return jax.grad(wrap(loss))(weights, x)
        updates, _ = optax.clip_by_global_norm(1).update(jax.grad(wrap(loss))(weights, x), ())
        return optax.apply_updates(weights, updates)

    weights = [f32(64, 256), f32(256, 3, 32), f32(5, 96, 48)]
    graph = graph_of(jax.jit(step, donate_argnums=() if is_returned else 0), weights, f32(1, 64))
    arrays = Contents(graph, device_estimate(graph)).peak.arrays
    shapes = {array.type.shape for array in arrays if array.path and array.nbytes > 32 * UNIT}
    assert shapes and shapes <= {weight.shape for weight in weights}


@pytest.mark.parametrize("is_carried", [True, False])
def test_a_donated_cache_that_a_scan_stacks_anew_is_copied_as_xla_copies_it(is_carried):
    def decode(cache, token):
        if is_carried:
            return lax.fori_loop(0, 4, lambda layer, c: c.at[layer, 7].set(token), cache)
        return lax.map(lambda layer: layer.at[7].set(token), cache)

    jitted = jax.jit(decode, donate_argnums=0)
    graph = jpviz.trace(jitted, compiled=True)(f32(4, 256, 16), f32(16))._graph
    assert (graph.compiled.memory.temp_bytes < 64 * UNIT) == is_carried
    assert memory_overlay(graph).notes["out0"].badge == ("in place" if is_carried else "copied")


def test_donations_and_updates_are_marked():
    def badges(*donated):
        notes = memory_overlay(graph_of(jax.jit(overwritten, donate_argnums=donated), X)).notes
        return [note.badge for _, note in sorted(notes.items())]

    assert badges() == ["peak 2.0 KiB, copies 1.0 KiB"]
    assert badges(0) == ["peak 1.0 KiB, in place", "donated", "in place"]


def layer(h, w):
    return jnp.sin(jnp.tanh(h @ w) @ w)


def scanned(layer):
    return lambda w, x: lax.scan(lambda h, _: (layer(h, w), None), x, length=5)[0].sum()


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit, jax.checkpoint])
def test_the_residuals_of_a_scan_are_those_that_vjp_holds(wrap):
    loss, args = scanned(wrap(layer)), (X, f32(64, 16))
    held = jax.make_jaxpr(lambda *args: jax.tree.leaves(jax.vjp(loss, *args)[1]))(*args).jaxpr
    computed = {id(v): v.aval for v in held.outvars if v not in held.invars and v.aval.shape}
    kept = rows(memory_overlay(graph_of(jax.grad(loss, (0, 1)), *args)), "Residuals")
    expected = [f"f32[{','.join(map(str, aval.shape))}]" for aval in computed.values()]
    assert sorted(row[2] for row in kept for _ in range(int(row[3]))) == sorted(expected) != []
    assert all(row[6].startswith("test_memory.py:") for row in kept)


def test_xla_is_shown_beside_the_estimate():
    def product(x):
        return x @ x @ x

    program = jpviz.trace(product, compiled=True)(X)
    expected = reserved(jax.jit(product), X)
    assert program.totals["xla_bytes"] == expected == program.peak_bytes
    assert f"XLA reserves {size(expected)}" in memory_overlay(program._graph).summary
    assert "XLA" not in memory_overlay(graph_of(product, X)).summary


def test_symbolic_shapes_give_a_lower_bound():
    x = jax.ShapeDtypeStruct(export.symbolic_shape("b, 16"), jnp.float32)
    summary = memory_overlay(graph_of(lambda x, w: x @ (w + 1), x, X)).summary
    assert summary.startswith("peak at least 2.0 KiB")


def test_a_million_operations_in_shared_bodies_give_a_short_series():
    graph = graph_of(doubling_calls(20), X)
    check_adds_up(graph)
    assert 2 * UNIT <= peak_bytes(graph) <= 8 * UNIT
    assert len(memory_overlay(graph).series) <= MOST_POINTS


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
    assert [finding.kind for finding in jpviz.Program(deep).findings] == ["upcast"]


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
