"""Applying one operation through XLA to arrays at hand."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive

from jpviz._ir.primitives import ELEMENTWISE, PLACEMENTS
from jpviz._jax import compat
from jpviz._jax.run import host

_PADDED_SIZES = (1 << 8, host.SMALL)
"""XLA compiles an operation anew for each shape, so small elementwise work is padded to these."""


class Operations:
    def __init__(self) -> None:
        self._jitted: dict[Any, Any] = {}
        self._functions: dict[int, Callable[[Sequence[Any]], list[Any]]] = {}

    def applied(self, eqn: Any, values: Sequence[Any]) -> list[Any]:
        name = eqn.primitive.name
        if name in ELEMENTWISE and _can_be_padded(eqn, values):
            return [_padded(eqn, values)]
        if name == "device_put":  # It can donate its operand, which may be the user's.
            values = [value.copy() if isinstance(value, jax.Array) else value for value in values]
        if id(eqn) not in self._functions:
            bind = functools.partial(compat.bind, eqn)
            self._functions[id(eqn)] = self._jit(eqn, bind) if _needs_jit(eqn) else bind
        results = self._functions[id(eqn)](values)
        if eqn.effects:
            jax.effects_barrier()
        return jax.block_until_ready(results) if "callback" in eqn.params else results

    def _jit(self, eqn: Any, bind: Any) -> Any:
        """One for all the equations that are alike."""
        key: Any = eqn.primitive, *eqn.params.items()
        try:
            hash(key)
        except TypeError:
            key = id(eqn)
        return self._jitted.setdefault(key, jax.jit(bind))


def _needs_jit(eqn: Any) -> bool:
    """Keys are dispatched ten times faster so, and a library's primitive may work no other way."""
    dtypes = (getattr(atom.aval, "dtype", float) for atom in eqn.invars)
    if any(jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key) for dtype in dtypes):
        return not eqn.effects and eqn.primitive.name not in PLACEMENTS
    impl = eqn.primitive.impl
    impl = getattr(impl, "__func__", None) or getattr(impl, "func", impl)
    return impl is Primitive.impl or not getattr(impl, "__module__", "").startswith("jax.")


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
