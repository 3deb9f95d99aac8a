"""The arithmetic in one operation, less that in its bodies."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from jpviz._ir import Op, Type, primitives
from jpviz._ir.primitives import family

Shape = tuple[int, ...]
Rule = Callable[[dict[str, Any], list[Shape], list[Shape]], float]
"""From the parameters and the shapes of the operands and of the results."""

_NO_ARITHMETIC = (
    primitives.VIEWS
    | primitives.PLACEMENTS
    | primitives.REARRANGEMENTS
    | primitives.SELECTIONS
    | family(
        "iota iota_2x32_shape empty empty2 zeros_like dynamic_update_slice scatter real imag "
        "complex roll repeat relayout lu_pivots_to_permutation random_seed tie stage pin unpin "
        "new_ref empty_ref mutable_array free_ref swap masked_swap program_id num_programs delay "
        "semaphore_read semaphore_signal semaphore_wait get_barrier_semaphore dma_start dma_wait "
        "create_token after_all dce_sink check shape_assertion dim_as_value dimension_size "
        "platform_index debug_print debug_callback inspect_sharding unreachable axis_index "
        "all_gather all_gather_invariant all_gather_reduced all_to_all ragged_all_to_all ppermute "
        "pbroadcast pgather psend precv all_gather_start all_gather_done all_to_all_start "
        "all_to_all_done ppermute_start ppermute_done psum_done reduce_scatter_done "
        "CheckpointName CheckpointNameFwd PrimalLeftTangentRight "
        # Equinox's own, which every Diffrax solve holds: they only steer transformations.
        "nonbatchable nondifferentiable nondifferentiable_backward nontraceable select_if_vmap "
        "maybe_set announce_transform"
    )
)
_ALL_REDUCES = family(
    "psum psum_invariant psum_invariant_start pmax pmin pxor reduce_scatter reduce_scatter_start "
    "pmax_scatter pmin_scatter unreduced_psum unreduced_pmax unreduced_pmin "
    "unreduced_reduce_scatter"
)
_BLOCK_OF_RANDOM_BITS = 20 * 5 + 5 * 3 + 2
"""Threefry: 20 rounds of an add, a rotation (three operations) and a xor, and the key's adds."""


def flops_of(op: Op, operands: Sequence[Type], results: Sequence[Type]) -> int | None:
    """None if there is no rule, or if a dimension is symbolic."""
    # A newer JAX has high-level primitives, each under the name of its class.
    name = str(op.param("name")) if op.primitive == "call_hi_primitive" else op.primitive
    if name in _NO_ARITHMETIC and not op.regions:
        return 0
    rule = _RULES.get(name)
    if rule is None or any(type_.size is None for type_ in (*operands, *results)):
        return None
    if op.primitive == "convert_element_type" and operands[0].dtype == results[0].dtype:
        return 0
    shapes: Any = ([type_.shape for type_ in side] for side in (operands, results))
    try:
        return max(0, round(rule(dict(op.params), *shapes)))
    except (LookupError, TypeError, ValueError):  # Another JAX may lay out its parameters anew.
        return None


def _each_result(cost: int) -> Rule:
    return lambda params, operands, results: cost * math.prod(results[0])


def _integer_power(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
    """By repeated squaring, and one division if the power is negative."""
    power = params["y"]
    return (abs(power).bit_length() + power.bit_count() - 2 + (power < 0)) * math.prod(results[0])


def _reduce(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
    return math.prod(operands[0]) - math.prod(results[0])


def _all_reduce(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
    """A device combines about as many elements as it holds. Under vmap, it is a plain sum."""
    is_local = all(isinstance(axis, int) for axis in params.get("axes", [""]))
    return sum(map(math.prod, operands)) - is_local * sum(map(math.prod, results))


def _cumulative(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
    size = math.prod(operands[0])
    return size - size // max(1, operands[0][params["axis"]])


def _window(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
    return (math.prod(params["window_dimensions"]) - 1) * math.prod(results[0])


def _window_gradient(source: int) -> Rule:
    """Each window is searched, and one element is added to."""
    return lambda params, operands, _: math.prod(params["window_dimensions"] + operands[source])


def _dot(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
    (contracted, _), _ = params["dimension_numbers"]
    return 2 * math.prod(results[0]) * math.prod(operands[0][axis] for axis in contracted)


def _ragged_dot(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
    """Each element of the left side meets one group of the right."""
    ((_, contracted), (_, batch)), _, groups = params["ragged_dot_dimension_numbers"]
    free = (n for axis, n in enumerate(operands[1]) if axis not in (*contracted, *batch, *groups))
    return 2 * math.prod(operands[0]) * math.prod(free)


def _convolution(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
    """Products with padding, or with the holes of a transposed convolution, do not count."""
    image, kernel, result = (
        [shape[axis] for axis in order]
        for shape, order in zip((*operands[:2], results[0]), params["dimension_numbers"])
    )
    settings = (params[n] for n in ("window_strides", "padding", "lhs_dilation", "rhs_dilation"))
    taps = math.prod(map(_taps, image[2:], kernel[2:], result[2:], *settings))
    return 2 * result[0] * result[1] * kernel[1] * taps


def _taps(
    image: int, kernel: int, result: int, stride: int, padding: Shape, spread: int, dilation: int
) -> int:
    """Along one axis, the pairs of a kernel element and an output that meet a real input."""
    period = spread // math.gcd(stride, spread)
    count = 0
    for tap in range(kernel):
        offset = tap * dilation - padding[0]
        first = max(0, -(offset // stride))
        stop = min(result, ((image - 1) * spread - offset) // stride + 1)
        for start in range(first, min(stop, first + period)):
            if (start * stride + offset) % spread == 0:
                count += len(range(start, stop, period))
                break
    return count


def _fft(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> float:
    """The customary 5 n log2(n), and half of that for real data."""
    lengths = params["fft_lengths"]
    batch, points = math.prod(operands[0][: len(operands[0]) - len(lengths)]), math.prod(lengths)
    factor = 2.5 if params["fft_type"] in ("RFFT", "IRFFT") else 5
    return factor * batch * points * math.log2(max(1, points))


def _sort(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
    return math.prod(operands[0]) * (operands[0][params["dimension"]] - 1).bit_length()


def _top_k(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
    return math.prod(operands[0]) * max(1, (params["k"] - 1).bit_length())


def _of_matrices(cost: Callable[[dict[str, Any], int, int], float]) -> Rule:
    """`cost` takes the parameters, and the longer and the shorter side of one matrix."""

    def rule(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> float:
        *batch, rows, columns = operands[0]
        return math.prod(batch) * cost(params, max(rows, columns), min(rows, columns))

    return rule


def _reflections(m: int, n: int) -> float:
    return 2 * m * n**2 - 2 * n**3 / 3


def _qr(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> float:
    """The reflections, and Q formed from them."""
    *batch, m, n = operands[0]
    width, k = results[0][-1], min(m, n)
    forming = 4 * m * width * k - 2 * (m + width) * k**2 + 4 * k**3 / 3
    return math.prod(batch) * (_reflections(max(m, n), k) + forming)


def _svd(params: dict[str, Any], m: int, n: int) -> float:
    if not params["compute_uv"]:
        return 4 * m * n**2 - 4 * n**3 / 3
    return (4 * m**2 * n + 8 * m * n**2 if params["full_matrices"] else 12 * m * n**2) + 9 * n**3


def _eig(params: dict[str, Any], m: int, n: int) -> float:
    has_vectors = any(v for k, v in params.items() if k.startswith("compute_"))
    return (25 if has_vectors else 10) * n**3


def _same(names: frozenset[str], rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names, rule)


_RULES: dict[str, Rule] = {
    **_same(primitives.ELEMENTWISE, _each_result(1)),
    **_same(family("fma fmuladd clamp one_minus_square"), _each_result(2)),
    "integer_pow": _integer_power,
    **_same(primitives.REDUCTIONS | family("reduce unvmap_any unvmap_all unvmap_max"), _reduce),
    **_same(_ALL_REDUCES, _all_reduce),
    **_same(primitives.CUMULATIVE, _cumulative),
    **_same(family("reduce_window reduce_window_sum reduce_window_max reduce_window_min"), _window),
    "select_and_gather_add": _window,
    "select_and_scatter_add": _window_gradient(0),
    "select_and_scatter": _window_gradient(1),
    **_same(primitives.COMBINING_SCATTERS | {"scatter"}, lambda p, ins, _: math.prod(ins[2])),
    **_same(family("addupdate atomic_rmw"), lambda p, ins, _: math.prod(ins[1])),
    **_same(family("dot_general scaled_dot"), _dot),
    "ragged_dot_general": _ragged_dot,
    "conv_general_dilated": _convolution,
    "fft": _fft,
    "sort": _sort,
    "SearchSorted": lambda p, ins, outs: ins[0][p["dimension"]].bit_length() * math.prod(outs[0]),
    "Nonzero": lambda p, ins, _: 2 * math.prod(ins[0]),  # A test and a running count.
    **_same(family("Ldexp Frexp"), _each_result(1)),
    **_same(family("top_k approx_top_k"), _top_k),
    **_same(
        family("random_bits raw_bits random_split random_fold_in threefry2x32 rng_uniform"),
        _each_result(_BLOCK_OF_RANDOM_BITS),
    ),
    "rng_bit_generator": lambda p, _, outs: _BLOCK_OF_RANDOM_BITS * math.prod(outs[1]),
    # The leading terms of the textbook counts; those of the iterative methods are typical ones.
    "cholesky": _of_matrices(lambda _, m, n: n**3 / 3),
    "cholesky_update": _of_matrices(lambda _, m, n: 3 * n**2),
    "lu": _of_matrices(lambda _, m, n: m * n**2 - n**3 / 3),
    **_same(
        family("geqrf geqp3 householder_product"), _of_matrices(lambda _, m, n: _reflections(m, n))
    ),
    "qr": _qr,
    "svd": _of_matrices(_svd),
    **_same(family("eigh eigh_jacobi"), _of_matrices(lambda _, m, n: 9 * n**3)),
    **_same(family("eig schur"), _of_matrices(_eig)),
    "hessenberg": _of_matrices(lambda _, m, n: 10 * n**3 / 3),
    "tridiagonal": _of_matrices(lambda _, m, n: 4 * n**3 / 3),
    "triangular_solve": lambda p, ins, outs: ins[0][-1] * math.prod(outs[0]),
    "symmetric_product": lambda p, ins, outs: ins[0][-1] * math.prod(outs[0]),
    "tridiagonal_solve": _each_result(8),
}
