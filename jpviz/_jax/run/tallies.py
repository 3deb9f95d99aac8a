"""What is kept of a value: a few figures, which add up over the times that it is made."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

LARGE = 1 << 21
"""More elements than this are summarised where they live, not copied to the host."""


class Tally(NamedTuple):
    """`low`, `high` and `total` are of the finite elements; of their magnitudes, if complex."""

    runs: int
    count: int  # type: ignore[assignment]
    low: Any = math.inf
    high: Any = -math.inf
    total: float = 0.0
    nans: int = 0
    infs: int = 0
    scalar: Any = None
    """The value itself, if it is one number and was made once."""

    def plus(self, other: "Tally") -> "Tally":
        return Tally(
            self.runs + other.runs,
            self.count + other.count,
            min(self.low, other.low),
            max(self.high, other.high),
            self.total + other.total,
            self.nans + other.nans,
            self.infs + other.infs,
        )


def _is_a(value: Any, *kinds: Any) -> bool:
    dtype = getattr(value, "dtype", None)
    is_array = isinstance(value, np.ndarray | np.generic | jax.Array) and not is_ref(value)
    return is_array and any(jax.dtypes.issubdtype(dtype, kind) for kind in kinds)


def is_ref(value: Any) -> bool:
    aval = value.aval if isinstance(value, jax.core.Tracer) else getattr(value, "_aval", None)
    return hasattr(aval, "inner_aval")


def is_inexact(value: Any) -> bool:
    return _is_a(value, jnp.inexact)


def is_numeric(value: Any) -> bool:
    """Keys, tokens and Refs are not."""
    return _is_a(value, jnp.number, jnp.bool_)


def on_host(value: Any) -> np.ndarray:
    """In a type that suits NumPy, which warns about bfloat16's NaN and is slow with halves."""
    array = np.asarray(value)
    return array.astype(np.float32) if array.itemsize < 4 and is_inexact(array) else array


def tally_of(value: Any) -> Tally:
    if not is_numeric(value) or not value.size:
        return Tally(1, 0)
    if isinstance(value, jax.Array) and (value.size > LARGE or not value.is_fully_addressable):
        low, high, total, nans, infs = map(float, jax.device_get(_figures_of(value)))
        return Tally(1, value.size, low, high, total, int(nans), int(infs))
    array = on_host(value)
    scalar = np.asarray(value).reshape(())[()] if array.size == 1 else None
    count, nans, infs = array.size, 0, 0
    with np.errstate(all="ignore"):
        if array.dtype.kind in "fc" and not (finite := np.isfinite(array)).all():
            nans = int(np.count_nonzero(np.isnan(array)))
            array = array[finite]
            infs = count - array.size - nans
            if not array.size:
                return Tally(1, count, nans=nans, infs=infs, scalar=scalar)
        if array.dtype.kind == "c":
            array = np.abs(array)
        total = float(array.astype(np.float64).sum())
    return Tally(1, count, array.min().item(), array.max().item(), total, nans, infs, scalar)


def as_real(value: Any) -> Any:
    return (jnp.abs(value) if jnp.iscomplexobj(value) else value).astype(float)


def figures(real: Any, axes: Sequence[int]) -> tuple[Any, ...]:
    """`low`, `high`, `total`, `nans` and `infs`, computed on the device in one pass."""
    finite, nan = jnp.isfinite(real), jnp.isnan(real)
    parts = (
        jnp.where(finite, real, jnp.inf),
        jnp.where(finite, real, -jnp.inf),
        jnp.where(finite, real, 0),
        nan.astype(float),
        (~(finite | nan)).astype(float),
    )

    def both(a: Any, b: Any) -> tuple[Any, ...]:
        return lax.min(a[0], b[0]), lax.max(a[1], b[1]), a[2] + b[2], a[3] + b[3], a[4] + b[4]

    start = tuple(np.array(first, real.dtype) for first in (np.inf, -np.inf, 0, 0, 0))
    return tuple(lax.reduce(parts, start, both, axes)) if axes else parts


@jax.jit
def _figures_of(value: Any) -> tuple[Any, ...]:
    return figures(as_real(value), range(value.ndim))
