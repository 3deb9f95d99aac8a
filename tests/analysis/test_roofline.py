"""`device=`: least times against figures worked out by hand."""

import jax
import jax.numpy as jnp
import pytest
from jax import lax
from jax.sharding import PartitionSpec as P

import jpviz
from jpviz._ir.devices import DEVICES, checked_device
from jpviz._output.text import Screen
from jpviz._output.text.plots import plot_lines
from tests.analysis.shapes import bf16, f32, i32
from tests.programs.constructs import mesh_2x4, shard_map

N = 8192
BANDWIDTH = 3352e9
OWN = {"memory_bytes": 1e9, "bytes_per_second": 1e9, "flops_per_second": 1e10}


def on(device, fn, *args):
    return jpviz.trace(fn, device=device)(*args)


def cached(cache, row, at):
    return lax.dynamic_update_slice(cache, row, (at, 0))


def looked_up(table, rows):
    return jnp.take(table, rows, 0)


def scanned(x, weights):
    return lax.scan(lambda h, w: (h @ w, None), x, weights)[0]


def highest(a, b):
    return jnp.dot(a, b, precision="highest")


@jax.jit
def squared(x):
    return x @ x


BY_HAND = {
    "dead_call": (2 * N**3 / 990e12, "compute", lambda x: (squared(x), squared(x))[0], bf16(N, N)),
    "product": (2 * N**3 / 990e12, "compute", jnp.dot, bf16(N, N), bf16(N, N)),
    "tf32": (2 * N**3 / 495e12, "compute", jnp.dot, f32(N, N), f32(N, N)),
    "plain_f32": (2 * N**3 / 67e12, "compute", highest, f32(N, N), f32(N, N)),
    "matrix_vector": (2 * N**2 / BANDWIDTH, "memory", lambda w, x: w.T @ x, bf16(N, N), bf16(N)),
    "quantised": (
        N**2 / BANDWIDTH,
        "memory",
        lambda w, x: w.astype(x.dtype) @ x,
        jax.ShapeDtypeStruct((N, N), jnp.int8),
        bf16(N),
    ),
    "chain": (8 * N**2 / BANDWIDTH, "memory", lambda x: jax.nn.relu(x * x + 1) - x, f32(N, N)),
    "reduction": (4 * N**2 / BANDWIDTH, "memory", lambda x: jnp.exp(x).sum(), f32(N, N)),
    "lookup": (2 * 64 * 4 * N / BANDWIDTH, "memory", looked_up, f32(N, N), i32(64)),
    "in_place": (2 * 4 * N / BANDWIDTH, "memory", cached, f32(N, N), f32(1, N), i32()),
    "scan": (5 * 2 * N**3 / 990e12, "compute", scanned, bf16(N, N), bf16(5, N, N)),
}  # fmt: skip


@pytest.mark.parametrize("name", BY_HAND)
def test_least_time_and_its_bound(name):
    seconds, bound, fn, *args = BY_HAND[name]
    program = on("h100", jax.jit(fn), *args)
    assert program.totals["least_seconds"] == pytest.approx(seconds, rel=0.002)
    (row,) = program.table()
    assert row["bound"] == bound and row["least_seconds"] == pytest.approx(seconds, rel=0.002)


def project(x, w):
    return x @ w


def activate(x):
    return jax.nn.gelu(x + 1)


def block(x, w):
    return project(activate(project(x, w)), w)


@pytest.fixture(scope="module")
def layered():
    return on("H100", block, bf16(N, N), bf16(N, N))


def test_each_group_has_its_own_bound(layered):
    rows = {row["name"]: row for row in layered.table(by="function")}
    assert (rows["project"]["bound"], rows["activate"]["bound"]) == ("compute", "memory")
    assert rows["activate"]["least_seconds"] == pytest.approx(4 * N**2 / BANDWIDTH)
    lines = sum(row["least_seconds"] for row in layered.table(by="line"))
    assert lines == pytest.approx(layered.totals["least_seconds"])


@pytest.mark.once
def test_the_picture_shows_it_unasked(layered):
    picture = layered.draw().to_string()
    for words in ("Least time on H100", "1.11 ms", "compute-bound", "memory-bound"):
        assert words in picture


@pytest.mark.once
def test_the_plot_has_each_line_on_the_roof(layered):
    (plot,) = layered._facts.answer.plots
    roof, lines = plot.curves
    assert roof.points[1][:2] == pytest.approx((990e12 / BANDWIDTH, 990e12))
    assert len(lines.points) == 2
    for point in lines.points:
        assert point.y == pytest.approx(min(990e12, point.x * BANDWIDTH))
    drawn = [line.plain for line in plot_lines(plot, Screen(50, encoding="ascii"))]
    assert all(line.isascii() and len(line) <= 50 for line in drawn)
    assert sum(line.partition("|")[2].count("o") for line in drawn) == 2


def test_communication_is_bound_by_the_links_and_work_is_per_device():
    def averaged(x):
        return lax.psum(x * 2, "model")

    mapped = shard_map(averaged, mesh=mesh_2x4(), in_specs=P("model"), out_specs=P())
    program = on("h100", mapped, f32(4 * N, N))
    rows = {row["bound"]: row["least_seconds"] for row in program.table(by="primitive")}
    assert rows["memory"] == pytest.approx(8 * N**2 / BANDWIDTH)
    assert rows["communication"] == pytest.approx(1.5 * 4 * N**2 / 450e9, rel=0.2)
    assert "communication of unknown time" in on(OWN, mapped, f32(4 * N, N))._facts.answer.summary


def test_under_profile_each_group_has_its_share_of_the_peak():
    fast = {**OWN, "bytes_per_second": 1e13, "flops_per_second": 1e14}
    program = jpviz.profile(block, runs=1, device=fast)(jnp.ones((256, 256)), jnp.ones((256, 256)))
    (row,) = [row for row in program.table(by="function") if row["name"] == "project"]
    assert row["share_of_peak"] == pytest.approx(2 * 2 * 256**3 / 1e14 / row["seconds"])
    assert program.draw().to_string().count("% of peak") >= 2


@pytest.mark.once
def test_the_users_own_figures(tmp_path):
    program = on(OWN, jnp.dot, f32(512, 512), f32(512, 512))
    assert program.totals["least_seconds"] == pytest.approx(2 * 512**3 / 1e10)
    program.save(tmp_path / "own.json")
    assert jpviz.load(tmp_path / "own.json").totals == program.totals
    smaller = checked_device({"name": "a100", "memory_bytes": 40e9})
    assert smaller == DEVICES["a100"]._replace(memory_bytes=40 * 10**9, source="")


@pytest.mark.once
def test_devices_go_by_jaxs_names_too_and_have_sources():
    kinds = {"NVIDIA H100 80GB HBM3": "h100", "TPU v5 lite": "v5e", "tpu-v6e": "v6e"}
    assert all(checked_device(kind) is DEVICES[name] for kind, name in kinds.items())
    assert all(device.source for device in DEVICES.values())


@pytest.mark.once
@pytest.mark.parametrize(
    ("device", "error", "cause"),
    [
        ("NVIDIA H100 PCIe", ValueError, "no figures are known .* use one of a100, h100"),
        (jax.devices()[0], ValueError, "no figures are known for the device 'cpu'"),
        (80, TypeError, "a name or a dict of figures, not int"),
        ({"memory_bytes": 1e9}, ValueError, "lacks bytes_per_second and flops_per_second"),
        ({**OWN, "memory": 1}, ValueError, "unknown key 'memory'"),
        (
            {**OWN, "bytes_per_second": float("nan")},
            ValueError,
            "bytes_per_second must be a number",
        ),
        ({**OWN, "flops_per_second": {"half": 1e9}}, ValueError, "must be among f64"),
    ],
)
def test_a_bad_device_is_refused_before_tracing(device, error, cause):
    with pytest.raises(error, match=cause):
        jpviz.trace(pytest.fail, device=device)
