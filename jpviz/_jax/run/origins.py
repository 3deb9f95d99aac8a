"""Where each NaN and Inf came from, element by element.

A value that holds any has an int32 array of the same shape beside it: its *origins*. An element
there is the serial number of the birth that it descends from, so the least is the earliest. The
rules take `xp`: NumPy for a value at hand, `jax.numpy` for one that is being compiled.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from jpviz._ir.primitives import COMBINING_SCATTERS, CUMULATIVE, ELEMENTWISE, family
from jpviz._jax import compat
from jpviz._jax.run.summaries import is_inexact, on_host

CLEAN = 2**31 - 1
MEANT = CLEAN - 1
"""The origin of an Inf that the program wrote on purpose, such as a mask."""
_INF = 1 << 30
"""Set for an Inf, so that a NaN which meets one keeps its own origin."""
SERIALS = _INF - 2
"""Every serial number is less."""

_ELEMENTWISE = ELEMENTWISE - {"select_n"}
_MOVES = family(
    "all_gather all_to_all broadcast_in_dim concatenate dynamic_slice dynamic_update_slice gather "
    "pad ppermute reshape rev scatter select_n slice split squeeze stack tile transpose unstack"
)
_UNCHANGED = family("copy name neg sharding_constraint stop_gradient")
_REDUCTIONS = family("reduce_sum reduce_prod reduce_max reduce_min")


def is_elementwise(eqn: Any) -> bool:
    return eqn.primitive.name in _ELEMENTWISE


def only_copies(eqn: Any) -> bool:
    """Whether each element of a result is one of an operand's, or its negative."""
    name = eqn.primitive.name
    return name in _UNCHANGED or (name in _MOVES and name not in ("gather", "ppermute"))


def serial(origin: Any) -> Any:
    """An origin's serial number; `SERIALS` or more if the element is finite or meant."""
    return origin & (_INF - 1)


def least_serial(origin: Any) -> int | None:
    """The earliest birth that any element descends from; None if there is none."""
    least = int(np.min(serial(origin), initial=SERIALS))
    return least if least < SERIALS else None


def of_constant(value: Any) -> np.ndarray:
    """A constant's origins. Its NaN has none until an operation uses it."""
    return np.where(np.isinf(on_host(value)), MEANT, CLEAN).astype(np.int32)


def of_input(value: Any, number: int) -> np.ndarray:
    array = on_host(value)
    if array.size > 1 and (array == 0).any() and ((array == 0) | (array == -np.inf)).all():
        return of_constant(array)  # An additive mask.
    return settle(np, array, CLEAN, number)


def settle(xp: Any, result: Any, inherited: Any, number: Any) -> Any:
    """A result's origins. The elements that are born here get the serial `number`."""
    if_nan = xp.where(inherited >= MEANT, number, serial(inherited))
    if_inf = xp.where(inherited == CLEAN, number, inherited) | _INF
    origin = xp.where(xp.isfinite(result), CLEAN, xp.where(xp.isnan(result), if_nan, if_inf))
    return origin.astype(np.int32)


def earliest(xp: Any, origins: Sequence[Any]) -> Any:
    least = (xp.min(origin) for origin in origins if origin is not None and origin.size)
    return functools.reduce(xp.minimum, least, np.int32(CLEAN))


def inherited(
    xp: Any,
    eqn: Any,
    operands: Sequence[Any],
    origins: Sequence[Any],
    kernel: Callable[..., Any] | None = None,
) -> list[Any]:
    """For each result, the earliest origin among the elements that each of its own is made from.

    `kernel` is the operation in NumPy, if there is one.
    """
    name, params = eqn.primitive.name, eqn.params
    known = [origin for origin in origins if origin is not None]
    if not known:
        return [np.int32(CLEAN)] * len(eqn.outvars)
    if name in _ELEMENTWISE or name in _UNCHANGED:
        return [functools.reduce(xp.minimum, known)]
    if name in _REDUCTIONS:
        return [xp.min(known[0], tuple(params["axes"]), initial=CLEAN)]
    if name == "dot_general" and all(map(is_inexact, operands)):
        both = _in_place_of(xp, operands, origins)
        return [_through_product(xp, params["dimension_numbers"], both)]
    if name in CUMULATIVE:
        return [lax.cummin(known[0], params["axis"], params["reverse"])]
    if kernel is not None and name in (*_MOVES, "select_if_vmap"):
        moved = kernel(*_in_place_of(xp, operands, origins))
        return list(moved) if eqn.primitive.multiple_results else [moved]
    if name in _MOVES or name in COMBINING_SCATTERS or name == "sort":
        return _moved(eqn, operands, _in_place_of(xp, operands, origins))
    if name.startswith(("psum", "pmax", "pmin")) and len(origins) == len(eqn.outvars):
        axes = tuple(params["axes"])
        named, local = ([a for a in axes if isinstance(a, int) is kind] for kind in (False, True))
        least = [xp.min(o, tuple(local)) for o in _in_place_of(xp, operands, origins)]
        return lax.pmin(least, tuple(named)) if named else least
    anywhere = earliest(xp, known)
    if "axis_name" in params and xp is jnp:
        anywhere = lax.pmin(anywhere, params["axis_name"])
    return [_guess(xp, getattr(v.aval, "shape", None), known, anywhere) for v in eqn.outvars]


def _in_place_of(xp: Any, operands: Sequence[Any], origins: Sequence[Any]) -> list[Any]:
    """The operands, with origins for the data; indices and predicates stay as they are."""
    return [
        filled(xp, operand, origin) if is_inexact(operand) else operand
        for operand, origin in zip(operands, origins)
    ]


def filled(xp: Any, value: Any, origin: Any) -> Any:
    if origin is not None or not is_inexact(value):
        return origin
    return np.full(value.shape, CLEAN, np.int32) if xp is np else laid_out_as(value, CLEAN)


def laid_out_as(value: Any, origin: Any) -> Any:
    """Origins with the value's shape and explicit sharding, which `full_like` can lose."""
    return jnp.isnan(value).astype(np.int32) * np.int32(0) + origin


def _moved(eqn: Any, operands: Sequence[Any], origins: list[Any]) -> list[Any]:
    """Do to the origins what the operation does to the data."""
    name, params = eqn.primitive.name, eqn.params
    if name == "sort":
        both = lax.sort([*operands, *origins], params["dimension"], True, params["num_keys"])
        return list(both[len(operands) :])
    if name in COMBINING_SCATTERS:
        into, at, updates = origins
        return [
            lax.scatter_min(into, at, updates, params["dimension_numbers"], mode=params["mode"])
        ]
    if name == "gather":
        eqn = eqn.replace(params={**params, "fill_value": CLEAN})
    return compat.bind(eqn, origins)


def _through_product(xp: Any, dimensions: Any, origins: Sequence[Any]) -> Any:
    """A product's origins: each element's is the earliest in its row and its column."""
    lines = []
    for origin, summed, batch in zip(origins, *dimensions):
        free = [axis for axis in range(origin.ndim) if axis not in (*summed, *batch)]
        last = tuple(range(origin.ndim - len(summed), origin.ndim))
        lines.append(xp.min(xp.transpose(origin, (*batch, *free, *summed)), last, initial=CLEAN))
    rows, columns = lines
    batches = len(dimensions[1][0])
    return xp.minimum(
        xp.expand_dims(rows, tuple(range(rows.ndim, rows.ndim + columns.ndim - batches))),
        xp.expand_dims(columns, tuple(range(batches, rows.ndim))),
    )


def _guess(xp: Any, shape: Any, origins: Sequence[Any], anywhere: Any) -> Any:
    """Origins where there is no rule: from the same position in an operand, else from any."""
    alike = [origin for origin in origins if origin.shape == shape]
    if not alike:
        return anywhere
    here = functools.reduce(xp.minimum, alike)
    return xp.where(here == CLEAN, anywhere, here)
