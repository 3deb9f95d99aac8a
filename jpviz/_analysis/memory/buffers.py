"""Which values share a buffer, and how large each is."""

from jpviz._analysis.liveness import running_regions
from jpviz._analysis.per_device import Shares, devices_of
from jpviz._ir import Body, Graph, Op, primitives


class Buffers:
    """For the whole program or, given the shares, for one device."""

    def __init__(self, graph: Graph, shares: Shares | None) -> None:
        self._graph = graph
        self._shares = shares
        self.sizes: list[list[int]] = []
        """By body and value. That of a symbolic shape is left at zero."""
        self.homes: list[list[int]] = []
        """By body and value: the first value to lie in the same buffer."""
        self.is_complete = True
        for number, body in enumerate(graph.bodies):
            self.sizes.append([self._size(number, value) for value in range(len(body.values))])
            self.homes.append(self._homes(body, self.sizes[-1]))

    def copies(self, op: Op) -> int:
        """How many times over the memory of an operation's body counts."""
        return devices_of(op) if self._shares is None else 1

    def _size(self, body: int, index: int) -> int:
        value = self._graph.bodies[body].values[index]
        if value.literal is not None or value.type.dtype == "float0":
            return 0
        size = (value.type if self._shares is None else self._shares.type(body, index)).nbytes
        self.is_complete &= size is not None
        return size or 0

    def _homes(self, body: Body, sizes: list[int]) -> list[int]:
        homes = list(range(len(body.values)))
        for op in body.ops:
            if op.form in ("call", "solve"):
                self._follow_call(op, homes)
            elif _may_be_a_view(op):
                for operand, result in zip(op.operands, op.results):
                    if sizes[operand] == sizes[result]:
                        homes[result] = homes[operand]
        return homes

    def _follow_call(self, op: Op, homes: list[int]) -> None:
        """A function may return an argument, or one array twice."""
        ((_, region),) = running_regions(op)
        body, inside = self._graph.bodies[region.body], self.homes[region.body]
        outside = {
            value: homes[op.operands[port.slot]]
            for port, value in zip(region.inputs, body.inputs)
            if port.slot is not None
        }
        for result, value in zip(op.results, body.outputs):
            homes[result] = outside.setdefault(inside[value], result)


def _may_be_a_view(op: Op) -> bool:
    """A broadcast that keeps the size only adds axes of length one."""
    name = op.primitive
    return name in primitives.VIEWS or name in primitives.PLACEMENTS or name == "broadcast_in_dim"
