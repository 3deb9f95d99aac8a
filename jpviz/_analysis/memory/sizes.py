"""The bytes that each value takes, in the whole program or on one device."""

from typing import Any

from jpviz._analysis.per_device import PerDevice, per_device_of
from jpviz._ir import Graph, Op, Type
from jpviz._ir.mesh import shard_count
from jpviz._ir.repetition import devices_of


class Sizes:
    def __init__(self, graph: Graph, per_device: bool) -> None:
        self._graph = graph
        self._shards = per_device_of(graph) if per_device else None
        self._known: dict[Type, int | None] = {}

    @property
    def is_complete(self) -> bool:
        """Whether every size that was asked for is known: a symbolic shape counts as nothing."""
        return None not in self._known.values()

    def nbytes(self, body: int, value: int) -> int:
        whole = self._graph.bodies[body].values[value].type
        type_ = whole if self._shards is None else self._shards.type(body, value)
        if type_ not in self._known:
            self._known[type_] = 0 if type_.dtype == "float0" else type_.nbytes
        return self._known[type_] or 0

    def copies(self, op: Op) -> int:
        """How many times over the memory of an operation's body counts."""
        return devices_of(op) if self._shards is None else 1

    def gathered_for(self, body: int, at: int) -> list[tuple[int, int]]:
        """The operands that a device needs more than its shard of, each with those bytes."""
        if self._shards is None:
            return []
        op = self._graph.bodies[body].ops[at]
        if self._graph.compiled is None:
            return self._likely_gathered(self._shards, body, op)
        known = ((value, self._shards.gathered.get((body, value))) for value in op.operands)
        return [(value, copy.nbytes) for value, copy in known if copy and at >= copy.first]

    def _likely_gathered(self, shards: PerDevice, body: int, op: Op) -> list[tuple[int, int]]:
        """The operand that a product gathers, if one mesh axis splits unrelated dimensions."""
        matched = _matched_dimensions(op)
        if matched is None:
            return []
        left, right = (
            {axis: at for at, axes in enumerate(shards.sharding(body, value)) for axis in axes}
            for value in op.operands
        )
        clashing = tuple(a for a in left if a in right and (left[a], right[a]) not in matched)
        if not clashing:
            return []
        # An operand that is split along its contraction leaves no trace of that in the result.
        is_summed = [
            any(side[clashing[0]] == pair[slot] for pair in matched)
            for slot, side in enumerate((left, right))
        ]
        slot = min((1, 0), key=lambda n: (not is_summed[n], self.nbytes(body, op.operands[n])))
        count = shard_count(clashing, dict(self._graph.mesh))
        return [(op.operands[slot], count * self.nbytes(body, op.operands[slot]))]


def _matched_dimensions(op: Op) -> list[tuple[int, int]] | None:
    """The contracted and batch dimensions of a product's two operands, in pairs."""
    numbers: Any = op.param("dimension_numbers")
    if op.primitive == "dot_general":
        return [pair for left, right in numbers for pair in zip(left, right)]
    return [(numbers[0][1], numbers[1][1])] if op.primitive == "conv_general_dilated" else None
