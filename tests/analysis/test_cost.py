import jax
import jax.numpy as jnp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import export, lax
from jax.extend.core import jaxpr_as_fun

import jpviz
from jpviz._analysis.cost import total_flops
from jpviz._ir.primitives import PRIMITIVES
from jpviz._jax.capture import tracing
from jpviz._report.overlays.bytes import overlay as bytes_overlay
from jpviz._report.overlays.flops import overlay as flops_overlay
from jpviz._view.paint import Painter
from tests.analysis.shapes import f32, i32
from tests.analysis.traced import doubling_calls, graph_of, model, rows
from tests.programs import constructs
from tests.random_programs import programs

M = f32(16, 16)
PRODUCT = 2 * 16**3


def flops(fn, *args):
    return jpviz.trace(fn)(*args).flops


def xla(fn, *args):
    analysis = jax.jit(fn).lower(*args).cost_analysis()
    return analysis.get("flops", 0), analysis.get("transcendentals", 0)


@pytest.mark.once
@pytest.mark.parametrize("name", ["linen_transformer", "nnx_resnet", "equinox_mlp_grad"])
def test_models_are_within_two_percent_of_xla(name):

    fn, args, program = model(name)
    traced = tracing.trace(fn, args, {})
    shapes = [jax.ShapeDtypeStruct(a.shape, a.dtype) for a in traced.jaxpr.in_avals]
    expected, _ = xla(jaxpr_as_fun(traced.jaxpr), *shapes)
    assert program.flops == pytest.approx(expected, rel=0.02)


@settings(max_examples=25)
@given(
    kernel=st.tuples(st.integers(1, 5), st.integers(1, 3)),
    stride=st.integers(1, 3),
    spread=st.integers(1, 3),
    dilation=st.integers(1, 2),
    padding=st.tuples(st.integers(-1, 4), st.integers(0, 4)),
    groups=st.sampled_from([(1, 1), (2, 1), (4, 1), (1, 2)]),
)
def test_convolutions_equal_xla(kernel, stride, spread, dilation, padding, groups):
    def convolve(x, k):
        layout = ("NHWC", "HWIO", "NCHW")
        pads = [padding, (1, 1)]
        return lax.conv_general_dilated(
            x, k, (stride, 1), pads, (spread, 1), (dilation, 2), layout, *groups
        )

    args = f32(2, 13, 7, 4), f32(*kernel, 4 // groups[0], 8)
    assert flops(convolve, *args) == xla(convolve, *args)[0]


LIKE_XLA = {
    "batched_einsum": (lambda a, b: jnp.einsum("bij,kbj->bki", a, b), f32(3, 4, 5), f32(6, 3, 5)),
    "transposed_convolution": (
        lambda x, k: lax.conv_transpose(x, k, (2, 2), "SAME"),
        f32(2, 8, 8, 4),
        f32(3, 3, 4, 6),
    ),
    "gradient_of_a_strided_convolution": (
        lambda x, k, g: jax.vjp(lambda x, k: lax.conv(x, k, (2, 2), "SAME"), x, k)[1](g),
        f32(2, 4, 8, 8),
        f32(6, 4, 3, 3),
        f32(2, 6, 4, 4),
    ),
    "dropped_forward_product": (lambda x, w, g: jax.vjp(lambda x: x @ w, x)[1](g), M, M, M),
    "elementwise": (lambda x: lax.select(x > 0, jnp.tanh(x) * x**3, -x), M),
    "reductions": (lambda x: x.sum(0) + x.max(1), M),
    "pooling": (lambda x: lax.reduce_window(x, 0.0, lax.add, (2, 2), (2, 2), "VALID"), M),
    "rearranging": (lambda x: jnp.concatenate([x.T, x[::-1]]).reshape(-1)[3:], M),
}


@pytest.mark.parametrize("name", LIKE_XLA)
def test_operations_equal_xla(name):
    assert flops(*LIKE_XLA[name]) == sum(xla(*LIKE_XLA[name]))


def repeated(x, length):
    return lax.scan(lambda h, _: (h @ x, None), x, length=length)[0]


def shifted(x):
    """Only the first carry is returned, but each of the others feeds it in time."""
    step = lambda c, _: ((*c[1:], c[-1] @ x), c[0] @ c[0])  # noqa: E731
    return lax.scan(step, (x,) * 12, length=20)[0][0]


def tiled(x):
    from jax.experimental import pallas as pl

    def kernel(block, out):
        out[...] = block[...] * 2 + 1

    spec = pl.BlockSpec((4, 8), lambda i, j: (i, j))
    return pl.pallas_call(kernel, out_shape=M, grid=(4, 2), in_specs=[spec], out_specs=spec)(x)


SCATTERED = lax.ScatterDimensionNumbers((1,), (0,), (0,))
CLOSED_FORMS = {
    "scan": (7 * PRODUCT, lambda x: repeated(x, 7), M),
    "empty_scan": (0, lambda x: repeated(x, 0), M),
    "nested_scans": (
        15 * PRODUCT,
        lambda xs: lax.map(lambda x: repeated(x, 5), xs),
        f32(3, 16, 16),
    ),
    "scan_with_unused_ys": (20 * PRODUCT, shifted, M),
    "beyond_a_float": (10**15 * PRODUCT + 256, lambda x: repeated(x, 10**15) + 1, M),
    "pallas_grid": (2 * 256, tiled, M),
    "fft": (3 * 5 * 64 * 6, jnp.fft.fft, jax.ShapeDtypeStruct((3, 64), jnp.complex64)),
    "real_fft": (5 * 256 * 8 // 2, jnp.fft.rfft2, M),
    "sort": (256 * 4, lax.sort, M),
    "cumsum": (15 * 16, lax.cumsum, M),
    "cholesky": (2 * 9**3 // 3, lax.linalg.cholesky_p.bind, f32(2, 9, 9)),
    "lu": (2 * 9**3 // 3, lax.linalg.lu, f32(9, 9)),
    "qr": (8 * 9**3 // 3, lax.linalg.qr, f32(9, 9)),
    "solve": (
        256 * 5,
        lambda a, b: lax.linalg.triangular_solve(a, b, left_side=True),
        M,
        f32(16, 5),
    ),
    "scatter": (3 * 16, lambda *a: lax.scatter_add(*a, SCATTERED), M, i32(3, 1), f32(3, 16)),
    "custom_reduction": (2 * 255, lambda x: lax.reduce(x, 0.0, lambda a, b: a + b * b, (0, 1)), M),
    "ragged_dot": (2 * 256 * 5, lax.ragged_dot, M, f32(3, 16, 5), i32(3)),
    "shared_bodies": (2**20 * 256, doubling_calls(20), M),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_closed_forms(name):
    expected, fn, *args = CLOSED_FORMS[name]
    graph = graph_of(fn, *args)
    assert total_flops(graph) == expected
    assert not rows(flops_overlay(graph), "Of unknown cost")


def test_common_functions_have_no_unknown_cost():
    def everything(key, a, i):
        pooled = jax.grad(
            lambda a: lax.reduce_window(a, -jnp.inf, lax.max, (2, 2), (2, 2), "SAME").sum()
        )
        return (
            [
                f(a)
                for f in (jnp.linalg.svd, jnp.linalg.eigh, jnp.linalg.eig, jnp.linalg.inv, pooled)
            ],
            [f(key, (3,)) for f in (jax.random.normal, jax.random.uniform, jax.random.gumbel)],
            (jax.random.permutation(key, a), jax.random.fold_in(key, 1)),
            (lax.top_k(a, 3), jnp.argsort(a), a.at[i].set(0), a.at[i].apply(jnp.sin), a[i]),
            (jnp.searchsorted(a[0], a[1]), jnp.nonzero(a, size=4), jnp.ldexp(a, 2), jnp.median(a)),
            (jnp.tile(a, 2), jnp.stack([a, a]), jnp.roll(a, 1), jax.nn.softplus(a), jnp.vdot(a, a)),
            (jax.scipy.special.ndtr(a), jax.scipy.special.ndtri(a), jnp.einsum("ij,jk", a, a)),
        )

    overlay = flops_overlay(graph_of(everything, jax.random.key(0), M, i32(3)))
    assert rows(overlay, "Of unknown cost") == []


def test_a_while_loop_counts_once_and_a_cond_as_its_costliest_branch():
    def branching(x, n):
        x = lax.switch(n, [lambda x: x, lambda x: x @ x @ x, jnp.sin], x)
        return lax.while_loop(lambda x: x[0, 0] < 1, lambda x: x @ x, x)

    graph = graph_of(branching, M, i32())
    assert total_flops(graph) == 2 + 2 * PRODUCT + 1 + PRODUCT
    overlay = flops_overlay(graph)
    assert "while loop counted for one iteration" in overlay.summary
    assert "costliest branch" in overlay.summary
    assert {note.badge for note in overlay.notes.values()} >= {"per iteration", "costliest branch"}


def test_an_unknown_cost_is_not_zero():
    def opaque(x):
        return jax.pure_callback(abs, M, x @ x)

    graph = graph_of(jax.jit(opaque), M)
    overlay = flops_overlay(graph)
    assert overlay.amounts == {"b0.0": PRODUCT, "b0.1": None, "b1.0": PRODUCT}
    assert overlay.partial == ("b1.0",)
    assert overlay.summary == "at least 8.19 kFLOP, without 1 operation of unknown cost"
    assert [row[0] for row in rows(overlay, "Of unknown cost")] == ["pure_callback"]
    assert "unknown" in jpviz.Program(graph).draw(False, color_by="flops").to_string()


def test_every_primitive_of_lax_is_in_the_table():
    members = {**vars(lax), **vars(lax.linalg)}
    assert {p.name for name, p in members.items() if name.endswith("_p")} <= PRIMITIVES.keys()


def test_a_renamed_primitive_has_no_silent_zero(monkeypatch):
    monkeypatch.setattr(lax.cos_p, "name", "cosine")
    with pytest.warns(RuntimeWarning, match="does not know the primitive cosine"):
        assert jpviz.trace(lambda x: lax.cos(x))(M).totals["flops"] is None


def test_symbolic_shapes_are_unknown():
    x = jax.ShapeDtypeStruct(export.symbolic_shape("b, 16"), jnp.float32)
    graph = graph_of(lambda x, w: (x @ w, lax.map(jnp.sin, x), w @ w), x, M)
    for overlay, known in ((flops_overlay(graph), PRODUCT), (bytes_overlay(graph), 3 * 1024)):
        assert [overlay.amounts[f"b1.{at}"] for at in range(3)] == [None, None, known]
        assert "without 2 operations" in overlay.summary


def test_bytes_equal_xla_where_it_reads_only_part_of_an_operand():
    def moved(x, row, i):
        return lax.dynamic_update_slice(x @ x, lax.slice(x, (0, 0), (1, 16)) + row, (i, i))

    args = M, f32(1, 16), jax.ShapeDtypeStruct((), jnp.uint32)
    total = sum(bytes_overlay(graph_of(moved, *args)).amounts.values())
    assert total == 3 * 1024 + 2 * 64 + 3 * 64 + (2 * 64 + 8)
    assert total == pytest.approx(
        jax.jit(moved).lower(*args).cost_analysis()["bytes accessed"], abs=8
    )


def test_lines_that_share_a_function_of_jax_are_told_apart():
    def two_lines(x):
        x = jnp.cumsum(x, 0)
        return repeated(jnp.cumsum(x, 0), 3)

    overlay = flops_overlay(graph_of(two_lines, M))
    assert [row[1] for row in rows(overlay, "By source line")] == ["24.6 kFLOP", *["240 FLOP"] * 2]
    assert [row[:2] for row in rows(overlay, "By primitive")] == [
        ("dot_general", "24.6 kFLOP"),
        ("cumsum", "480 FLOP"),
    ]


def painted_inside(graph, overlay, body, path):
    """The amount of a body's primitives, as the picture adds them up."""
    painter, total = Painter(graph, overlay, []), 0
    for at, op in enumerate(graph.bodies[body].ops):
        own = painter._sum((body, path, at, at + 1)).value
        inside = [
            painted_inside(graph, overlay, region.body, (*path, at, number))
            for number, region in enumerate(op.regions)
        ]
        if own and inside:
            assert own == (max if op.form == "cond" else sum)(inside)
        total += own
    return total


@settings(max_examples=10)
@given(programs(2))
def test_amounts_add_up_through_any_nesting(program):
    graph = graph_of(program[0], *program[1])
    root = len(graph.bodies) - 1
    assert painted_inside(graph, flops_overlay(graph), root, ()) == total_flops(graph)


@pytest.mark.parametrize("name", ["pmap_mean", "shard_map_matmul", "pallas_grid"])
def test_amounts_add_up_over_devices_and_grids(name):
    fn, args = (tiled, (M,)) if name == "pallas_grid" else constructs.CASES[name]()
    graph = graph_of(fn, *args)
    root = len(graph.bodies) - 1
    assert painted_inside(graph, flops_overlay(graph), root, ()) == total_flops(graph) > 0
