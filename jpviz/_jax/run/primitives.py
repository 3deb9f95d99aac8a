"""Applying one operation to arrays at hand.

JAX compiles an operation anew for each shape, and that is most of the time of a run. On the CPU,
small arrays need few kernels: NumPy rearranges them, and elementwise work is padded to a few sizes.
Arithmetic stays with XLA, whose rounding and treatment of subnormal numbers differ from NumPy's.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive

from jpviz._jax import compat
from jpviz._jax.run import origins
from jpviz._jax.run.tallies import is_numeric

_PADDED_SIZES = (1 << 8, 1 << 16)


def applied(eqn: Any, values: list[Any]) -> list[Any]:
    name = eqn.primitive.name
    if name in ("broadcast_in_dim", "reshape", "squeeze", "transpose") and _is_small(eqn, values):
        return [jax.device_put(np.array(_rearranged(eqn, np.asarray(values[0]))))]
    if origins.is_elementwise(eqn) and eqn.outvars[0].aval.shape and _is_small(eqn, values):
        return [jax.device_put(_padded(eqn, values))]
    if name == "device_put":  # It can donate its operand, which may be the user's.
        values = [value.copy() if isinstance(value, jax.Array) else value for value in values]
    if getattr(eqn.primitive.impl, "__func__", None) is Primitive.impl:
        # Some libraries' primitives have a lowering and nothing else.
        return jax.jit(functools.partial(compat.bind, eqn))(values)
    results = compat.bind(eqn, values)
    if eqn.effects:
        jax.effects_barrier()
    return results


def _is_small(eqn: Any, values: Sequence[Any]) -> bool:
    """And on the CPU, with no say about its device."""
    result = eqn.outvars[0].aval
    return (
        result.size <= _PADDED_SIZES[-1]
        and isinstance(result.dtype, np.dtype)
        and result.sharding.mesh.empty
        and eqn.params.get("sharding") is None
        and jax.default_backend() == "cpu"
        and all(is_numeric(value) and not getattr(value, "committed", False) for value in values)
    )


def _rearranged(eqn: Any, array: np.ndarray) -> np.ndarray:
    name, params, shape = eqn.primitive.name, eqn.params, eqn.outvars[0].aval.shape
    if name == "transpose":
        return array.transpose(params["permutation"])
    if name == "broadcast_in_dim":
        kept = params["broadcast_dimensions"]
        new = tuple(axis for axis in range(len(shape)) if axis not in kept)
        return np.broadcast_to(np.expand_dims(array.transpose(np.argsort(kept)), new), shape)
    if name == "reshape" and params["dimensions"] is not None:
        array = array.transpose(params["dimensions"])
    return array.reshape(shape)


def _padded(eqn: Any, values: Sequence[Any]) -> np.ndarray:
    result = eqn.outvars[0].aval
    size = next(size for size in _PADDED_SIZES if size >= result.size)
    flat = [np.ones(size, value.dtype) for value in values]
    for row, value in zip(flat, values):
        row[: result.size].reshape(result.shape)[...] = value
    (whole,) = compat.bind(eqn, flat)
    return np.asarray(whole)[: result.size].reshape(result.shape).copy()
