"""The collectives that a program spells out, and the bytes that each device sends for one."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from jpviz._ir import Body, Graph, Op, Type

KINDS = {
    **dict.fromkeys(("psum", "psum2", "psum_invariant", "unreduced_psum"), "all-reduce"),
    **dict.fromkeys(("pmax", "pmin"), "all-reduce"),
    **dict.fromkeys(("all_gather", "all_gather_invariant", "all_gather_reduced"), "all-gather"),
    **dict.fromkeys(("reduce_scatter", "unreduced_reduce_scatter"), "reduce-scatter"),
    **dict.fromkeys(("ppermute", "psend"), "collective-permute"),
    "all_to_all": "all-to-all",
    "ragged_all_to_all": "ragged-all-to-all",
    "pbroadcast": "collective-broadcast",
}
"""By primitive: XLA's name for what it does."""

Sizes = Mapping[str, int | None]
"""By axis name. None if a body runs under several meshes that disagree."""


class Collective(NamedTuple):
    body: int
    at: int
    kind: str
    axes: tuple[str, ...]
    devices: int | None
    """How many take part in one exchange."""
    arrays: tuple[Type, ...]
    sent: float | None
    """Bytes, by each device, each time that it runs."""


def bytes_sent(kind: str, held: float, devices: int) -> float | None:
    """What each device sends round a ring, if it starts with `held` bytes."""
    others = devices - 1
    if kind == "all-gather":
        return held * others
    if kind == "all-reduce":  # A reduce-scatter, then an all-gather.
        return 2 * held * others / devices
    if kind in ("reduce-scatter", "all-to-all"):
        return held * others / devices
    if kind in ("collective-permute", "collective-broadcast"):
        return held if others else 0
    return None


def shard_shape(type_: Type, sizes: Sizes) -> tuple[int, ...] | None:
    """The shape of one device's part; None if a dimension is symbolic."""
    if type_.size is None:
        return None
    ways = [math.prod(sizes.get(axis) or 1 for axis in axes) for axes in type_.sharding or ()]
    extents = zip(type_.shape, ways or [1] * len(type_.shape))
    return tuple(-(-int(extent) // way) for extent, way in extents)


def shard_bytes(type_: Type, sizes: Sizes) -> int | None:
    shape = shard_shape(type_, sizes)
    return None if shape is None else type_.itemsize * math.prod(shape)


def axes_of(op: Op) -> tuple[str, ...]:
    """The device axes that a collective runs over. Those that vmap made local are integers."""
    axes = op.param("axes", op.param("axis_name", ()))
    return tuple(a for a in (axes if isinstance(axes, tuple) else (axes,)) if isinstance(a, str))


def mesh_of(op: Op) -> dict[str, int]:
    """The axes that a shard_map or pmap brings."""
    if op.primitive == "xla_pmap":
        size: Any = op.param("global_axis_size") or op.param("axis_size")
        return {str(op.param("axis_name")): size}
    mesh: Any = op.param("mesh", ())
    return dict(mesh)


def manual_axes(op: Op) -> tuple[str, ...]:
    """Those of its axes that a shard_map or pmap does not leave to the compiler."""
    axes: Any = op.param("newly_manual_axes", op.param("manual_axes", tuple(mesh_of(op))))
    return tuple(axes)


def written(graph: Graph) -> list[Collective]:
    """Each once, however often its body is called; callers first."""
    found = []
    root = len(graph.bodies) - 1
    sizes_in: dict[int, Sizes] = {root: dict(graph.mesh)}
    for number in range(root, -1, -1):
        body, sizes = graph.bodies[number], sizes_in.get(number, {})
        for at, op in enumerate(body.ops):
            if op.primitive in KINDS and axes_of(op):
                found.append(_collective(body, number, at, sizes))
            for region in op.regions:
                inside = {**sizes, **mesh_of(op)} if op.form == "mapped" else sizes
                known = sizes_in.setdefault(region.body, inside)
                if known is not inside:
                    sizes_in[region.body] = {
                        axis: size if known.get(axis, size) == size else None
                        for axis, size in {**known, **inside}.items()
                    }
    return found


def _collective(body: Body, number: int, at: int, sizes: Sizes) -> Collective:
    op = body.ops[at]
    kind, axes = KINDS[op.primitive], axes_of(op)
    groups: Any = op.param("axis_index_groups")
    extents = [sizes.get(axis) or 0 for axis in axes]
    devices = max(map(len, groups)) if groups else math.prod(extents) or None
    # A psum over a vmapped axis too sums that locally first, so it sends what it returns.
    values = op.results if kind == "all-reduce" else op.operands
    arrays = tuple(body.values[value].type for value in values)
    held = [shard_bytes(array, sizes) for array in arrays]
    pairs: Any = op.param("perm")
    if pairs is not None and all(source == target for source, target in pairs):
        sent: float | None = 0
    elif devices is None or None in held:
        sent = None
    else:
        sent = bytes_sent(kind, sum(filter(None, held)), devices)
    return Collective(number, at, kind, axes, devices, arrays, sent)
