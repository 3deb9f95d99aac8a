"""Summarising arrays, on the host or where they live."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jpviz._ir.run import SKETCH, Summary
from jpviz._jax.compat import is_ref

LARGE = 1 << 21
"""More elements than this are summarised where they live, not copied to the host."""
_ROW = 1 << 10
"""A sketch folds an array into rows of this length."""


@functools.cache
def _is_of_kind(dtype: Any, *kinds: Any) -> bool:
    return any(jax.dtypes.issubdtype(dtype, kind) for kind in kinds)


def _is_a(value: Any, *kinds: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return _is_of_kind(value.dtype, *kinds)
    return isinstance(value, jax.Array) and not is_ref(value) and _is_of_kind(value.dtype, *kinds)


def is_inexact(value: Any) -> bool:
    return _is_a(value, jnp.inexact)


def is_numeric(value: Any) -> bool:
    """Whether it is an array of numbers or booleans, and not a key, token or Ref."""
    return _is_a(value, jnp.number, jnp.bool_)


def on_host(value: Any) -> np.ndarray:
    """The array in NumPy, with halves widened: they are slow, and bfloat16's NaN warns."""
    array = np.asarray(value)
    return array.astype(np.float32) if array.itemsize < 4 and is_inexact(array) else array


def summary_of(value: Any) -> Summary:
    if not is_numeric(value) or not value.size:
        return Summary()
    if isinstance(value, jax.Array) and (value.size > LARGE or not value.is_fully_addressable):
        *found, sketch = jax.device_get(_figures_on_device(value))
        low, high, total, nans, infs = map(float, found)
        return Summary(value.size, low, high, total, int(nans), int(infs), _listed(sketch))
    array = on_host(value)
    return _summary_on_host(array, _sketch_on_host(array))


def summary_of_each(arrays: Sequence[Any], with_sketch: bool) -> Summary:
    """The summary of the NumPy arrays that one value was in several runs of its body."""
    first = on_host(arrays[0])
    if not is_numeric(first) or not first.size:
        return Summary()
    sketch = _sketch_on_host(first) if with_sketch else ()
    if arrays[0] is not arrays[-1] or any(array is not arrays[0] for array in arrays):
        return _summary_on_host(on_host(joined(arrays)), sketch)
    once, times = _summary_on_host(first, sketch), len(arrays)
    counts = ("elements", "total", "nans", "infs")
    return once._replace(**{name: getattr(once, name) * times for name in counts})


def joined(arrays: Sequence[Any]) -> np.ndarray:
    """Concatenate flat. For small arrays, joining their bytes is four times as fast as NumPy."""
    try:
        return np.frombuffer(b"".join(arrays), arrays[0].dtype)
    except TypeError:  # One is not contiguous, or has a type that NumPy does not know.
        return np.array(arrays).ravel()


@np.errstate(all="ignore")
def _summary_on_host(array: np.ndarray, sketch: tuple[float, ...]) -> Summary:
    count, nans, infs = array.size, 0, 0
    if array.dtype.kind == "c":
        array = np.where(np.isnan(array), np.nan, np.abs(array))
    elif array.dtype.kind == "b":
        array = array.view(np.uint8)
    total = float(array.sum(dtype=None if array.dtype.kind == "f" else np.float64))
    if not math.isfinite(total):
        nans = int(np.count_nonzero(np.isnan(array)))
        array = array[np.isfinite(array)]
        infs = count - array.size - nans
        if not array.size:
            return Summary(count, nans=nans, infs=infs, sketch=sketch)
        total = float(array.sum(dtype=np.float64))
    total = 0.0 if math.isnan(total) else total
    return Summary(count, array.min().item(), array.max().item(), total, nans, infs, sketch)


@np.errstate(all="ignore")
def _sketch_on_host(array: np.ndarray) -> tuple[float, ...]:
    flat = array.ravel()
    if flat.dtype.kind == "c":
        flat = flat.view(flat.real.dtype)
    if flat.size <= SKETCH:
        return _listed(flat)
    flat = flat if flat.dtype.kind == "f" else flat.astype(np.float64)
    sketch = _projected(np, flat)
    if not np.isfinite(sketch).all():
        sketch = _projected(np, np.where(np.isfinite(flat), flat, 0).astype(np.float64))
    return _listed(sketch)


def _listed(numbers: np.ndarray) -> tuple[float, ...]:
    return tuple(0.0 if math.isnan(number) else number for number in map(float, numbers.tolist()))


@functools.lru_cache(maxsize=32)
def _signs(rows: int, columns: int) -> np.ndarray:
    """Random signs, the same in every process, so that saved and new runs can be compared."""
    bits = np.random.RandomState(columns).randint(2, size=(rows, columns))
    return (1 - 2 * bits).astype(np.float32)


def _projected(xp: Any, flat: Any) -> Any:
    rows, rest = divmod(flat.size, _ROW)
    signs = _signs(_ROW, SKETCH)
    exact = {} if xp is np else {"precision": "highest"}
    sketch = xp.matmul(flat[rows * _ROW :], signs[:rest], **exact)
    if rows:
        folded = xp.matmul(_signs(rows, 1)[:, 0], flat[: rows * _ROW].reshape(rows, _ROW), **exact)
        sketch += xp.matmul(folded, signs[::-1], **exact)
    return sketch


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
def _figures_on_device(value: Any) -> tuple[Any, ...]:
    real = as_real(value)
    can_fold = jax.typeof(value).sharding.mesh.empty and value.size > SKETCH
    sketch = _projected(jnp, jnp.nan_to_num(real.ravel(), posinf=0, neginf=0)) if can_fold else []
    return *figures(real, range(value.ndim)), jnp.asarray(sketch)
