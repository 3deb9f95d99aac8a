"""Device meshes: the axes that an operation uses, and the part of an array on one device."""

import math
from collections.abc import Container, Mapping
from typing import Any, TypeAlias

from jpviz._ir.graph import Graph, Op
from jpviz._ir.types import Type

Mesh: TypeAlias = tuple[tuple[str, int], ...]
"""The name and size of each axis, in order."""
Sharding: TypeAlias = tuple[tuple[str, ...], ...]
"""The mesh axes that split each dimension of an array."""
Sizes: TypeAlias = Mapping[str, int | None]
"""The size of each axis, by name. None if a body runs under several meshes that disagree."""
PMAP_WRAPPER = "_fun"
"""From JAX 0.10, pmap is a jit of a function of this name, which holds a shard_map.

Saved graphs have it as the name of a body, and are drawn without JAX.
"""


def shard_count(axes: tuple[str, ...], sizes: Sizes) -> int:
    return math.prod(sizes.get(axis) or 1 for axis in axes)


def shard_type(whole: Type, sharding: Sharding | None, sizes: Sizes) -> Type:
    """The type of the largest shard."""
    if not sharding or not any(sharding):
        return whole
    shape = (
        -(-extent // shard_count(axes, sizes)) if isinstance(extent, int) else extent
        for extent, axes in zip(whole.shape, sharding)
    )
    return whole._replace(shape=tuple(shape), sharding=None)


def shard_bytes(whole: Type, sizes: Sizes) -> int | None:
    return shard_type(whole, whole.sharding, sizes).nbytes


def axes_of(op: Op) -> tuple[str, ...]:
    """The device axes that a collective runs over. Those that vmap made local are integers."""
    axes = op.param("axes", op.param("axis_name", ()))
    return tuple(a for a in (axes if isinstance(axes, tuple) else (axes,)) if isinstance(a, str))


def is_pmap(graph: Graph, op: Op) -> bool:
    """Whether it is a pmap, or the jit or the shard_map that a newer JAX makes of one."""
    if op.primitive == "shard_map":
        return any(body.name == PMAP_WRAPPER and op in body.ops for body in graph.bodies)
    is_wrapper = op.primitive == "jit" and graph.bodies[op.regions[0].body].name == PMAP_WRAPPER
    return is_wrapper or op.primitive == "xla_pmap"


def mesh_of(op: Op) -> dict[str, int]:
    """The axes that a shard_map or pmap brings."""
    if op.primitive == "xla_pmap":
        size: Any = op.param("global_axis_size") or op.param("axis_size")
        return {str(op.param("axis_name")): size}
    mesh: Any = op.param("mesh", ())
    return dict(mesh)


def manual_axes(op: Op) -> tuple[str, ...]:
    """The axes that a shard_map or pmap does not leave to the compiler."""
    axes: Any = op.param(manual_axes_key(dict(op.params)), tuple(mesh_of(op)))
    return tuple(axes)


def manual_axes_key(params: Container[str]) -> str:
    """The shard_map parameter that lists its own manual axes, which a newer JAX renamed."""
    return "newly_manual_axes" if "newly_manual_axes" in params else "manual_axes"
