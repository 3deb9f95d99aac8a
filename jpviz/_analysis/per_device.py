"""One device's share of each value and operation."""

import math
from collections.abc import Iterable

from jpviz._analysis.propagation import Split, likely_splits
from jpviz._ir import Graph, Op, Type


def devices_of(op: Op) -> int:
    """How many copies of a mapped operation's body run side by side."""
    if op.form != "mapped":
        return 1
    if isinstance(count := op.param("axis_size"), int):
        return count
    mesh, axes = op.param("mesh"), op.param("newly_manual_axes", op.param("manual_axes"))
    sizes = dict(mesh) if isinstance(mesh, tuple) else {}  # type: ignore[arg-type, var-annotated]
    return math.prod(n for axis, n in sizes.items() if not isinstance(axes, tuple) or axis in axes)


class Shares:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._mesh = dict(graph.mesh)
        mapped = [devices_of(op) for body in graph.bodies for op in body.ops if op.regions]
        self.devices = max([math.prod(self._mesh.values()), *mapped])
        self._splits = likely_splits(graph) if self.devices > 1 else {}

    def split(self, body: int, value: int) -> Split:
        return self._splits.get(body, {}).get(value, ())

    def type(self, body: int, value: int) -> Type:
        """The type of the largest shard."""
        whole, split = self._graph.bodies[body].values[value].type, self.split(body, value)
        if not any(split):
            return whole
        shape = (
            -(-extent // self._ways(axes)) if isinstance(extent, int) else extent
            for extent, axes in zip(whole.shape, split)
        )
        return whole._replace(shape=tuple(shape), sharding=None)

    def ways(self, body: int, values: Iterable[int]) -> int:
        """How many devices share work that involves all these values."""
        return self._ways({a for value in values for axes in self.split(body, value) for a in axes})

    def _ways(self, axes: Iterable[str]) -> int:
        return math.prod(self._mesh.get(axis, 1) for axis in axes)
