"""What to do about an operation that made a NaN or Inf."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_SAFE_ARGUMENT = "jnp.where(ok, f(jnp.where(ok, x, 1.0)), 0.0)"
MASKED = (
    "jnp.where discards the value but not its derivative. Make the argument safe as well: "
    f"{_SAFE_ARGUMENT}."
)
STEEP = (
    "The derivative is infinite at this point. Move the argument off it, with an epsilon or with "
    f"{_SAFE_ARGUMENT}, or give the function a jax.custom_jvp."
)
SPELLED = "Look at what made the constant, or at why this branch of the code was chosen."

_MEETING = "Two infinities met. If they are masks, a whole row is masked."
_TIMES_ZERO = (
    "Zero times infinity is NaN, so a product cannot mask. Select with jnp.where(ok, x, 0.0), or "
    "mask with a large finite number."
)
_TOO_LARGE = "Its operands are too large for their type: check their scale, or use a wider type."
_LOG_OF_ZERO = (
    "Keep its argument above zero: jnp.maximum(x, tiny), or add an epsilon. For the log of a "
    "probability, use jax.nn.log_softmax or log_sigmoid."
)
_PRODUCTS = ("mul", "dot_general", "conv_general_dilated", "reduce_prod", "cumprod")
_SUMS = ("add", "add_any", "sub", "reduce_sum", "cumsum", "psum", "psum_invariant")
_BY_FUNCTION = {
    **dict.fromkeys(
        ("cholesky", "cho_factor"),
        "The matrix is not positive definite: add a small multiple of the identity.",
    ),
    **dict.fromkeys(
        ("inv", "solve", "solve_triangular"),
        "The matrix is singular: regularise it, or use jnp.linalg.lstsq.",
    ),
}
_BY_PRIMITIVE = {
    **dict.fromkeys(
        ("log", "log2", "sqrt", "rsqrt"),
        "Keep its argument above zero: jnp.maximum(x, tiny), or add an epsilon.",
    ),
    **dict.fromkeys(("acos", "asin", "atanh", "erf_inv"), "Clip its argument to within -1 and 1."),
    **dict.fromkeys(
        ("exp", "exp2", "expm1"),
        "Subtract the maximum first, or stay in log space: jax.nn.logsumexp, log_softmax.",
    ),
    **dict.fromkeys((*_SUMS, *_PRODUCTS, "square", "integer_pow", "sinh", "cosh"), _TOO_LARGE),
    "log1p": "Keep its argument above -1.",
    "div": "Keep the divisor away from zero: add an epsilon, or divide by jnp.where(ok, d, 1).",
    "pow": "Keep the base above zero if the power is fractional or negative.",
    "gather": "An index is out of bounds. Correct it, or pass mode='clip' or a fill_value.",
    "convert_element_type": "The value is too large for the narrower type: scale it down first.",
}


def usual(primitive: str, callee: str, operands: Sequence[Any], meets_inf: bool) -> str:
    """`callee` is what the user's line calls; `operands` are those of one faulty element, if it
    is elementwise. `meets_inf` says that it made NaN, and that an operand held Inf."""
    if any(map(np.isinf, operands)) if operands else meets_inf:
        if primitive in _PRODUCTS:
            return _TIMES_ZERO
        if primitive in _SUMS or sum(map(np.isinf, operands)) > 1:
            return _MEETING
    if primitive == "log" and 0 in operands:
        return _LOG_OF_ZERO
    if primitive == "integer_pow" and 0 in operands:
        return _BY_PRIMITIVE["div"]
    if primitive == "pow" and operands and np.real(operands[0]) > 0:
        return _TOO_LARGE
    return (
        _BY_FUNCTION.get(callee.rpartition(".")[2] or primitive)
        or _BY_PRIMITIVE.get(primitive)
        or "Check its operands against what the operation accepts."
    )
