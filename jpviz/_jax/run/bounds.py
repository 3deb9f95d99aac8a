"""Indices out of bounds, which JAX clamps, drops or fills without a word.

What comes of one is tainted, and followed through elementwise work, so that a read which the
program masks itself, as in `jnp.where(i < n, x[i], 0)`, can be told from a mistake.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import lax

from jpviz._ir import Path, place_of
from jpviz._ir.primitives import ELEMENTWISE, REDUCTIONS, UPDATES
from jpviz._ir.run import BadIndex
from jpviz._jax import compat
from jpviz._jax.run import host
from jpviz._jax.run.summaries import on_host
from jpviz._jax.run.tracked import bare, masks_of, taints_of

INDEXING = UPDATES | {"gather", "dynamic_slice"}


class Component(NamedTuple):
    """The indices that an operation has for one axis of its array."""

    indices: Any
    axis: int
    extent: int
    window: int

    @property
    def is_bad(self) -> Any:
        """Which are out of bounds. The last start may not fit their type, hence the floats."""
        indices = self.indices.astype(float)
        return (indices < 0) | (indices > self.extent - self.window)


def components(eqn: Any, values: Sequence[Any]) -> list[Component]:
    name, shape = eqn.primitive.name, values[0].shape
    if name in ("dynamic_slice", "dynamic_update_slice"):
        starts = values[len(values) - len(shape) :]
        windows = eqn.params["slice_sizes"] if name == "dynamic_slice" else values[1].shape
        return list(map(Component, starts, range(len(shape)), shape, windows))
    numbers = eqn.params["dimension_numbers"]
    if name == "gather":
        axes, windows = numbers.start_index_map, eqn.params["slice_sizes"]
    else:
        axes = numbers.scatter_dims_to_operand_dims
        single = (*numbers.inserted_window_dims, *numbers.operand_batching_dims)
        sizes = (values[2].shape[axis] for axis in numbers.update_window_dims)
        windows = [1 if axis in single else next(sizes) for axis in range(len(shape))]
    return [Component(values[1][..., at], a, shape[a], windows[a]) for at, a in enumerate(axes)]


class Bounds:
    """Records bad indices, and whether the program used or masked what they gave."""

    def __init__(self) -> None:
        self._found: dict[Path, BadIndex] = {}
        self._used: set[Path] = set()
        self._masked: set[Path] = set()

    def bad_indices(self) -> tuple[BadIndex, ...]:
        return tuple(
            found._replace(used=path in self._used or path not in self._masked)
            if found.used is not None
            else found
            for path, found in self._found.items()
        )

    def add(self, path: Path, found: BadIndex) -> None:
        first = self._found.get(path)
        self._found[path] = first._replace(times=first.times + found.times) if first else found

    def check(
        self, eqn: Any, path: Path, values: Sequence[Any], trips: Sequence[int]
    ) -> Mapping[Path, np.ndarray]:
        """Record any bad index, and return the taint of the result."""
        if not all(getattr(value, "is_fully_addressable", True) for value in values[1:]):
            return {}
        parts = [c._replace(indices=np.asarray(c.indices)) for c in components(eqn, values)]
        worst = next((part for part in parts if part.is_bad.any()), None)
        if worst is None:
            return {}
        is_bad = functools.reduce(np.logical_or, (part.is_bad for part in parts))
        index, times = int(worst.indices[worst.is_bad][0]), int(is_bad.sum())
        self.add(path, BadIndex(place_of(path), index, *worst[1:], times, tuple(trips), True))
        return {} if path in self._used else {path: _touched(eqn, values, is_bad)}

    def use(self, things: Sequence[Any]) -> None:
        """Note that these values are used in a way that cannot be masked afterwards."""
        for thing in things:
            self._used.update(taints_of(thing))

    def inherited(
        self, eqn: Any, operands: Sequence[Any], result: Any
    ) -> Mapping[Path, np.ndarray]:
        """The taints of an operation's result."""
        taints = {}
        for path in {path for thing in operands for path in taints_of(thing)} - self._used:
            masks = masks_of(operands, path)
            mask = _through(eqn, [bare(thing) for thing in operands], masks, result)
            if mask is None:
                self._used.add(path)
                continue
            taints[path] = np.broadcast_to(mask, result.shape)
            if eqn.primitive.name in ("select_n", "mul", "and"):
                is_dropped = functools.reduce(np.logical_or, masks) & ~taints[path]
                self._masked.update([path] if is_dropped.any() else [])
        return taints


def _through(eqn: Any, values: Sequence[Any], masks: Sequence[Any], result: Any) -> Any:
    """Which elements of the result are tainted; None if there is no rule to say."""
    name = eqn.primitive.name
    if name in ("gather", "dynamic_slice") and not any(mask.any() for mask in masks[1:]):
        lookup = (
            eqn.replace(params={**eqn.params, "fill_value": False}) if name == "gather" else eqn
        )
        return np.asarray(compat.bind(lookup, [masks[0], *values[1:]])[0])
    if name == "gather" and not masks[0].any():
        return _touched(eqn, values, masks[1].any(-1))
    if eqn.primitive.multiple_results or name in INDEXING:
        return None
    if name == "select_n":
        return masks[0] | np.choose(np.asarray(values[0], int), masks[1:], mode="clip")
    if name in ("mul", "and"):
        (a, b), (by_a, by_b) = map(on_host, values), masks
        return by_a & (by_b | (b != 0) | (a != a)) | by_b & ((a != 0) | (b != b))
    if name in ELEMENTWISE:
        return functools.reduce(np.logical_or, masks)
    if name in REDUCTIONS and "axes" in eqn.params and result.shape:
        return masks[0].any(tuple(eqn.params["axes"]))
    move = host.mover_of(eqn)
    return None if move is None else move(*masks)


def _touched(eqn: Any, values: Sequence[Any], is_bad: np.ndarray) -> np.ndarray:
    """The elements of the result that a bad index read, or that lie nearest to where it wrote."""
    name, shape = eqn.primitive.name, eqn.outvars[0].aval.shape
    if name in ("dynamic_slice", "dynamic_update_slice"):
        return np.ones(shape, bool)
    numbers = eqn.params["dimension_numbers"]
    if name == "gather":
        return np.broadcast_to(np.expand_dims(is_bad, numbers.offset_dims), shape)
    updates = np.broadcast_to(np.expand_dims(is_bad, numbers.update_window_dims), values[2].shape)
    nothing = np.zeros(shape, np.int8)
    marks = lax.scatter_max(nothing, values[1], updates.astype(np.int8), numbers, mode="clip")
    return np.asarray(marks, bool)
