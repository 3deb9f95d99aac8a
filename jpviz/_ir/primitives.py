"""The one table of what jpviz knows about each primitive: family, cost, label and wiring."""

from typing import Literal, NamedTuple, TypeAlias

from jpviz._ir.graph import Op

Family: TypeAlias = Literal[
    "", "binary", "elementwise", "reduction", "cumulative", "contraction", "decomposition", "view",
    "placement", "rearrangement", "selection", "update", "collective", "callback", "random",
    "launch", "tile_product",
]  # fmt: skip


class Primitive(NamedTuple):
    """The defaults describe a primitive that nothing is known about."""

    family: Family = ""
    flops: int | str | None = None
    """For each element of the result, or the name of a formula in `_analysis/cost/flops.py`."""
    label: str = ""
    """The name that users know it by, where that is not JAX's."""
    symbol: str = ""
    """Its infix operator."""
    any_order: bool = False
    """The order of its operands need not be shown."""
    detail: str = ""
    """The name of the rule in `_view/labels.py` that describes its parameters."""
    operands: tuple[str, ...] = ()
    """A word for each operand, to tell apart those with no name. The last stands for the rest."""
    wiring: str = ""
    """The name of the rule in `_jax/rules.py` that connects its bodies."""
    collective: str = ""
    """XLA's name for the exchange that it makes between devices."""


_P = Primitive
_SCATTERED = ("array", "indices", "updates")
_ENTRIES: dict[str, Primitive] = {
    # Arithmetic, element by element.
    "add add_any": _P("binary", 1, symbol="+", any_order=True),
    "mul": _P("binary", 1, symbol="*", any_order=True),
    "and": _P("binary", 1, symbol="&", any_order=True),
    "or": _P("binary", 1, symbol="|", any_order=True),
    "xor": _P("binary", 1, symbol="^", any_order=True),
    "eq": _P("binary", 1, symbol="==", any_order=True),
    "ne": _P("binary", 1, symbol="!=", any_order=True),
    "sub": _P("binary", 1, symbol="−"),
    "div": _P("binary", 1, symbol="/"),
    "pow": _P("binary", 1, symbol="**"),
    "lt": _P("binary", 1, symbol="<"),
    "le": _P("binary", 1, symbol="<="),
    "gt": _P("binary", 1, symbol=">"),
    "ge": _P("binary", 1, symbol=">="),
    "shift_left": _P("binary", 1, symbol="<<"),
    "shift_right_logical": _P("binary", 1, symbol=">>"),
    "max min": _P("binary", 1, any_order=True),
    "mulhi rem atan2 atan2pi nextafter shift_right_arithmetic eq_to le_to lt_to igamma igammac "
    "igamma_grad_a polygamma zeta random_gamma_grad": _P("binary", 1),
    "abs neg sign not ceil floor round is_finite clz conj population_count reduce_precision square "
    "reciprocal sqrt rsqrt cbrt exp exp2 expm1 exp2m1 log log2 log1p log2p1 logistic sin cos tan "
    "asin acos atan sinh cosh tanh asinh acosh atanh sinpi cospi tanpi asinpi acospi atanpi erf "
    "erfc erf_inv lgamma digamma bessel_i0e bessel_i1e regularized_incomplete_beta": _P(
        "elementwise", 1
    ),
    "fma fmuladd clamp one_minus_square": _P("elementwise", 2),
    "select_n": _P("elementwise", 1, "select", operands=("condition", "if false", "if true")),
    "convert_element_type": _P("elementwise", "conversion", "convert"),
    "polynomial": _P("elementwise", "polynomial"),
    "integer_pow": _P("elementwise", "integer_power"),
    "Ldexp Frexp stochastic_round": _P("", 1),
    # Reductions, windows and searches.
    "reduce_sum": _P("reduction", "reduction", "sum"),
    "reduce_prod": _P("reduction", "reduction", "prod"),
    "reduce_max": _P("reduction", "reduction", "max"),
    "reduce_min": _P("reduction", "reduction", "min"),
    "reduce_and": _P("reduction", "reduction", "all"),
    "reduce_or": _P("reduction", "reduction", "any"),
    "reduce_xor argmax argmin": _P("reduction", "reduction"),
    "reduce": _P("", "reduction"),
    "cumsum cumprod cummax cummin cumlogsumexp": _P("cumulative", "cumulative"),
    "reduce_window reduce_window_sum reduce_window_max reduce_window_min select_and_gather_add": _P(
        "", "window"
    ),
    "select_and_scatter_add": _P("", "window_gradient"),
    "select_and_scatter": _P("", "general_window_gradient"),
    "sort": _P("", "sort"),
    "top_k approx_top_k": _P("", "top_k"),
    "SearchSorted": _P("", "binary_search"),
    "Nonzero": _P("", "nonzero"),
    # Products, transforms and linear algebra.
    "dot_general": _P("contraction", "dot", "dot", detail="contraction"),
    "scaled_dot": _P("contraction", "dot"),
    "ragged_dot_general ragged_dot": _P("contraction", "ragged_dot"),
    "conv_general_dilated": _P(
        "contraction", "convolution", "conv", detail="convolution", operands=("input", "kernel")
    ),
    "scaled_matmul scaled_matmul_wrapper": _P("contraction", "scaled_matmul", "scaled_matmul"),
    "dot_product_attention_fwd dot_product_attention_fwd_wrapper dot_product_attention_fp8_fwd "
    "dot_product_attention_fp8_fwd_wrapper": _P("contraction", "attention", "cudnn attention"),
    "dot_product_attention_bwd dot_product_attention_bwd_wrapper dot_product_attention_fp8_bwd "
    "dot_product_attention_fp8_bwd_wrapper": _P(
        "contraction", "attention_gradient", "cudnn attention gradient"
    ),
    "fft": _P("", "fft"),
    "cholesky": _P("decomposition", "cholesky"),
    "cholesky_update": _P("decomposition", "cholesky_update"),
    "lu": _P("decomposition", "lu"),
    "geqrf geqp3 householder_product": _P("decomposition", "reflections"),
    "qr": _P("decomposition", "qr"),
    "svd": _P("decomposition", "svd"),
    "eigh eigh_jacobi": _P("decomposition", "eigh"),
    "eig schur": _P("decomposition", "eig"),
    "hessenberg": _P("decomposition", "hessenberg"),
    "tridiagonal": _P("decomposition", "tridiagonal"),
    "triangular_solve symmetric_product": _P("", "triangular"),
    "tridiagonal_solve": _P("", 8),
    # Moving data.
    "reshape squeeze expand_dims stop_gradient name pvary preduced reduced_vary_cast mesh_cast "
    "vary_unreduced_cast bitcast_convert_type random_wrap random_unwrap random_clone to_edtype "
    "from_edtype optimization_barrier multiple_of max_contiguous xla_metadata_value freeze": _P(
        "view", 0
    ),
    "sharding_constraint": _P("placement", 0, detail="sharding"),
    "reshard": _P("placement", 0, detail="sharding"),
    "layout_constraint with_memory_space_constraint device_put": _P("placement", 0),
    "broadcast_in_dim": _P("rearrangement", 0, "broadcast"),
    "broadcast_to transpose rev copy concatenate pad stack tile": _P("rearrangement", 0),
    "slice split unstack masked_load": _P("selection", 0),
    "dynamic_slice": _P("selection", 0, operands=("array", "start")),
    "gather": _P("selection", 0, operands=("array", "indices")),
    "dynamic_update_slice": _P("update", 0, operands=("array", "update", "start")),
    "scatter": _P("update", "scatter", operands=_SCATTERED),
    "scatter-add scatter-sub scatter-mul scatter-min scatter-max scatter_add scatter_sub "
    "scatter_mul scatter_min scatter_max": _P(
        "update", "scatter", operands=_SCATTERED, wiring="named_combiner"
    ),
    "iota iota_2x32_shape empty empty2 zeros_like real imag complex roll repeat relayout "
    "lu_pivots_to_permutation": _P("", 0),
    # Random numbers.
    "random_bits raw_bits random_split random_fold_in threefry2x32 rng_uniform "
    "prng_random_bits threefry4x32 philox2x32 philox4x32": _P("random", "random"),
    "rng_bit_generator": _P("random", "bit_generator"),
    "random_seed prng_seed": _P("random", 0),
    # Refs, and the inside of kernels.
    "get": _P("selection", 0, "read", any_order=True),
    "swap": _P("", 0, "write", any_order=True),
    "addupdate": _P("", "accumulation", any_order=True),
    "atomic_rmw": _P("", "accumulation"),
    "new_ref empty_ref mutable_array free_ref masked_swap program_id num_programs delay "
    "semaphore_read semaphore_signal semaphore_wait get_barrier_semaphore dma_start dma_wait "
    "debug_barrier_p bitcast pack_elementwise unpack_elementwise atomic_cas trace_value": _P("", 0),
    "wgmma_ref wgmma tcgen05_mma": _P("tile_product", "tile_product"),
    "add_dependency async_copy_scales_to_tmem async_copy_smem_to_tmem async_load async_prefetch "
    "async_store_smem async_store_tmem barrier barrier_arrive barrier_arrive_and_wait barrier_test "
    "barrier_wait commit_group commit_smem commit_tmem copy_gmem_to_smem copy_smem_to_gmem "
    "debug_barrier get_global griddepcontrol_wait layout_cast load store multimem_store "
    "query_cluster_cancel try_cluster_cancel semaphore_signal_multicast semaphore_signal_parallel "
    "set_max_registers tcgen05_commit_arrive wait_gmem_to_smem wait_load_tmem wait_smem_to_gmem "
    "wgmma_accumulator_deref wgmma_accumulator_deref_p wgmma_accumulator_store wgmma_wait": _P(
        "", 0
    ),
    "mosaic_gpu_reduce_max mosaic_gpu_reduce_min mosaic_gpu_reduce_prod mosaic_gpu_reduce_sum": _P(
        "", "reduction"
    ),
    # Collectives.
    "psum psum2 psum_invariant unreduced_psum": _P(
        "collective", "all_reduce", "psum", collective="all-reduce"
    ),
    "pmax pmin": _P("collective", "all_reduce", collective="all-reduce"),
    "reduce_scatter unreduced_reduce_scatter": _P(
        "collective", "all_reduce", "psum_scatter", collective="reduce-scatter"
    ),
    "all_gather all_gather_invariant all_gather_reduced": _P(
        "collective", 0, "all_gather", collective="all-gather"
    ),
    "all_to_all": _P("collective", 0, collective="all-to-all"),
    "ragged_all_to_all": _P("collective", 0, collective="ragged-all-to-all"),
    "ppermute psend": _P("collective", 0, collective="collective-permute"),
    "pbroadcast": _P("collective", 0, collective="collective-broadcast"),
    "psum_invariant_start pxor reduce_scatter_start pmax_scatter pmin_scatter unreduced_pmax "
    "unreduced_pmin": _P("collective", "all_reduce"),
    "axis_index pgather precv all_gather_start all_gather_done all_to_all_start all_to_all_done "
    "ppermute_start ppermute_done psum_done reduce_scatter_done": _P("collective", 0),
    # Calls out of the program.
    "debug_print": _P("callback", 0, "print", detail="message"),
    "debug_callback": _P("callback", 0, any_order=True, detail="message"),
    "pure_callback io_callback": _P("callback", detail="message"),
    "ffi_call infeed outfeed custom_lin call_exported tpu_custom_call cudnn_fusion": _P(),
    # JAX's own, but of a cost that shapes do not tell.
    "random_gamma random_poisson ormqr spsolve": _P(),
    "emit_pipeline pipeline_body parallel_loop inline_mgpu elementwise_inline_asm": _P(),
    "todense bcoo_dot_general bcoo_dot_general_sampled bcoo_extract bcoo_fromdense bcoo_todense "
    "bcoo_sort_indices bcoo_spdot_general bcoo_sum_duplicates bcoo_transpose bcsr_dot_general "
    "bcsr_extract bcsr_fromdense bcsr_todense": _P(),
    # Markers, which only steer tracing and transformations.
    "tie stage pin unpin create_token after_all dce_sink check shape_assertion dim_as_value "
    "dimension_size platform_index inspect_sharding unreachable CheckpointName CheckpointNameFwd "
    "PrimalLeftTangentRight keep": _P("", 0),
    # Operations with bodies, which cost what their bodies do.
    "jit pjit": _P(label="jit", wiring="call"),
    "remat2 checkpoint": _P(label="checkpoint", wiring="call"),
    "custom_jvp_call": _P(label="custom_jvp", wiring="call"),
    "custom_vjp_call": _P(label="custom_vjp", wiring="call"),
    "custom_vmap_call": _P(label="custom_vmap", wiring="call"),
    "closed_call core_call eval_jaxpr composite custom_partitioning remat_opt compute_on "
    "xla_metadata_call": _P(wiring="call"),
    "linear_call": _P(wiring="linear_call"),
    "call_hi_primitive": _P(wiring="high_level"),
    "cond": _P(wiring="cond"),
    "while": _P(wiring="while"),
    "scan": _P(wiring="scan"),
    "shard_map": _P(wiring="shard_map"),
    "xla_pmap": _P(label="pmap", wiring="pmap"),
    "custom_linear_solve": _P(wiring="linear_solve"),
    "pallas_call": _P("launch", wiring="pallas"),
    "core_map mpmd_map": _P("launch", wiring="core_mesh"),
    "unfinished": _P(wiring="unfinished"),
    "error": _P("", 0),
    "run_state": _P(wiring="run_state"),
    "run_scoped": _P(wiring="run_scoped"),
    # Equinox's own, which every Diffrax solve holds.
    "unvmap_any unvmap_all unvmap_max": _P("", "reduction"),
    "nonbatchable nondifferentiable nondifferentiable_backward nontraceable select_if_vmap "
    "maybe_set announce_transform": _P("", 0),
}
"""A key names all the primitives that its entry describes."""

PRIMITIVES = {name: entry for names, entry in _ENTRIES.items() for name in names.split()}
UNKNOWN = Primitive()


def primitive(name: str) -> Primitive:
    return PRIMITIVES.get(name, UNKNOWN)


def name_of(op: Op) -> str:
    """Its name in the table. A newer JAX has high-level primitives, named after their classes."""
    is_high_level = op.primitive == "call_hi_primitive" and not op.regions
    return str(op.param("name")) if is_high_level else op.primitive


def in_family(*families: Family) -> frozenset[str]:
    return frozenset(name for name, entry in PRIMITIVES.items() if entry.family in families)


def family(names: str) -> frozenset[str]:
    return frozenset(names.split())


BINARY = in_family("binary")
ELEMENTWISE = in_family("binary", "elementwise")
REDUCTIONS = in_family("reduction")
CUMULATIVE = in_family("cumulative")
CONTRACTIONS = in_family("contraction")
JITS = family("jit pjit")
LAUNCHES = in_family("launch")
"""Hand-written kernels, whose bodies run on the chip."""
VIEWS = in_family("view")
"""Each result is the operand at the same position, seen another way: no new memory."""
PLACEMENTS = in_family("placement")
"""Views too, unless they change where the array lies."""
REARRANGEMENTS = in_family("rearrangement")
SELECTIONS = in_family("selection")
"""They read only the elements that they return."""
UPDATES = in_family("update")
"""They can overwrite their first operand, if nothing else needs it."""
COMBINING_SCATTERS = UPDATES - {"scatter", "dynamic_update_slice"}
