"""`large_constant`: a big array that the function closes over."""

from collections.abc import Iterator
from typing import NamedTuple

from jpviz._analysis.findings.lookup import is_builtin
from jpviz._analysis.liveness import LiveSet, liveness_of
from jpviz._ir import Graph, Path, Value

_LARGE = 2**20


class LargeConstant(NamedTuple):
    value: Value
    path: Path
    """The operation that first uses it; empty if the function only returns it."""
    output: int | None
    """Its position among the results, if the function only returns it."""


def large_constants(graph: Graph) -> Iterator[LargeConstant]:
    liveness = liveness_of(graph)
    seen = set()
    first_uses: dict[LiveSet, dict[int, int]] = {}
    for live in liveness.sets:
        body = graph.bodies[live.body]
        for index in body.consts:
            value = body.values[index]
            nbytes = value.type.nbytes or 0
            is_large = nbytes >= _LARGE and value.type.kind == "array"
            if is_large and index in live.values and (live.body, index) not in seen:
                seen.add((live.body, index))
                path = liveness.path(live.body, 0)[:-1]
                path += _first_use(graph, live, index, first_uses)
                output = None if path else body.outputs.index(index)
                yield LargeConstant(value, path if len(path) % 2 else path[:-1], output)


def _first_use(
    graph: Graph, live: LiveSet, value: int, first_uses: dict[LiveSet, dict[int, int]]
) -> Path:
    """The path to a value's first use, through the user's calls, or to a region that returns it."""
    path: list[int] = []
    while True:
        ops = graph.bodies[live.body].ops
        if live not in first_uses:
            first_uses[live] = {
                v: at for at in reversed(live.ops) for v in live.operands.get(at, ops[at].operands)
            }
        at = first_uses[live].get(value)
        if at is None:
            return tuple(path)
        op = ops[at]
        receivers = (
            (number, inner, inside)
            for number, inner in live.inner.get(at, {}).items()
            for port, inside in zip(op.regions[number].inputs, graph.bodies[inner.body].inputs)
            if port.slot is not None and op.operands[port.slot] == value and inside in inner.values
        )
        receiver = None if is_builtin(graph, op) else next(receivers, None)
        if receiver is None:
            return (*path, at)
        number, live, value = receiver
        path += (at, number)
