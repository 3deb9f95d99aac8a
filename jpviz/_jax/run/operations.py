"""Applying one operation through XLA to arrays at hand."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive

from jpviz._ir.primitives import ELEMENTWISE, PLACEMENTS
from jpviz._jax import compat
from jpviz._jax.run import host, keys

_PADDED_SIZES = (1 << 3, 1 << 8, host.SMALL)
"""XLA compiles an operation anew for each shape, so small elementwise work is padded to these."""
_Function = Callable[[Sequence[Any]], list[Any]]


class Operations:
    """Applies equations through XLA, and reuses the compiled code of equal ones."""

    def __init__(self) -> None:
        self._functions: dict[int, _Function] = {}
        self._jitted: dict[Any, Any] = {}

    def applied(self, eqn: Any, values: Sequence[Any]) -> list[Any]:
        """A key among the results may come as its `key_data`."""
        if id(eqn) not in self._functions:
            self._functions[id(eqn)] = self._function(eqn)
        return self._functions[id(eqn)](values)

    def _function(self, eqn: Any) -> _Function:
        name, avals = eqn.primitive.name, [atom.aval for atom in (*eqn.invars, *eqn.outvars)]
        has_keys = any(map(keys.is_key, avals))
        is_small = host.is_available() and all(map(host.fits, avals))
        if name in ELEMENTWISE and is_small and not has_keys and not eqn.params.get("sharding"):
            return functools.partial(_padded, eqn)
        bind = functools.partial(compat.bind, eqn)
        apply = self._jit(eqn, compat.bind) if _is_foreign(eqn) else bind
        if eqn.effects or "callback" in eqn.params or name in PLACEMENTS:
            return functools.partial(_awaited, eqn, apply)
        if has_keys and is_small:  # Key arrays take ten times as long to dispatch as their data.
            jitted = self._jit(eqn, _on_key_data)
            return lambda values: jitted(
                [keys.key_data(v) if keys.is_packed(v) else v for v in values]
            )
        return lambda values: apply(unpacked_operands(eqn, values))

    def _jit(self, eqn: Any, function: Callable[..., Any]) -> Any:
        """A jitted function, shared by all the equations that are alike."""
        key: Any = function, eqn.primitive, *eqn.params.items(), *(atom.aval for atom in eqn.invars)
        try:
            hash(key)
        except TypeError:
            key = function, id(eqn)
        return self._jitted.setdefault(key, jax.jit(functools.partial(function, eqn)))


def unpacked_operands(eqn: Any, values: Sequence[Any]) -> list[Any]:
    dtypes = (getattr(atom.aval, "dtype", None) for atom in eqn.invars)
    return list(map(keys.unpacked, values, dtypes))


def _is_foreign(eqn: Any) -> bool:
    """Whether the primitive is a library's, which may have a lowering but no quick eager rule."""
    impl = eqn.primitive.impl
    impl = getattr(impl, "__func__", None) or getattr(impl, "func", impl)
    return impl is Primitive.impl or not getattr(impl, "__module__", "").startswith("jax.")


def _awaited(eqn: Any, apply: _Function, values: Sequence[Any]) -> list[Any]:
    """Apply it and wait, so that its effects come in order and any error comes now."""
    values = unpacked_operands(eqn, values)
    if eqn.primitive.name == "device_put":  # It can donate its operand, which may be the user's.
        values = [value.copy() if isinstance(value, jax.Array) else value for value in values]
    results = apply(values)
    jax.effects_barrier()
    return jax.block_until_ready(results) if "callback" in eqn.params else results


def _on_key_data(eqn: Any, values: Sequence[Any]) -> list[Any]:
    operands = [
        keys.wrapped(value, atom.aval.dtype) if keys.is_key(atom.aval) else value
        for value, atom in zip(values, eqn.invars)
    ]
    results = zip(compat.bind(eqn, operands), eqn.outvars)
    return [jax.random.key_data(r) if keys.is_key(v.aval) else r for r, v in results]


def _padded(eqn: Any, values: Sequence[Any]) -> list[np.ndarray]:
    result = eqn.outvars[0].aval
    size = next(size for size in _PADDED_SIZES if size >= result.size)
    flat = [np.ones(size, value.dtype) for value in values]
    for row, value in zip(flat, values):
        row[: result.size].reshape(result.shape)[...] = value
    (whole,) = compat.bind(eqn, flat)
    return [np.asarray(whole)[: result.size].reshape(result.shape).copy()]
