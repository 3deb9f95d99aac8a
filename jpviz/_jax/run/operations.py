"""Applying one operation through XLA to arrays at hand."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive

from jpviz._ir.primitives import ELEMENTWISE
from jpviz._jax import compat
from jpviz._jax.run import host

_PADDED_SIZES = (1 << 8, host.SMALL)
"""XLA compiles an operation anew for each shape, so small elementwise work is padded to these."""


def applied(eqn: Any, values: Sequence[Any]) -> list[Any]:
    name = eqn.primitive.name
    if name in ELEMENTWISE and _can_be_padded(eqn, values):
        return [_padded(eqn, values)]
    if name == "device_put":  # It can donate its operand, which may be the user's.
        values = [value.copy() if isinstance(value, jax.Array) else value for value in values]
    if getattr(eqn.primitive.impl, "__func__", None) is Primitive.impl:
        # Some libraries' primitives have a lowering and nothing else.
        return jax.jit(functools.partial(compat.bind, eqn))(values)
    results = compat.bind(eqn, values)
    if eqn.effects:
        jax.effects_barrier()
    return jax.block_until_ready(results) if "callback" in eqn.params else results


def _can_be_padded(eqn: Any, values: Sequence[Any]) -> bool:
    return (
        all(isinstance(value, np.ndarray | np.generic) for value in values)
        and host.fits(eqn.outvars[0].aval)
        and eqn.params.get("sharding") is None
        and host.is_available()
    )


def _padded(eqn: Any, values: Sequence[Any]) -> np.ndarray:
    result = eqn.outvars[0].aval
    size = next(size for size in _PADDED_SIZES if size >= result.size)
    flat = [np.ones(size, value.dtype) for value in values]
    for row, value in zip(flat, values):
        row[: result.size].reshape(result.shape)[...] = value
    (whole,) = compat.bind(eqn, flat)
    return np.asarray(whole)[: result.size].reshape(result.shape).copy()
