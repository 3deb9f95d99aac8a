import jax
import jax.numpy as jnp
import pytest
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

from jpviz._analysis.cost import flops_overlay, total_flops
from jpviz._analysis.cost.measures import flops_measure
from jpviz._analysis.cost.tally import Tally
from jpviz._analysis.liveness import needs_of, uses_of
from jpviz._analysis.memory import memory_overlay, peak_bytes
from jpviz._analysis.per_device import Shares
from jpviz._format import quantity, size
from tests.analysis.shapes import f32
from tests.analysis.traced import graph_of
from tests.programs.constructs import mesh_2x4, shard_map

PRODUCT = 2 * 16**3
BOTH = ("data", "model")


def placed(spec, *shape):
    return jax.ShapeDtypeStruct(shape, jnp.float32, sharding=NamedSharding(mesh_2x4(), spec))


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
    graph = graph_of(fn, f32(*shape))
    assert total_flops(graph) == 8 * PRODUCT
    assert flops_overlay(graph).summary == (
        f"{quantity(8 * PRODUCT, 'FLOP')} in all, {quantity(PRODUCT, 'FLOP')} per device"
    )
    assert peak_bytes(graph) == 8 * 2048
    assert f"{size(8 * 2048)} in all, {size(2048)} per device" in memory_overlay(graph).summary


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
    graph = graph_of(step, *args)
    each = Tally(graph, uses_of(needs_of(graph)), flops_measure(graph, Shares(graph)), True)
    expected = jax.jit(step).lower(*args).compile().cost_analysis()["flops"]
    assert each.total.amount == pytest.approx(expected, rel=0.02)


def test_memory_per_device_follows_the_split_through_a_scan():
    def run(x, w):
        return jax.lax.scan(lambda h, _: (h @ w, h.T), x, length=4)[1]

    graph = graph_of(run, placed(P("model"), 64, 16), placed(P(), 16, 16))
    assert f"in all, {size((1 + 3 + 4) * 1024 + 1024)} per device" in memory_overlay(graph).summary


def test_a_partly_manual_map_keeps_the_split_that_it_leaves_to_the_compiler():
    specs = {"in_specs": P("data"), "out_specs": P("data")}
    fn = shard_map(jnp.sin, mesh=mesh_2x4(), axis_names={"data"}, **specs)
    graph = graph_of(jax.jit(fn), placed(P("data", "model"), 32, 64))
    assert flops_overlay(graph).summary == "2.05 kFLOP in all, 256 FLOP per device"
    assert f"{size(2 * 8192)} in all, {size(2 * 1024)} per device" in memory_overlay(graph).summary
