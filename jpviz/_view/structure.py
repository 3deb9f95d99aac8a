"""Telling whether two stretches of a body are the same computation."""

from typing import Any

from jpviz._ir import Body, Graph, Op

_SHAPE_PARAMS = frozenset(
    {"shape", "new_sizes", "sharding", "out_sharding", "broadcast_dimensions", "axes"}
)


class Structure:
    """Numbers that are equal exactly when the structure is; names and source play no part."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._numbers: dict[Any, int] = {}
        self._stretches: dict[tuple[int, int, int, bool], int] = {}
        self._bodies: dict[tuple[int, bool], int] = {}

    def of_stretch(self, body: int, start: int, stop: int, shapes: bool = True) -> int:
        """With `shapes` off, arrays may differ in shape, though not in dtype."""
        key = (body, start, stop, shapes)
        if key not in self._stretches:
            self._stretches[key] = self._number(
                self._steps(self._graph.bodies[body], start, stop, shapes, {})
            )
        return self._stretches[key]

    def of_body(self, index: int, shapes: bool = True) -> int:
        pending = [index]
        while pending:  # Innermost first, so that `_steps` never has to recurse.
            key = (pending[-1], shapes)
            if key not in self._bodies:
                body = self._graph.bodies[pending[-1]]
                inner = {
                    r.body
                    for op in body.ops
                    for r in op.regions
                    if (r.body, shapes) not in self._bodies
                }
                if inner:
                    pending += inner
                    continue
                local = {value: at for at, value in enumerate((*body.inputs, *body.consts))}
                steps = self._steps(body, 0, len(body.ops), shapes, local)
                outputs = tuple(
                    local.get(value, body.values[value].literal) for value in body.outputs
                )
                self._bodies[key] = self._number((len(body.inputs), steps, outputs))
            pending.pop()
        return self._bodies[index, shapes]

    def _number(self, description: Any) -> int:
        return self._numbers.setdefault(description, len(self._numbers))

    def _steps(
        self, body: Body, start: int, stop: int, shapes: bool, local: dict[int, int]
    ) -> tuple[Any, ...]:
        values = body.values
        steps: list[Any] = []
        for op in body.ops[start:stop]:
            steps += (op.primitive, op.params if shapes else params_without_shapes(op), op.phase)
            for index in op.operands:  # Sharding is left out: it is known for only some values.
                type_, _, literal = values[index][:3]
                steps += (
                    literal or local.setdefault(index, len(local)),
                    type_[:5] if shapes else type_.dtype,
                )
            for index in op.results:
                local[index] = len(local)
            for region in op.regions:
                steps += (self.of_body(region.body, shapes), region.inputs, region.outputs)
        return tuple(steps)


def params_without_shapes(op: Op) -> tuple[Any, ...]:
    reduces = op.primitive.startswith("reduce_")
    return tuple(
        p for p in op.params if p[0] not in _SHAPE_PARAMS or (p[0] == "axes" and not reduces)
    )
