"""What XLA adds, against the text of the user's own compilation."""

import linecache
import runpy
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from jax import lax

import jpviz
from tests.parallel.helpers import (
    added,
    array,
    communication,
    graph_of,
    kinds_added,
    kinds_compiled,
    mapped,
    named,
    op_at,
    outputs,
    rows,
    total,
    unplaced,
    words,
)
from tests.programs import models
from tests.programs.constructs import CASES

GALLERY = Path(__file__).parents[2] / "gallery"
MIB = 1 << 20


def compiled(function, *args):
    return jpviz.trace(function, compiled=True)(*args)


def line_of(source, folder=Path(__file__).parent):
    file, _, line = source.rpartition(":")
    return linecache.getline(str(folder / Path(file).name), int(line)).strip()


def test_the_all_reduce_of_a_contraction():
    function, args = CASES["compiler_inserted_all_reduce"]()
    program = compiled(function, *args)
    assert kinds_added(program) == kinds_compiled(function, *args) == {"all-reduce": 1}
    (row,) = added(program)
    assert (row["over"], row["array"], row["operation"]) == ("model", "f32[4,4]", "dot_general")
    assert "x @ w" in line_of(row["source"], GALLERY.parent / "tests/programs")
    assert total(program) == 2 * 64 * 3 / 4
    assert "96 B · 100% all-reduce over model" in words(program.draw())
    assert program.findings == ()
    assert communication(jpviz.trace(function)(*args)) is None


UP, DOWN = 'hidden = jnp.tanh(x @ params["up"])', 'predicted = hidden @ params["down"]'
GRADIENTS = [("all-reduce", "data", line, "backward") for line in (UP, DOWN)]
GATHERS = [("all-gather", "data", line, "forward") for line in (UP, DOWN)]
STEPS = {
    "data_parallel": (GRADIENTS, 2 * (2 * 4 * MIB * 7 / 8), 0),
    "fully_sharded": (GRADIENTS + GATHERS, 2 * (2 * 4 * MIB * 7 / 8 + MIB / 2 * 7), 0),
    "tensor_parallel": (
        [*GRADIENTS, ("all-reduce", "model", DOWN, "forward")],
        2 * (2 * MIB / 2) + 2 * 8 * MIB * 3 / 4,
        0,
    ),
}


@pytest.mark.parametrize("name", STEPS)
def test_train_steps(name, monkeypatch):
    causes, sent, findings = STEPS[name]
    monkeypatch.setattr(jpviz, "draw", jpviz.trace)
    script = runpy.run_path(str(GALLERY / f"{name}.py"))
    program, step, args = script["graph"], script["train_step"], (script["params"], script["x"])
    assert kinds_added(program) == kinds_compiled(step, *args)
    found = [
        (
            r["collective"],
            r["over"],
            line_of(r["source"], GALLERY),
            op_at(program, r["place"]).phase,
        )
        for r in added(program)
    ]
    assert sorted(found) == sorted(causes)
    assert {row["operation"] for row in added(program)} == {"dot_general"}
    assert total(program) == sent
    assert [f.kind for f in program.findings].count("resharding") == findings
    text = words(program.draw())
    assert all(f"{kind} over {axis}" in text for kind, axis, _, _ in causes)


@pytest.mark.once
def test_a_transformer_with_every_collective_placed():
    apply, (params, ids) = models.linen_transformer(1)
    params = jax.tree.map(
        lambda p: array(p.shape, *(("data", "model") if p.ndim > 1 else ())), params
    )
    args = params, array(ids.shape, "data", dtype=ids.dtype)
    step = jax.jit(jax.grad(lambda params, ids: apply(params, ids).var()))
    program = compiled(step, *args)
    assert kinds_added(program) == kinds_compiled(step, *args)
    assert kinds_added(program).total() > 20
    assert all(row["source"] for row in added(program))


@pytest.mark.parametrize(
    ("function", "spec", "kind", "axis", "sent"),
    [
        (
            lambda x: lax.with_sharding_constraint(x * 2, named(None, "model")),
            "model",
            "all-to-all",
            "model",
            16 * 64 * 4 * 3 / 4,
        ),
        (lambda x: jnp.roll(x, 1, 0), "data", "collective-permute", "data", 64 * 4),
        (lambda x: x.max(), ("data", "model"), "all-reduce", "data+model", 2 * 4 * 7 / 8),
    ],
)
def test_other_kinds(function, spec, kind, axis, sent):
    program = compiled(function, array((64, 64), spec))
    assert [(row["collective"], row["over"]) for row in added(program)] == [(kind, axis)]
    assert total(program) == sent


def test_a_constraint_is_the_cause_only_of_the_transfer_that_it_asks_for():
    def step(x, w):
        x = lax.with_sharding_constraint(jnp.sin(x), named("model"))
        return lax.with_sharding_constraint(x @ w, named("model"))

    program = compiled(step, array((1024, 64), None, "model"), array((64, 32), "model"))
    causes = {
        row["collective"]: (row["operation"], line_of(row["source"])) for row in added(program)
    }
    assert causes["all-to-all"][0] == "sharding_constraint"
    assert "jnp.sin" in causes["all-to-all"][1]
    assert causes["all-gather"][0] == "dot_general"


def test_a_transfer_in_a_scan_counts_every_trip():
    def layers(x, weights):
        return lax.scan(lambda x, w: (jnp.tanh(x @ w), None), x, weights)[0]

    program = compiled(layers, array((64, 64), None, "model"), array((5, 64, 64), None, "model"))
    (row,) = added(program)
    assert (row["runs"], row["operation"]) == ("5", "dot_general")
    assert total(program) == 5 * 2 * 64 * 64 * 4 * 3 / 4
    assert "120.0 KiB · 100% all-reduce over model" in words(program.draw())


def test_a_cond_counts_its_heaviest_branch():
    @jax.jit
    def either(p, x):
        return lax.cond(p > 0, lambda: x.sum(0), lambda: x.max(0) * x.min(0))

    args = unplaced(), array((8, 8), "model")
    program = compiled(either, *args)
    assert kinds_added(program) == kinds_compiled(either, *args) == {"all-reduce": 3}
    assert total(program) == 2 * 48


@pytest.mark.skipif(not hasattr(jax, "new_ref"), reason="this JAX has no Refs")
def test_a_closed_over_ref():
    ref = jax.new_ref(jax.device_put(jnp.ones((8, 8)), named("data")))
    program = compiled(lambda x: x + ref[...].sum(), array((8, 8), "data"))
    assert [row["operation"] for row in added(program)] == ["reduce_sum"]


def test_each_call_of_a_shared_body_has_its_own_transfers():
    add_up = jax.jit(lambda x: lax.reduce_sum(x, (0,)))
    args = array((8, 8), "data"), array((8, 8)), array((8, 8), "model")
    program = compiled(lambda *arrays: [add_up(x) for x in arrays], *args)
    assert {row["place"]: row["over"] for row in added(program)} == {
        "0.0.0": "data",
        "2.0.0": "model",
    }


@pytest.mark.parametrize("name", ["shard_map_ring", "shard_map_matmul", "pmap_mean"])
def test_written_collectives_are_not_counted_twice(name):
    function, args = CASES[name]()
    program = compiled(function, *args)
    assert added(program) == []
    assert total(program) == total(jpviz.trace(function)(*args)) > 0
    assert communication(program).summary.endswith("XLA adds nothing")


def test_written_and_added_all_reduces_are_told_apart_when_xla_combines_them():
    def step(x, y):
        return mapped(lambda x: lax.psum(x * 2, "model"), ["model"])(x), y.sum(0)

    program = compiled(jax.jit(step), array((8, 4), "model"), array((8, 16), "model"))
    assert [(row["array"], row["operation"]) for row in added(program)] == [
        ("f32[16]", "reduce_sum")
    ]
    assert len(rows(program, "Written in the program")) == 1
    assert total(program) == 2 * (32 + 64) * 3 / 4


def test_a_gather_to_meet_a_shard_map_s_spec_is_at_its_border():
    step = jax.jit(mapped(lambda x: lax.psum(x, "model")))
    (row,) = added(compiled(step, array((8, 4), "model")))
    assert (row["collective"], row["operation"]) == ("all-gather", "shard_map")


def test_a_transfer_that_no_operation_caused_is_listed():
    program = compiled(jax.jit(lambda x: x, out_shardings=named()), array((1024, 512), "model"))
    (row,) = added(program)
    assert (row["collective"], row["operation"], row["place"]) == ("all-gather", "not placed", "")
    assert "1 transfer (all-gather, 1.5 MiB) not placed" in communication(program).summary
    assert "not placed" in words(program.draw())
    assert [finding.kind for finding in program.findings] == ["resharding"]


@pytest.mark.parametrize(
    ("shape", "before", "after", "flagged"),
    [
        ((1024, 512), ("model",), (), True),
        ((1024, 512), (("data", "model"),), (), True),
        ((64, 64), ("model",), (), False),
        ((1024, 1024), ("data", "model"), ("data",), False),
    ],
)
def test_resharding_is_a_large_array_whole_on_every_device(shape, before, after, flagged):
    def gather(big):
        return lax.with_sharding_constraint(big, named(*after)) * 2

    program = compiled(gather, array(shape, *before))
    assert set(kinds_added(program)) == {"all-gather"}
    found = [finding for finding in program.findings if finding.kind == "resharding"]
    assert len(found) == flagged
    for finding in found:
        assert "f32[1024,512] (2.0 MiB)" in finding.message
        assert op_at(program, finding.place).primitive == "sharding_constraint"
        assert "with_sharding_constraint" in line_of(finding.source)
        assert "resharding" in words(program.draw())


def test_memory_and_result_layouts_are_xla_s():
    step = jax.jit(lambda x: x @ x.T, donate_argnums=0)
    x = array((64, 64), "model")
    own, graph = step.lower(x).compile(), compiled(step, x)._graph
    analysis = own.memory_analysis()
    assert graph.compiled.memory._asdict() == {
        f"{name}_bytes": getattr(analysis, f"{name}_size_in_bytes")
        for name in ("argument", "output", "temp", "alias")
    }
    assert own.output_shardings.is_equivalent_to(named("model"), 2)
    assert outputs(graph)[0].text == "f32[64@model,64]"


def test_one_device_has_memory_figures_and_no_communication():
    program = compiled(jnp.sin, unplaced(8))
    assert program._graph.compiled.memory.argument_bytes == 32
    assert communication(program) is None


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("wrap", [jax.jit, lambda function: function])
def test_a_result_that_cannot_be_split_evenly_is_not_shown_as_split(wrap, is_compiled):
    def make_table(scale):
        table = lax.with_sharding_constraint(jnp.ones((4099, 8)) * scale, named("model"))
        return table, lax.with_sharding_constraint(jnp.ones((4096, 8)) * scale, named("model"))

    uneven, even = jax.jit(make_table)(1.0)
    assert uneven.sharding.is_fully_replicated and not even.sharding.is_fully_replicated
    graph = graph_of(wrap(make_table), 1.0, compiled=is_compiled)
    assert [result.text for result in outputs(graph)] == ["f32[4099,8]", "f32[4096@model,8]"]


@pytest.mark.parametrize(
    ("dtypes", "function", "expected"),
    [
        ((jnp.bfloat16, jnp.bfloat16), lambda x, w: x @ w, "bf16"),
        ((jnp.bfloat16, jnp.bfloat16), partial(jnp.matmul, preferred_element_type="f"), "bf16"),
        ((jnp.bfloat16, jnp.float32), lambda x, w: x @ w.astype(x.dtype), "bf16"),
        ((jnp.bfloat16, jnp.float32), lambda x, w: x @ w, "f32"),
        ((jnp.bfloat16, jnp.bfloat16), lambda x, w: x.T @ x, "bf16"),
        ((jnp.float32, jnp.float32), lambda x, w: x.T @ x, "f32"),
    ],
)
def test_traffic_is_not_doubled_where_only_the_cpu_widens_it(dtypes, function, expected):
    shapes = (8192, 256), (256, 256)
    program = compiled(function, *(array(s, "model", dtype=d) for s, d in zip(shapes, dtypes)))
    (row,) = added(program)
    assert row["array"] == f"{expected}[256,256]"
    passes = {"all-gather": 1, "all-reduce": 2}[row["collective"]]
    assert total(program) == passes * 256 * 256 * {"bf16": 2, "f32": 4}[expected] * 3 / 4
    assert ("the CPU sends it as f32" in communication(program).summary) == (expected == "bf16")


def gathers(function, *args):
    program = compiled(function, *args)
    assert "all-gather" in kinds_added(program)
    return [finding for finding in program.findings if finding.kind == "resharding"]


def through_layers(params, x):
    return lax.scan(lambda h, w: (jnp.tanh(h @ (2 * w).astype(h.dtype)), None), x, params)[0]


@pytest.mark.parametrize(
    ("function", "weights"),
    [
        (lambda params, x: jnp.tanh(x @ params), array((1024, 1024), "model")),
        (lambda up, x: jnp.tanh(x @ up), array((1024, 1024), "model")),
        (through_layers, array((3, 1024, 1024), None, "model")),
        (
            jax.grad(lambda params, x: through_layers(params, x).sum()),
            array((3, 1024, 1024), None, "model"),
        ),
    ],
)
def test_fully_sharded_weights_are_gathered_by_design(function, weights):
    assert gathers(function, weights, array((16384, 1024), "model")) == []


def test_new_weights_gathered_from_a_sharded_optimiser_are_by_design():
    def step(params, opt_state, x):
        momentum = 0.9 * opt_state + jax.grad(lambda w: jnp.tanh(x @ w).sum())(params)
        return params - momentum, momentum

    jitted = jax.jit(step, out_shardings=(named(), named("model")))
    square = (1024, 1024)
    assert gathers(jitted, array(square), array(square, "model"), array((64, 1024), "model")) == []


def test_a_gathered_activation_is_a_finding_even_with_a_weight_s_shape():
    def block(params, x):
        hidden = jnp.tanh(x @ params["up"])
        return hidden @ params["down"]

    params = {"up": array((1024, 1024)), "down": array((1024, 16384), None, "model")}
    jitted = jax.jit(block, out_shardings=named(None, "model"))
    (finding,) = gathers(jitted, params, array((1024, 1024), "model"))
    assert "hidden f32[1024,1024] (4.0 MiB) over model onto every device" in finding.message
    assert "hidden" in line_of(finding.source)
    assert "weight" not in finding.remedy


@pytest.mark.parametrize("function", [lambda x, params: x @ params, lambda batch, up: batch @ up])
@pytest.mark.parametrize("columns", [1024, 8192])
def test_a_layout_that_gathers_the_batch_is_a_finding(function, columns):
    jitted = jax.jit(function, out_shardings=named(None, "model"))
    args = array((1024, 1024), "model"), array((1024, columns), None, "model")
    (finding,) = gathers(jitted, *args)
    assert finding.message.startswith(f"XLA gathers {function.__code__.co_varnames[0]} f32")
    assert "Keep it split" in finding.remedy


def test_a_weight_gathered_over_an_axis_that_does_not_split_the_batch_is_a_finding():
    args = array((1024, 1024), "model"), array((64, 1024), "data")
    (finding,) = gathers(lambda params, x: x @ jnp.linalg.cholesky(params), *args)
    assert "over model onto every device" in finding.message
    assert "The batch is not split over that axis" in finding.remedy
