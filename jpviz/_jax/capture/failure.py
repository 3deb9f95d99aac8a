"""What the graph of an unfinished jaxpr says of its failure: where, and on which values."""

import re
from collections.abc import Sequence

from jpviz._ir import Graph, Path, ops_along, place_of, source_of
from jpviz._ir.call import Failure, Operand
from jpviz._ir.index import index_of
from jpviz._ir.sites import body_at, op_at
from jpviz._jax.capture.trees import safely

_MACHINE_DETAILS = re.compile(r" at 0x[0-9a-f]+|(?<![\w.:/])/(?:[\w.@+-]+/)+(?=[\w-]+\.py\b)")
"""Addresses and folders, which would make the same failure look different in each run."""


def failure_of(graph: Graph, error: Exception, operands: Sequence[Operand]) -> Failure:
    path: Path = (len(graph.root.ops) - 1,)
    while (op := op_at(graph, path)).regions:
        path = (*path, 0, len(graph.bodies[op.regions[0].body].ops) - 1)
    frame = index_of(graph).statement(path)
    described = tuple(
        _with_origin(graph, path, value, operand) for value, operand in zip(op.operands, operands)
    )
    return Failure(
        type(error).__name__,
        _MACHINE_DETAILS.sub("", safely(str, error)),
        source_of(graph, path),
        frame.text if frame else "",
        described,
        place_of(path),
    )


def _with_origin(graph: Graph, user: Path, value: int, operand: Operand) -> Operand:
    """`operand` with the name, line and inputs of `value`, which the operation at `user` takes."""
    body = body_at(graph, user[:-1])
    name = operand.name or graph.bodies[body].values[value].name
    inputs = tuple(graph.inputs[at].name for at in sorted(_inputs_behind(graph, user, {value})))
    while (maker := index_of(graph).maker(body, value)) is None:
        passed = _passed(graph, user, {value}) if len(user) > 1 else set()
        if not passed:
            name = operand.name or graph.bodies[body].values[value].name or name
            return operand._replace(name=name, inputs=inputs)
        user, value = user[:-2], passed.pop()
        body = body_at(graph, user[:-1])
    path = (*user[:-1], maker)
    frame = index_of(graph).statement(path)
    expression = frame.expression if frame else ""
    return Operand(name or expression, operand.type, source_of(graph, path), inputs, expression)


def _passed(graph: Graph, user: Path, values: set[int]) -> set[int]:
    """What the caller passes for those of `values` that are inputs of the body of `user`."""
    *_, (_, _, call), (body, _, _) = ops_along(graph, user)
    ports = zip(graph.bodies[body].inputs, call.regions[0].inputs)
    return {call.operands[p.slot] for value, p in ports if value in values and p.slot is not None}


def _inputs_behind(graph: Graph, user: Path, values: set[int]) -> set[int]:
    for op in reversed(graph.bodies[body_at(graph, user[:-1])].ops):
        if not values.isdisjoint(op.results):
            values.update(op.operands)
    if len(user) > 1:
        return _inputs_behind(graph, user[:-2], _passed(graph, user, values))
    return {at for at, value in enumerate(graph.root.inputs) if value in values}
