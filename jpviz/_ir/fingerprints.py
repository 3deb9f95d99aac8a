"""Fingerprints: numbers that are equal exactly when two computations have the same structure.

Names, groups and source lines play no part.
"""

from collections.abc import Hashable
from typing import Any, Literal, TypeAlias

from jpviz._ir.graph import Body, Graph, Op, Param, Type

Detail: TypeAlias = Literal["wiring", "dtypes", "shapes", "exact"]
"""What must be equal. `wiring`: the primitives and their edges. `dtypes`: also literals, element
types and parameters other than shapes. `shapes`: also shapes. `exact`: also sharding."""

_SHAPE_PARAMS = frozenset(
    {"shape", "new_sizes", "sharding", "out_sharding", "broadcast_dimensions"}
)
_PORT_COUNTS = frozenset(
    {"num_consts", "num_carry", "cond_nconsts", "body_nconsts", "const_lengths", "num_res"}
)


class Numbers(dict[Hashable, int]):
    """Gives each distinct key the next number."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return len(self) - 1


def own_params(op: Op) -> tuple[tuple[str, Param], ...]:
    """An operation's parameters, less a function's name and the counts that its ports repeat."""
    if not op.regions:
        return op.params
    return tuple(pair for pair in op.params if pair[0] != "name" and pair[0] not in _PORT_COUNTS)


def params_without_shapes(op: Op) -> tuple[tuple[str, Param], ...]:
    reduces = op.primitive.startswith("reduce_")
    return tuple(
        pair
        for pair in own_params(op)
        if pair[0] not in _SHAPE_PARAMS and not (reduces and pair[0] == "axes")
    )


class Fingerprints:
    """The fingerprints of one graph. To compare two, give both the same `numbers`."""

    def __init__(self, graph: Graph, numbers: Numbers | None = None) -> None:
        self.graph = graph
        self.numbers = Numbers() if numbers is None else numbers
        self._ranges: dict[tuple[int, int, int, Detail], int] = {}
        self._bodies: dict[tuple[int, Detail], int] = {}

    def of_range(self, body: int, start: int, stop: int, detail: Detail = "shapes") -> int:
        """The fingerprint of consecutive operations, wherever their operands come from."""
        key = (body, start, stop, detail)
        if key not in self._ranges:
            self._ranges[key] = self.numbers[self._range(*key)]
        return self._ranges[key]

    def of_body(self, body: int, detail: Detail = "shapes") -> int:
        """A body's fingerprint. Bodies with equal ones also number their values alike."""
        pending = [body]
        while pending:  # Innermost first, so that nothing recurses.
            key = (pending[-1], detail)
            if key not in self._bodies:
                current = self.graph.bodies[pending[-1]]
                called = {region.body for op in current.ops for region in op.regions}
                if waiting := [inner for inner in called if (inner, detail) not in self._bodies]:
                    pending += waiting
                    continue
                self._bodies[key] = self.numbers[self._body(current, detail)]
            pending.pop()
        return self._bodies[body, detail]

    def of_regions(self, op: Op, detail: Detail = "shapes") -> tuple[int, ...]:
        return tuple([self.of_body(region.body, detail) for region in op.regions])

    def _body(self, body: Body, detail: Detail) -> Hashable:
        ops = tuple([(self._step(op, detail), op.operands, op.results) for op in body.ops])
        wiring = (ops, body.inputs, body.consts, body.outputs)
        if detail == "wiring":
            return wiring
        return wiring, tuple([(_type(value.type, detail), value.literal) for value in body.values])

    def _range(self, body: int, start: int, stop: int, detail: Detail) -> Hashable:
        values = self.graph.bodies[body].values
        local: dict[int, int] = {}
        parts: list[Any] = []
        for op in self.graph.bodies[body].ops[start:stop]:
            parts += (self._step(op, detail), op.phase)
            for operand in op.operands:
                value = values[operand]
                literal = value.literal if detail != "wiring" else None
                source = literal or local.setdefault(operand, len(local))
                parts += (source, _type(value.type, detail))
            for result in op.results:
                local[result] = len(local)
        return tuple(parts)

    def _step(self, op: Op, detail: Detail) -> Hashable:
        if detail == "wiring":
            return (op.primitive, self.of_regions(op, detail)) if op.regions else op.primitive
        params = params_without_shapes(op) if detail == "dtypes" else own_params(op)
        if not op.regions:
            return op.primitive, params
        ports = tuple((region.inputs, region.outputs) for region in op.regions)
        return op.primitive, params, self.of_regions(op, detail), ports


def _type(type_: Type, detail: Detail) -> Hashable:
    if detail == "shapes":
        return type_.dtype, type_.shape, type_.weak, type_.kind
    if detail == "exact":
        return type_
    return type_.dtype if detail == "dtypes" else None
