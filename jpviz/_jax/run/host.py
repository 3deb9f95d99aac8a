"""NumPy versions of the common primitives, for small arrays on the CPU.

XLA takes some 20 ms to compile an operation for one shape, and 50 µs to dispatch it; NumPy takes
about 1 µs. Only operations whose edge cases IEEE 754 fixes are here. One that XLA approximates in
its own way, such as `tanh`, which saturates early, is left to XLA.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jpviz._jax.run import keys

Kernel = Callable[..., Any]
SMALL = 1 << 16
"""The most elements in an array that is kept in NumPy."""
_MOST_PRODUCTS = 1 << 22

_ARITHMETIC: dict[str, tuple[str, Kernel]] = {
    # The dtype kinds that it takes, and the function. On scalars, operators beat ufuncs tenfold.
    "add": ("iufc", operator.add),
    "add_any": ("iufc", operator.add),
    "sub": ("iufc", operator.sub),
    "mul": ("iufc", operator.mul),
    "div": ("f", operator.truediv),
    "rem": ("iuf", np.fmod),
    "neg": ("ifc", operator.neg),
    "abs": ("if", operator.abs),
    "sign": ("if", np.sign),
    "max": ("biuf", np.maximum),
    "min": ("biuf", np.minimum),
    "clamp": ("iuf", lambda low, x, high: np.minimum(np.maximum(low, x), high)),
    "floor": ("f", np.floor),
    "ceil": ("f", np.ceil),
    "square": ("iuf", lambda x: x * x),
    "one_minus_square": ("f", lambda x: (x.dtype.type(1) + x) * (x.dtype.type(1) - x)),
    "sqrt": ("f", np.sqrt),
    "rsqrt": ("f", lambda x: np.reciprocal(np.sqrt(x))),
    "pow": ("f", np.power),
    "exp": ("f", np.exp),
    "expm1": ("f", np.expm1),
    "log": ("f", np.log),
    "log1p": ("f", np.log1p),
    "logistic": ("f", lambda x: np.reciprocal(x.dtype.type(1) + np.exp(-x))),
    "sin": ("f", np.sin),
    "cos": ("f", np.cos),
    "and": ("biu", operator.and_),
    "or": ("biu", operator.or_),
    "xor": ("biu", operator.xor),
    "not": ("biu", operator.invert),
    "shift_right_logical": ("u", np.right_shift),
    "shift_left": ("u", np.left_shift),
    "conj": ("c", np.conj),
}
_TESTS: dict[str, Kernel] = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "is_finite": np.isfinite,
    "unvmap_any": np.any,
    "unvmap_all": np.all,
}
_FOLDS: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
}
_IDENTITIES = frozenset(
    {"copy", "name", "stop_gradient", "nonbatchable", "nondifferentiable_backward"}
)


def is_available() -> bool:
    return jax.default_backend() == "cpu" and jax.process_count() == 1


def fits(aval: Any) -> bool:
    """Whether values of this type are kept in NumPy."""
    return (
        isinstance(aval, jax.core.ShapedArray)
        and (isinstance(aval.dtype, np.dtype) or keys.is_key(aval))
        and aval.dtype != jax.dtypes.float0
        and aval.size <= SMALL
        and aval.sharding.mesh.empty
    )


def kernel_of(eqn: Any) -> Kernel | None:
    """The NumPy kernel, or None if XLA must do it. Several results come as a list."""
    avals = [atom.aval for atom in (*eqn.invars, *eqn.outvars)]
    if not eqn.outvars or not all(fits(aval) and aval.size for aval in avals):
        return None
    if mover := mover_of(eqn):
        return mover
    is_native = all(getattr(a.dtype, "isbuiltin", 0) == 1 and a.dtype != np.float16 for a in avals)
    return _calculator(eqn, avals) if is_native else None


def may_miss_flags(eqn: Any) -> bool:
    """Whether its kernel can make a NaN or Inf without a floating-point flag that NumPy sees."""
    if eqn.primitive.name == "dot_general":  # A larger one may run on other threads.
        return any(atom.aval.size > 256 for atom in (*eqn.invars, *eqn.outvars))
    return eqn.primitive.name == "bitcast_convert_type"


def flushed(result: Any) -> Any:
    """The result with its subnormal numbers made zero, as XLA makes them on the CPU."""
    copy = np.array(result)
    copy[np.abs(copy) < np.finfo(copy.dtype).tiny] = 0
    return copy[()]


def mover_of(eqn: Any) -> Kernel | None:
    """The kernel of an operation that only copies elements, whatever their type."""
    params, shape = eqn.params, getattr(eqn.outvars[0].aval, "shape", ())
    match eqn.primitive.name:
        case name if name in _IDENTITIES and len(eqn.invars) == 1:
            return (lambda x: [x]) if eqn.primitive.multiple_results else (lambda x: x)
        case "select_n" | "select_if_vmap":
            return _select(eqn.invars[0].aval, eqn.primitive.name == "select_if_vmap")
        case "broadcast_in_dim":
            return _broadcast(eqn.invars[0].aval.shape, params["broadcast_dimensions"], shape)
        case "reshape" | "squeeze" if params.get("dimensions") is None or "new_sizes" not in params:
            return lambda x: x.reshape(shape)[()]
        case "transpose":
            return lambda x: x.transpose(params["permutation"])
        case "rev":
            return lambda x: np.flip(x, params["dimensions"])
        case "slice":
            steps = params["strides"] or [1] * len(shape)
            window = map(slice, params["start_indices"], params["limit_indices"], steps)
            return operator.itemgetter(tuple(window))
        case "concatenate":
            return lambda *parts: np.concatenate(parts, params["dimension"])
        case "stack":
            return lambda *parts: np.stack(parts, params["axis"])
        case "unstack":
            return lambda x: list(np.moveaxis(x, params["axis"], 0))
        case "split":
            return lambda x: np.split(x, np.cumsum(params["sizes"][:-1], dtype=int), params["axis"])
        case "pad" if min(map(min, params["padding_config"]), default=-1) >= 0:
            return _pad(params["padding_config"], shape)
        case "dynamic_slice":
            return lambda x, *starts: x[_window(x.shape, starts, shape)]
        case "dynamic_update_slice":
            return _updated
    return None


def _calculator(eqn: Any, avals: list[Any]) -> Kernel | None:
    name, params = eqn.primitive.name, eqn.params
    first, result = avals[0].dtype, avals[-1]
    if name in _TESTS and first.kind != "c":
        return _TESTS[name]
    if name in ("argmax", "argmin"):
        search = getattr(np, name)
        return lambda x: search(x, params["axes"][0]).astype(result.dtype)
    if name == "bitcast_convert_type" and avals[0].shape == result.shape:
        return lambda x: x.view(result.dtype)
    if name == "convert_element_type":
        is_saturating = first.kind == "f" and result.dtype.kind in "iu"
        return None if is_saturating or first.kind == "c" else lambda x: x.astype(result.dtype)
    if any(aval.dtype != result.dtype for aval in avals):
        return None
    if name in _ARITHMETIC:
        kinds, function = _ARITHMETIC[name]
        return function if first.kind in kinds else None
    if (fold := _FOLDS.get(name.removeprefix("reduce_"))) and first.kind != "c":
        return _reduction(fold, avals[0], tuple(params["axes"]))
    if (fold := _FOLDS.get(name.removeprefix("cum"))) and first.kind != "c":
        return _accumulation(fold, params["axis"], params["reverse"])
    if name == "integer_pow" and first.kind == "f" and params["y"]:
        return functools.partial(_power, params["y"])
    if name == "iota":
        count = np.indices(result.shape, result.dtype, sparse=True)[params["dimension"]]
        return lambda: np.broadcast_to(count, result.shape).copy()
    if name == "dot_general" and first.kind == "f":
        return _product(avals[0].shape, avals[1].shape, params["dimension_numbers"], result.shape)
    return None


def _select(which: Any, true_first: bool) -> Kernel | None:
    if true_first:
        return np.where
    if not which.shape:
        return lambda index, *cases: cases[min(max(int(index), 0), len(cases) - 1)]
    if which.dtype == np.bool_:
        return lambda test, *cases: np.where(test, cases[-1], cases[0])
    return None


def _broadcast(old: Any, kept: Any, shape: Any) -> Kernel | None:
    if list(kept) != sorted(kept):
        return None
    extents = dict(zip(kept, old))
    aligned = tuple(extents.get(axis, 1) for axis in range(len(shape)))
    if aligned == shape:
        return lambda x: x.reshape(shape)
    if old and aligned[:-1] == shape[:-1]:  # Filling a short last axis is slow, as reducing it is.
        return lambda x: np.repeat(x.reshape(aligned), shape[-1], -1)

    def broadcast(x: Any) -> np.ndarray:
        filled = np.empty(shape, x.dtype)
        filled[...] = x.reshape(aligned)
        return filled

    return broadcast


def _pad(config: Any, shape: Any) -> Kernel:
    inside = tuple(slice(low, n - high, gap + 1) for (low, high, gap), n in zip(config, shape))

    def pad(x: Any, fill: Any) -> np.ndarray:
        padded = np.full(shape, fill, x.dtype)
        padded[inside] = x
        return padded

    return pad


def _window(extents: Any, starts: Any, sizes: Any) -> tuple[slice, ...]:
    clamped = (min(max(int(at), 0), n - size) for at, n, size in zip(starts, extents, sizes))
    return tuple(slice(start, start + size) for start, size in zip(clamped, sizes))


def _updated(x: Any, update: Any, *starts: Any) -> np.ndarray:
    updated = np.array(x)
    updated[_window(x.shape, starts, update.shape)] = update
    return updated


def _reduction(fold: np.ufunc, aval: Any, axes: tuple[int, ...]) -> Kernel:
    if axes == (aval.ndim - 1,) and 1 < aval.shape[-1] <= 4 and aval.ndim > 1:
        # NumPy reduces a short last axis one row at a time, which is ten times slower.
        return lambda x: functools.reduce(fold, [x[..., at] for at in range(x.shape[-1])])
    return functools.partial(fold.reduce, axis=axes, dtype=aval.dtype)


def _accumulation(fold: np.ufunc, axis: int, reverse: bool) -> Kernel:
    order = (*[slice(None)] * axis, slice(None, None, -1 if reverse else 1))
    return lambda x: fold.accumulate(x[order], axis, x.dtype)[order]


def _power(exponent: int, x: Any) -> Any:
    """A whole power, by squaring, as JAX does it."""
    if exponent < 0:
        return np.reciprocal(_power(-exponent, x))
    if exponent == 1:
        return x
    even = _power(exponent // 2, x * x)
    return even * x if exponent % 2 else even


def _product(left: Any, right: Any, dimensions: Any, shape: Any) -> Kernel | None:
    (left_sum, right_sum), (left_batch, right_batch) = dimensions
    left_free = [axis for axis in range(len(left)) if axis not in (*left_sum, *left_batch)]
    right_free = [axis for axis in range(len(right)) if axis not in (*right_sum, *right_batch)]
    batch, depth = (math.prod(left[axis] for axis in axes) for axes in (left_batch, left_sum))
    if depth * math.prod(shape) > _MOST_PRODUCTS:
        return None
    if not (left and right):
        return operator.mul
    is_plain = tuple(left_sum) == (len(left) - 1,) and tuple(right_sum) == (0,)
    if is_plain and not left_batch and len(right) <= 2:
        return operator.matmul

    def product(a: Any, b: Any) -> Any:
        rows = a.transpose((*left_batch, *left_free, *left_sum)).reshape(batch, -1, depth)
        columns = b.transpose((*right_batch, *right_sum, *right_free)).reshape(batch, depth, -1)
        return np.matmul(rows, columns).reshape(shape)[()]

    return product
