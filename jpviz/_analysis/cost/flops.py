"""Formulas for the arithmetic in one operation. The table of primitives names the one to use."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from jpviz._ir import Op, Type
from jpviz._ir.primitives import name_of, primitive

Shape = tuple[int, ...]
Rule = Callable[[dict[str, Any], list[Shape], list[Shape]], float]
"""From the parameters and the shapes of the operands and of the results."""

_MOST_TAPS = 10**6
"""Beyond this many, those that meet padding are not told apart."""
_BLOCK_OF_RANDOM_BITS = 20 * 5 + 5 * 3 + 2
"""Threefry: 20 rounds of an add, a rotation (three operations) and a xor, and the key's adds."""


def flops_of(op: Op, operands: Sequence[Type], results: Sequence[Type]) -> int | None:
    """An operation's FLOPs, less its bodies'. None with no formula, or a symbolic dimension."""
    cost = primitive(name_of(op)).flops
    if cost == 0 and not op.regions:
        return 0
    if cost is None or any(type_.size is None for type_ in (*operands, *results)):
        return None
    rule = _each_result(cost) if isinstance(cost, int) else FORMULAS[cost]
    shapes: Any = ([type_.shape for type_ in side] for side in (operands, results))
    try:
        if cost == "conversion" and operands[0].dtype == results[0].dtype:
            return 0
        return max(0, round(rule(dict(op.params), *shapes)))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None  # Another JAX may lay out its parameters anew.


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
    return sum(map(math.prod, operands)) - (sum(map(math.prod, results)) if is_local else 0)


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
    image: int,
    kernel: int,
    result: int,
    stride: int,
    padding: Shape,
    image_dilation: int,
    dilation: int,
) -> int:
    """Along one axis, the pairs of a kernel element and an output that meet a real input."""
    period = image_dilation // math.gcd(stride, image_dilation)
    if kernel * period > _MOST_TAPS:
        return kernel * result // period
    count = 0
    for tap in range(kernel):
        offset = tap * dilation - padding[0]
        first = max(0, -(offset // stride))
        stop = min(result, ((image - 1) * image_dilation - offset) // stride + 1)
        for start in range(first, min(stop, first + period)):
            if (start * stride + offset) % image_dilation == 0:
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


def _attention(with_keys: int, with_values: int) -> Rule:
    """A fused attention kernel, with no mask: its products as wide as a key, and as a value."""

    def rule(params: dict[str, Any], operands: list[Shape], results: list[Shape]) -> int:
        query, key, value = operands[:3]
        length = key[-2] if params["layout"] in (1, "BNTH") else key[-3]
        if "mask_type" in params and len(operands) > 8 and len(operands[8]) == 4:
            length *= operands[8][2]  # The keys are in pages, and this is the page table.
        widths = with_keys * query[-1] + with_values * value[-1]
        return 2 * math.prod(query[:-1]) * length * widths

    return rule


FORMULAS: dict[str, Rule] = {
    "conversion": _each_result(1),
    "integer_power": _integer_power,
    "polynomial": lambda p, ins, outs: 2 * (len(ins) - 2) * math.prod(outs[0]),  # Horner's rule.
    "reduction": _reduce,
    "all_reduce": _all_reduce,
    "cumulative": _cumulative,
    "window": _window,
    "window_gradient": _window_gradient(0),
    "general_window_gradient": _window_gradient(1),
    "scatter": lambda p, ins, _: math.prod(ins[2]),
    "accumulation": lambda p, ins, _: math.prod(ins[1]),
    "dot": _dot,
    "ragged_dot": _ragged_dot,
    "scaled_matmul": lambda p, ins, outs: 2 * ins[0][-1] * math.prod(outs[0]),
    "tile_product": lambda p, *_: 2 * math.prod(p["tiles"][0]) * p["tiles"][1][-1],
    "attention": _attention(1, 1),
    "attention_gradient": _attention(3, 2),  # It works out the scores again.
    "convolution": _convolution,
    "fft": _fft,
    "sort": _sort,
    "binary_search": lambda p, ins, outs: ins[0][p["dimension"]].bit_length() * math.prod(outs[0]),
    "nonzero": lambda p, ins, _: 2 * math.prod(ins[0]),  # A test and a running count.
    "top_k": _top_k,
    "random": _each_result(_BLOCK_OF_RANDOM_BITS),
    "bit_generator": lambda p, _, outs: _BLOCK_OF_RANDOM_BITS * math.prod(outs[1]),
    # The leading terms of the textbook counts; those of the iterative methods are typical ones.
    "cholesky": _of_matrices(lambda _, m, n: n**3 / 3),
    "cholesky_update": _of_matrices(lambda _, m, n: 3 * n**2),
    "lu": _of_matrices(lambda _, m, n: m * n**2 - n**3 / 3),
    "reflections": _of_matrices(lambda _, m, n: _reflections(m, n)),
    "qr": _qr,
    "svd": _of_matrices(_svd),
    "eigh": _of_matrices(lambda _, m, n: 9 * n**3),
    "eig": _of_matrices(_eig),
    "hessenberg": _of_matrices(lambda _, m, n: 10 * n**3 / 3),
    "tridiagonal": _of_matrices(lambda _, m, n: 4 * n**3 / 3),
    "triangular": lambda p, ins, outs: ins[0][-1] * math.prod(outs[0]),
}
