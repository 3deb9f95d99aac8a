"""What is known of an array, as plain data that does not refer to the array."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal

import jax
import numpy as np
from jax.sharding import AxisType, Sharding

from jpviz._jax import compat
from jpviz.arrays import _internals
from jpviz.arrays._layout import Layout, layout_of


@dataclass(frozen=True)
class Facts:
    kind: Literal["jax", "numpy", "struct", "tracer"]
    shape: tuple[int, ...]
    dtype: Any
    sharding: Sharding | None = None
    weak: bool = False
    deleted: bool = False
    manual_axes: tuple[str, ...] = ()
    varying_axes: tuple[str, ...] = ()
    undecided: bool = False  # The compiler may yet shard it further.
    # Inside vmap, `sharding` is that of the whole batch, which has these extra axes.
    batch_shape: tuple[int, ...] = ()
    batch_axes: tuple[int, ...] = ()

    @property
    def symbolic(self) -> bool:
        return not all(isinstance(length, Integral) for length in self.shape + self.batch_shape)

    @property
    def layout(self) -> Layout | None:
        if self.sharding is None or self.symbolic:
            return None
        return layout_of(self.sharding, self.batch_shape or self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def device_bytes(self) -> int:
        layout = self.layout
        return math.prod(layout.shard_shape) * self.dtype.itemsize if layout else self.nbytes

    @property
    def unreduced(self) -> bool:
        """Whether devices with the same tile hold partial results, not copies."""
        return bool(getattr(getattr(self.sharding, "spec", None), "unreduced", ()))

    def axis_name(self, axis: int) -> str:
        """An axis of the layout, numbered as the user's code sees it."""
        if axis in self.batch_axes:
            return "vmap axis"
        return f"axis {axis - sum(hidden < axis for hidden in self.batch_axes)}"


def is_array(value: object) -> bool:
    return isinstance(value, jax.Array | np.ndarray | np.generic | jax.ShapeDtypeStruct)


def array_leaves(tree: object) -> dict[Any, Any]:
    """The arrays of a pytree by their key paths; a lone array has the path `()`."""
    return {path: leaf for path, leaf in jax.tree.leaves_with_path(tree) if is_array(leaf)}


def facts_of(array: Any) -> Facts:
    shape, dtype = tuple(array.shape), array.dtype
    if isinstance(array, jax.core.Tracer):
        return _of_tracer(jax.typeof(array))
    if isinstance(array, np.ndarray | np.generic):
        return Facts("numpy", shape, dtype)
    weak = getattr(array, "weak_type", False)
    if isinstance(array, jax.ShapeDtypeStruct):
        return Facts("struct", shape, dtype, array.sharding, weak)
    return Facts("jax", shape, dtype, array.sharding, weak, array.is_deleted())


def _of_tracer(aval: Any) -> Facts:
    mesh = aval.sharding.mesh
    return Facts(
        "tracer",
        aval.shape,
        aval.dtype,
        aval.sharding if AxisType.Explicit in mesh.axis_types else None,
        aval.weak_type,
        manual_axes=tuple(map(str, mesh.manual_axes)),
        varying_axes=tuple(sorted(map(str, compat.varying_axes(aval)))),
        undecided=mesh.empty or AxisType.Auto in mesh.axis_types,
    )


def when_known(arrays: Iterable[Any], report: Callable[[list[Facts]], None]) -> None:
    """Report the facts once every sharding is known, which under jit is at compilation."""
    arrays = list(arrays)
    known = [facts_of(array) for array in arrays]
    # JAX cannot inspect an unreduced value, but its type already has its sharding.
    traced = [i for i, facts in enumerate(known) if facts.kind == "tracer" and not facts.unreduced]
    if not traced:
        report(known)
        return

    # JAX keeps this function with the compiled program, so it must not refer to `arrays`.
    def complete(values: list[_internals.Observed]) -> None:
        completed = list(known)
        for index, value in zip(traced, values):
            completed[index] = _with_sharding(known[index], value)
        report(completed)

    _internals.observe([arrays[index] for index in traced], complete)


def _with_sharding(facts: Facts, value: _internals.Observed) -> Facts:
    if value.sharding is None:
        return facts
    # With every mesh axis manual, the value is one device's own and has no sharding.
    own = facts.manual_axes and not facts.undecided and facts.sharding is None
    return replace(
        facts,
        sharding=None if own else value.sharding,
        undecided=False,
        batch_shape=value.shape if value.batch_axes else (),
        batch_axes=value.batch_axes,
    )
