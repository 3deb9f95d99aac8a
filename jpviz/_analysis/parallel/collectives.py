"""The collectives that a program spells out, and the bytes that each device sends for one."""

import math
from typing import Any, NamedTuple

from jpviz._ir import Body, Graph, Type
from jpviz._ir.cache import per_graph
from jpviz._ir.mesh import Sizes, axes_of, mesh_of, shard_bytes
from jpviz._ir.primitives import in_family, primitive

_EXCHANGES = {name for name in in_family("collective") if primitive(name).collective}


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


@per_graph
def written(graph: Graph) -> list[Collective]:
    """The program's own collectives, callers first, each once however often it is called."""
    found = []
    root = len(graph.bodies) - 1
    sizes_in: dict[int, Sizes] = {root: dict(graph.mesh)}
    for number in range(root, -1, -1):
        body, sizes = graph.bodies[number], sizes_in.get(number, {})
        for at, op in enumerate(body.ops):
            if op.primitive in _EXCHANGES and axes_of(op):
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
    kind, axes = primitive(op.primitive).collective, axes_of(op)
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
