import jax
import jax.numpy as jnp
import pytest
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import jpviz
from jpviz._analysis.cost import live_flops
from jpviz._format import quantity, size
from tests.analysis.shapes import f32
from tests.programs.constructs import mesh_2x4, shard_map

PRODUCT = 2 * 16**3
BOTH = ("data", "model")


def placed(spec, *shape):
    return jax.ShapeDtypeStruct(shape, jnp.float32, sharding=NamedSharding(mesh_2x4(), spec))


def summary(program, name):
    return program._facts.overlay(name).summary


def flops_per_device(program):
    return live_flops(program._graph, True).total.amount


def square(x):
    return x @ x


def nested(x):
    inner = shard_map(square, in_specs=P("model"), out_specs=P("model"), axis_names={"model"})
    specs = {"in_specs": P("data"), "out_specs": P("data")}
    return shard_map(inner, mesh=mesh_2x4(), axis_names={"data"}, **specs)(x)


@pytest.mark.parametrize(
    ("fn", "shape"),
    [
        (jax.pmap(square), (8, 16, 16)),
        (shard_map(square, mesh=mesh_2x4(), in_specs=P(BOTH), out_specs=P(BOTH)), (128, 16)),
        (jax.jit(nested), (128, 16)),
    ],
)
def test_totals_count_every_device(fn, shape):
    program = jpviz.trace(fn)(f32(*shape))
    assert program.flops == 8 * PRODUCT
    assert summary(program, "flops") == (
        f"{quantity(8 * PRODUCT, 'FLOP')} in all, {quantity(PRODUCT, 'FLOP')} per device"
    )
    assert program.peak_bytes == 8 * 2048
    assert f"{size(8 * 2048)} in all, {size(2048)} per device" in summary(program, "memory")


def step(up, down, x):
    def loss(up, down):
        return jnp.sum((jax.nn.relu(x @ up).reshape(-1, 1024) @ down) ** 2)

    return jax.tree.map(lambda w, g: w - g, (up, down), jax.grad(loss, (0, 1))(up, down))


@pytest.mark.once
@pytest.mark.parametrize(
    "specs",
    [
        (P(), P(), P(BOTH)),
        (P(None, "model"), P("model"), P("data")),
        (P(None, BOTH), P(BOTH), P(BOTH)),
    ],
    ids=["data", "tensor", "fully_sharded"],
)
def test_flops_per_device_are_those_of_the_partitioned_program(specs):
    args = placed(specs[0], 256, 1024), placed(specs[1], 1024, 256), placed(specs[2], 64, 128, 256)
    expected = jax.jit(step).lower(*args).compile().cost_analysis()["flops"]
    for compiled in (False, True):
        program = jpviz.trace(step, compiled=compiled)(*args)
        assert flops_per_device(program) == pytest.approx(expected, rel=0.02)


def test_memory_per_device_follows_the_split_through_a_scan():
    def run(x, w):
        return jax.lax.scan(lambda h, _: (h @ w, h.T), x, length=4)[1]

    program = jpviz.trace(run)(placed(P("model"), 64, 16), placed(P(), 16, 16))
    assert f"in all, {size((1 + 2 + 4) * 1024 + 1024)} per device" in summary(program, "memory")


def test_a_partly_manual_map_keeps_the_split_that_it_leaves_to_the_compiler():
    specs = {"in_specs": P("data"), "out_specs": P("data")}
    fn = shard_map(jnp.sin, mesh=mesh_2x4(), axis_names={"data"}, **specs)
    program = jpviz.trace(jax.jit(fn))(placed(P("data", "model"), 32, 64))
    assert summary(program, "flops") == "2.05 kFLOP in all, 256 FLOP per device"
    assert f"{size(2 * 8192)} in all, {size(2 * 1024)} per device" in summary(program, "memory")


def test_work_on_a_gathered_array_is_done_whole_on_each_device():
    matrix = placed(P(BOTH), 256, 256)
    assert "all-gather" in jax.jit(jnp.linalg.cholesky).lower(matrix).compile().as_text()
    program = jpviz.trace(jnp.linalg.cholesky, compiled=True)(matrix)
    assert flops_per_device(program) == pytest.approx(256**3 / 3, rel=0.1)


@pytest.mark.parametrize("function", [jnp.matmul, lambda x, w: x @ jnp.tanh(w)])
def test_memory_per_device_counts_what_the_compiler_gathers(function):
    args = placed(P(BOTH), 4096, 2048), placed(P(BOTH), 2048, 2048)
    totals = jpviz.trace(function, compiled=True)(*args).totals
    assert totals["peak_bytes_per_device"] == pytest.approx(totals["xla_bytes"], rel=0.25)
