"""The collectives that a program spells out, and the bytes that each device sends for one."""

import math
from typing import Any, NamedTuple

from jpviz._analysis.propagation import likely_shardings
from jpviz._ir import Graph, Type
from jpviz._ir.cache import per_graph
from jpviz._ir.mesh import Sharding, Sizes, axes_of, manual_axes, mesh_of, shard_type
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
                found.append(_collective(graph, number, at, sizes))
            for region in op.regions:
                inside = {**sizes, **mesh_of(op)} if op.form == "mapped" else sizes
                known = sizes_in.setdefault(region.body, inside)
                if known is not inside:
                    sizes_in[region.body] = {
                        axis: size if known.get(axis, size) == size else None
                        for axis, size in {**known, **inside}.items()
                    }
    return found


@per_graph
def _automatic_shardings(graph: Graph) -> dict[int, dict[int, Sharding]]:
    """By body and value, the splits along the axes that a shard_map leaves to the compiler."""
    maps = (op for body in graph.bodies for op in body.ops if op.form == "mapped")
    is_partly_manual = any(set(mesh_of(op)) - set(manual_axes(op)) for op in maps)
    return likely_shardings(graph, ()) if is_partly_manual else {}


def _collective(graph: Graph, number: int, at: int, sizes: Sizes) -> Collective:
    body = graph.bodies[number]
    op = body.ops[at]
    kind, axes = primitive(op.primitive).collective, axes_of(op)
    groups: Any = op.param("axis_index_groups")
    extents = [sizes.get(axis) or 0 for axis in axes]
    devices = max(map(len, groups)) if groups else math.prod(extents) or None
    # A psum over a vmapped axis too sums that locally first, so it sends what it returns.
    values = op.results if kind == "all-reduce" else op.operands
    arrays = tuple(body.values[value].type for value in values)
    likely = _automatic_shardings(graph).get(number, {})
    held = [shard_type(a, likely.get(v, a.sharding), sizes).nbytes for v, a in zip(values, arrays)]
    pairs: Any = op.param("perm")
    if pairs is not None and all(source == target for source, target in pairs):
        sent: float | None = 0
    elif devices is None or None in held:
        sent = None
    else:
        sent = bytes_sent(kind, sum(filter(None, held)), devices)
    return Collective(number, at, kind, axes, devices, arrays, sent)
