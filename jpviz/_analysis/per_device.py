"""One device's part of each value and operation."""

import math
from typing import NamedTuple

from jpviz._analysis.parallel.communication import added_transfers, same_extents
from jpviz._analysis.propagation import likely_shardings
from jpviz._ir import Graph, Op, Type, ops_along, path_of, primitives
from jpviz._ir.cache import per_graph
from jpviz._ir.index import index_of
from jpviz._ir.mesh import Sharding, shard_count, shard_type
from jpviz._ir.repetition import devices_of

_SUMMING = primitives.CONTRACTIONS | primitives.REDUCTIONS


class Gathered(NamedTuple):
    """The copy of a sharded value that the compiler gathers on each device."""

    first: int
    """The index of the operation that it is gathered for."""
    nbytes: int


class PerDevice:
    """Shards and work per device, from the partitioned program or by sharding propagation."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._mesh = dict(graph.mesh)
        mapped = [devices_of(op) for body in graph.bodies for op in body.ops if op.regions]
        self.devices = max([math.prod(self._mesh.values()), *mapped])
        self._partitions = _measured_partitions(graph)
        unsplit = {key for key, count in self._partitions.items() if count == 1}
        self._shardings = likely_shardings(graph, unsplit) if self.devices > 1 else {}
        self.gathered = _gathered(graph)
        """The gathered copies, by body and value. Each lives until that value's last use."""

    def sharding(self, body: int, value: int) -> Sharding:
        return self._shardings.get(body, {}).get(value, ())

    def type(self, body: int, value: int) -> Type:
        """The type of the largest shard."""
        whole = self._graph.bodies[body].values[value].type
        return shard_type(whole, self.sharding(body, value), self._mesh)

    def partitions(self, body: int, op: Op) -> int:
        """Among how many devices an operation's work is divided."""
        if self._partitions and op.results:
            at = index_of(self._graph).maker(body, op.results[0])
            if at is not None and (body, at) in self._partitions:
                return self._partitions[body, at]
        values = op.results + op.operands if op.primitive in _SUMMING else op.results
        used = {axis for value in values for axes in self.sharding(body, value) for axis in axes}
        return shard_count(tuple(used), self._mesh)


@per_graph
def per_device_of(graph: Graph) -> PerDevice:
    return PerDevice(graph)


def _measured_partitions(graph: Graph) -> dict[tuple[int, int], int]:
    """XLA's partition counts, by body and index. Of several calls, the smallest counts."""
    found: dict[tuple[int, int], int] = {}
    for place, count in graph.compiled.partitions.items() if graph.compiled else ():
        body, at, _ = ops_along(graph, path_of(place) or ())[-1]
        found[body, at] = min(count, found.get((body, at), count))
    return found


def _gathered(graph: Graph) -> dict[tuple[int, int], Gathered]:
    found: dict[tuple[int, int], Gathered] = {}
    for transfer in added_transfers(graph):
        path = path_of(transfer.place)
        if transfer.kind != "all-gather" or path is None:
            continue
        body, at, op = ops_along(graph, path)[-1]
        if op.primitive in primitives.ELEMENTWISE and len(op.operands) == 1:
            # A CPU names the gather of a cast or activated array after the operation that makes it.
            ops, (made,) = graph.bodies[body].ops, op.results
            at = next((n for n in range(at, len(ops)) if made in ops[n].operands), at)
            op = ops[at]
        types = {value: graph.bodies[body].values[value].type for value in op.operands}
        size = transfer.array.size or 1
        fitting = [value for value in types if (types[value].size or 0) % size == 0]
        # The result of a constraint, and an input of a shard_map, are the gathered array itself.
        if fitting and op.primitive not in primitives.PLACEMENTS and op.form != "mapped":
            # Of two that fit alike, take one that has no gathered copy yet, and else the later.
            value = max(
                reversed(fitting),
                key=lambda v: (same_extents(types[v], transfer.array), (body, v) not in found),
            )
            first, nbytes = found.get((body, value), (at, 0))
            found[body, value] = Gathered(min(at, first), max(nbytes, transfer.array.nbytes or 0))
    return found
