"""Families of JAX's primitives, as the estimates and findings treat them."""


def family(names: str) -> frozenset[str]:
    return frozenset(names.split())


BINARY = family(
    "add add_any sub mul mulhi div rem pow max min atan2 atan2pi nextafter and or xor shift_left "
    "shift_right_arithmetic shift_right_logical eq ne lt le gt ge eq_to le_to lt_to igamma igammac "
    "igamma_grad_a polygamma zeta random_gamma_grad"
)
ELEMENTWISE = BINARY | family(
    "abs neg sign not ceil floor round clamp select_n is_finite convert_element_type clz conj "
    "population_count reduce_precision square one_minus_square integer_pow reciprocal sqrt rsqrt "
    "cbrt exp exp2 expm1 exp2m1 log log2 log1p log2p1 logistic sin cos tan asin acos atan sinh "
    "cosh tanh asinh acosh atanh sinpi cospi tanpi asinpi acospi atanpi erf erfc erf_inv lgamma "
    "digamma bessel_i0e bessel_i1e regularized_incomplete_beta fma fmuladd"
)
REDUCTIONS = family(
    "reduce_sum reduce_prod reduce_max reduce_min reduce_and reduce_or reduce_xor argmax argmin"
)
CUMULATIVE = family("cumsum cumprod cummax cummin cumlogsumexp")
CONTRACTIONS = family("dot_general conv_general_dilated ragged_dot_general ragged_dot scaled_dot")
VIEWS = family(
    "reshape squeeze expand_dims stop_gradient name pvary preduced reduced_vary_cast mesh_cast "
    "vary_unreduced_cast bitcast_convert_type random_wrap random_unwrap random_clone to_edtype "
    "from_edtype optimization_barrier multiple_of max_contiguous xla_metadata_value freeze"
)
"""Each result is the operand at the same position, seen another way: no new memory."""
PLACEMENTS = family(
    "sharding_constraint layout_constraint with_memory_space_constraint reshard device_put"
)
"""Views too, unless they change where the array lies."""
REARRANGEMENTS = family(
    "broadcast_in_dim broadcast_to transpose rev copy concatenate pad stack tile"
)
SELECTIONS = family("slice dynamic_slice gather split unstack get masked_load")
"""They read only the elements that they return."""
COMBINING_SCATTERS = frozenset(
    f"scatter{dash}{how}" for dash in "-_" for how in ("add", "sub", "mul", "min", "max")
)
UPDATES = COMBINING_SCATTERS | {"scatter", "dynamic_update_slice"}
"""They can overwrite their first operand, if nothing else needs it."""
