"""The cost of fused and hand-written kernels, against figures worked out by hand."""

import functools

import jax
import jax.numpy as jnp
import pytest
from jax import lax
from jax._src.cudnn import fused_attention_stablehlo
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

import jpviz
from tests.analysis.shapes import bf16, f32, i32

ATTENTION = 4 * 2 * 4 * 1024**2 * 64
QKV = (bf16(2, 1024, 4, 64),) * 3
BLOCKED = 2 * 512 * 256 * 512


def summary(program):
    return program._facts.overlay("flops").summary


def flops_in(program, prefix):
    return sum(row["flops"] for row in program.table("primitive") if row["name"].startswith(prefix))


@pytest.fixture
def cudnn(monkeypatch):
    monkeypatch.setattr(fused_attention_stablehlo, "check_cudnn_version", lambda: 91000)
    return functools.partial(jax.nn.dot_product_attention, implementation="cudnn")


def test_cudnn_attention(cudnn):
    program = jpviz.trace(cudnn)(*QKV)
    assert program.flops == ATTENTION and summary(program) == "2.15 GFLOP"
    grouped = jpviz.trace(cudnn)(QKV[0], *[bf16(2, 512, 1, 64)] * 2)
    assert grouped.flops == ATTENTION // 2


def test_masked_attention_is_an_upper_bound_and_its_gradient_has_five_products(cudnn):
    def gradient(q, k, v):
        return jax.vjp(functools.partial(cudnn, is_causal=True), q, k, v)[1](q)

    program = jpviz.trace(gradient)(*QKV)
    assert flops_in(program, "dot_product_attention_fwd") == ATTENTION
    assert flops_in(program, "dot_product_attention_bwd") == ATTENTION * 5 // 2
    assert summary(program).startswith("at most 7.52 GFLOP, an upper bound")
    assert "upper bound" in str(program.table())


def test_scaled_matmul():
    values, scales = jnp.float8_e4m3fn, jnp.float8_e8m0fnu
    shapes = [(256, 512, values), (128, 512, values), (256, 16, scales), (128, 16, scales)]
    args = [jax.ShapeDtypeStruct((2, rows, width), dtype) for rows, width, dtype in shapes]
    assert jpviz.trace(jax.nn.scaled_matmul)(*args).flops == 2 * 2 * 256 * 128 * 512


SPECS = {
    "in_specs": [
        pl.BlockSpec((128, 256), lambda i, j: (i, 0)),
        pl.BlockSpec((256, 128), lambda i, j: (0, j)),
    ],
    "out_specs": pl.BlockSpec((128, 128), lambda i, j: (i, j)),
}


def blocked(kernel, grid=(4, 4), **options):
    return pl.pallas_call(kernel, out_shape=f32(512, 512), grid=grid, **SPECS, **options)


def traced(function):
    return jpviz.trace(function)(f32(512, 256), f32(256, 512))


def product(a, b, out):
    out[...] = a[...] @ b[...]


def test_a_kernels_own_estimate_comes_first():
    estimate = pl.CostEstimate(flops=1000, transcendentals=0, bytes_accessed=77)
    program = traced(blocked(product, cost_estimate=estimate))
    assert program.flops == 1000 and "own estimate" in summary(program)
    assert program.table()[0]["bytes"] == 77


def test_else_it_is_grid_times_body_and_only_its_operands_move():
    program = traced(blocked(product))
    assert program.flops == BLOCKED
    assert program.table()[0]["bytes"] == 4 * (2 * 512 * 256 + 512 * 512)


def test_through_run_scoped():
    def kernel(a, b, out):
        def with_scratch(scratch):
            product(a, b, scratch)
            out[...] = scratch[...]

        pl.run_scoped(with_scratch, pltpu.VMEM((128, 128), jnp.float32))

    assert traced(blocked(kernel)).flops == BLOCKED


def test_a_grid_set_at_run_time_is_bounded_by_the_blocks_that_it_numbers():
    program = jpviz.trace(lambda n, a, b: blocked(product, (pl.cdiv(n, 128), 4))(a, b))(
        i32(), f32(512, 256), f32(256, 512)
    )
    assert program.flops == BLOCKED and summary(program).startswith("at most")


def block_sparse(row_of, around=lambda f: f, **options):
    def multiply(count, rows, a, b):
        def block(step, rows):
            return row_of(step, rows), 0

        spec = pltpu.PrefetchScalarGridSpec(
            num_scalar_prefetch=1,
            grid=(count,),
            in_specs=[pl.BlockSpec((128, 256), block), pl.BlockSpec((256, 512), lambda *_: (0, 0))],
            out_specs=pl.BlockSpec((128, 512), block),
        )
        call = pl.pallas_call(lambda _, *refs: product(*refs), f32(512, 512), grid_spec=spec)
        return call(jnp.cumsum(rows), a, b)

    return jpviz.trace(around(multiply), **options)(i32(), i32(3), f32(512, 256), f32(256, 512))


def test_or_by_the_table_that_it_reads():
    program = block_sparse(lambda step, rows: rows[step])
    assert program.flops == BLOCKED * 3 // 4 and summary(program).startswith("at most")


def test_a_grid_with_no_bound_is_unknown():
    program = block_sparse(lambda step, rows: step % 4)
    assert program.totals["flops"] is None and summary(program).startswith("unknown")
    with pytest.warns(RuntimeWarning, match="lower bound.* pallas_call at .*test_kernels") as seen:
        assert program.flops == 0
    assert seen[0].filename == __file__


def test_known_work_beside_an_unknown_kernel_is_marked_as_partial():
    def scaled(multiply):
        return lambda *args: multiply(*args) * 2

    program = block_sparse(lambda step, rows: step % 4, scaled, device="h100")
    with pytest.warns(RuntimeWarning, match="leaves out 1 operation"):
        assert program.flops == program.totals["flops"] == 512 * 512
    assert program.totals["uncounted_operations"] == 1
    rows = {row["name"]: row for row in program.table("primitive")}
    assert [rows["pallas_call"][key] for key in ("flops", "uncounted_operations")] == [None, 1]
    assert [rows["mul"][key] for key in ("flops", "uncounted_operations")] == [512 * 512, 0]
    (whole,) = program.table("module")
    assert (whole["flops"], whole["uncounted_operations"]) == (512 * 512, 1)
    known = block_sparse(lambda step, rows: rows[step], scaled)
    assert "uncounted_operations" not in known.table()[0]
    assert "FLOPs" not in jpviz.diff(known, program)._facts.overlay("diff").summary


def test_work_on_data_counts_even_if_it_only_picks_blocks():
    spec = pltpu.PrefetchScalarGridSpec(num_scalar_prefetch=1)
    call = pl.pallas_call(lambda _, *refs: product(*refs), f32(512, 512), grid_spec=spec)
    program = traced(lambda a, b: call(jnp.argmax(a @ b, axis=1) + 1, a, b))
    assert program.flops == 2 * BLOCKED + 512 * 511


def looping(start, stop):
    def kernel(a, b, out):
        def step(_, total):
            return total + a[...] @ b[...]

        row = pl.program_id(0)
        out[...] = lax.fori_loop(start(row), stop(row, a), step, jnp.zeros((128, 128)))

    return blocked(kernel)


@pytest.mark.parametrize(
    ("start", "stop", "trips"),
    [
        (lambda row: 0, lambda row, a: row + 1, 4),
        (lambda row: row, lambda row, a: 6, 6),
        (lambda row: 1, lambda row, a: (128 * (row + 1)) // 64, 7),
        (lambda row: 0, lambda row, a: jnp.minimum(a[0, 0].astype(int), pl.num_programs(1)), 4),
    ],
)
def test_a_loop_counts_the_most_trips_of_any_grid_point(start, stop, trips):
    program = traced(looping(start, stop))
    assert program.flops == pytest.approx(trips * BLOCKED, rel=0.01)
    assert summary(program).startswith("at most")


def test_a_vmapped_kernel_keeps_its_bound():
    batched = jax.vmap(looping(lambda row: 0, lambda row, a: row + 1))
    program = jpviz.trace(batched)(f32(9, 512, 256), f32(9, 256, 512))
    assert program.flops == pytest.approx(9 * 4 * BLOCKED, rel=0.01)


def stepping(first, goes_on, following):
    def kernel(a, b, out):
        def step(at):
            product(a, b, out)
            return following(at)

        lax.while_loop(goes_on, step, first(pl.program_id(0)))

    return blocked(kernel)


@pytest.mark.parametrize(
    ("first", "goes_on", "following"),
    [
        (lambda row: row + 1, lambda at, row: at > 0, lambda at: at - 1),
        (lambda row: 2 * row + 1, lambda at, row: at >= 0, lambda at: at - 2),
        (lambda row: 0, lambda at, row: at <= row, lambda at: 1 + at),
        (lambda row: 0, lambda at, row: (row + 1) << 2 > at, lambda at: at + 3),
        (lambda row: row, lambda at, row: at < 9 >> 1, lambda at: at + 1),
    ],
)
def test_a_while_loop_is_bounded_whichever_way_it_counts(first, goes_on, following):
    def trips(row):
        at, count = first(row), 0
        while goes_on(at, row):
            at, count = following(at), count + 1
        return count

    program = traced(stepping(first, lambda at: goes_on(at, pl.program_id(0)), following))
    assert program.flops == max(map(trips, range(4))) * BLOCKED
    assert summary(program).startswith("at most")


@pytest.mark.parametrize(
    "function",
    [
        looping(lambda row: 0, lambda row, a: a[0, 0].astype(int)),
        stepping(lambda row: row + 1, lambda at: at < 64, lambda at: at * 2),
        stepping(lambda row: row, lambda at: at < 4, lambda at: at - 1),
        stepping(lambda row: row + 1, lambda at: at < at // 2 + 4, lambda at: at + 1),
    ],
)
def test_a_loop_with_no_bound_gives_only_a_lower_bound(function):
    program = traced(function)
    with pytest.warns(RuntimeWarning, match="lower bound.* pallas_call"):
        assert program.flops == pytest.approx(BLOCKED, rel=0.01)
    assert summary(program).startswith("at least") and "one iteration" in summary(program)
    assert program.table()[0]["uncounted_operations"] == 1


def test_a_search_among_scalars_leaves_the_total_whole():
    def kernel(a, b, out):
        lax.while_loop(lambda at: a[at, 0] < 0, lambda at: at + 1, 0)
        product(a, b, out)

    program = traced(blocked(kernel))
    assert program.flops == pytest.approx(BLOCKED) and summary(program) == "134 MFLOP"


def test_skipped_blocks_make_an_upper_bound():
    def kernel(a, b, out):
        pl.when(pl.program_id(0) >= pl.program_id(1))(lambda: product(a, b, out))

    program = traced(blocked(kernel))
    assert flops_in(program, "dot_general") == BLOCKED and summary(program).startswith("at most")


@pytest.mark.once
def test_the_kernels_that_jax_ships():
    from jax.experimental.pallas.ops.tpu.flash_attention import flash_attention
    from jax.experimental.pallas.ops.tpu.megablox import gmm

    experts = jpviz.trace(lambda *args: gmm(*args))(bf16(1024, 512), bf16(4, 512, 256), i32(4))
    assert experts.flops == 2 * 1024 * 512 * 256
    assert "at most" not in summary(experts)
    causal = jpviz.trace(lambda *qkv: flash_attention(*qkv, causal=True))
    program = causal(*[bf16(2, 4, 1024, 128)] * 3)
    assert program.flops == pytest.approx(2 * ATTENTION, rel=0.01) and "at most" in summary(program)


def test_a_kernel_with_semaphores():
    def kernel(a, b, out, scratch, semaphore):
        pltpu.async_copy(a, scratch, semaphore).wait()
        product(scratch, b, out)

    scratch = [pltpu.VMEM((128, 256), jnp.float32), pltpu.SemaphoreType.DMA]
    assert traced(blocked(kernel, scratch_shapes=scratch)).flops == BLOCKED


def test_a_loop_inside_a_loop_is_bounded_by_its_counter():
    def kernel(a, b, out):
        def row(at, _):
            lax.fori_loop(0, at + 1, lambda *_: product(a, b, out), None)

        lax.fori_loop(0, 3, row, None)

    program = traced(blocked(kernel))
    assert program.flops == 3 * 3 * BLOCKED and summary(program).startswith("at most")


def on_two_cores(kernel):
    """`pl.kernel`, or in an older JAX what it is made of."""
    if hasattr(pltpu, "TensorCoreMesh"):
        return pl.kernel(
            kernel, f32(512, 512), mesh=pltpu.TensorCoreMesh(axis_name="core", num_cores=2)
        )
    mesh = pltpu.create_tensorcore_mesh("core", num_cores=2)
    stateful = pl.run_state(lambda refs: pl.core_map(mesh)(lambda: kernel(*refs)))
    return lambda a, b: stateful((a, b, jnp.zeros((512, 512))))[2]


def test_each_core_of_a_mesh_runs_the_body():
    def kernel(a, b, out):
        rows = pl.ds(256 * lax.axis_index("core"), 256)
        out[rows] = a[rows] @ b[...]

    program = traced(on_two_cores(kernel))
    assert flops_in(program, "dot_general") == program.flops == BLOCKED


def test_a_core_counts_only_the_branches_and_trips_that_are_its_own():
    def kernel(a, b, out):
        core = lax.axis_index("core")
        pl.when(core == 0)(lambda: product(a, b, out))
        lax.fori_loop(0, (core + 3) // 2, lambda *_: product(a, b, out), None)

    program = traced(on_two_cores(kernel))
    assert program.flops == (1 + 1 + 2) * BLOCKED and "at most" not in summary(program)


def test_a_loop_with_no_bound_leaves_each_core_its_own_branch():
    def kernel(a, b, out):
        @pl.when(lax.axis_index("core") == 0)
        def _():
            lax.fori_loop(0, a[0, 0].astype(int), lambda *_: product(a, b, out), None)

    program = traced(on_two_cores(kernel))
    assert program.totals["flops"] == BLOCKED + 1 and summary(program).startswith("at least")


@pytest.mark.once
def test_a_pipeline_that_the_cores_share():
    def kernel(*refs):
        pltpu.emit_pipeline(
            product,
            grid=(4, 4),
            core_axis_name="core",
            dimension_semantics=(pltpu.PARALLEL, pltpu.ARBITRARY),
            **SPECS,
        )(*refs)

    chip = jax.sharding.AbstractDevice("TPU v5p", 2, "tpu")
    with jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), (), abstract_device=chip)):
        assert traced(on_two_cores(kernel)).flops == BLOCKED


@pytest.mark.once
def test_a_mosaic_gpu_kernel_multiplies_on_two_of_its_three_warp_groups(monkeypatch):
    from jax.experimental.pallas.ops.gpu import hopper_matmul_mgpu as hopper

    monkeypatch.setattr(hopper, "get_num_sms", lambda: 8)
    config = hopper.TuningConfig(tile_m=128, tile_n=128, tile_k=64, max_concurrent_steps=2)
    program = jpviz.trace(lambda a, b: hopper.matmul(a, b, None, config))(*[bf16(1024, 1024)] * 2)
    assert program.flops == 2 * 1024**3 + 1024**2  # And the result is cast.
    assert not program.findings
