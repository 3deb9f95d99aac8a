"""Carrying stated shardings across the borders of calls, branches and loops.

Only the array that a sharding was stated for gets it. What an operation makes of sharded operands
is the compiler's choice, and is not guessed.
"""

from collections.abc import Iterable
from typing import TypeVar

from jpviz._ir import Body, Graph, Op, Port
from jpviz._ir.index import index_of
from jpviz._ir.mesh import Sharding, shard_count
from jpviz._jax.sharding.declared import Declared, Shardings, Stated

Origin = Sharding | int | None
"""A value's sharding, or the position of the input of its body that it is."""

_T = TypeVar("_T")
_SILENT = Stated((), ())


def with_shardings(graph: Graph, declared: Declared, outputs: Shardings = ()) -> Graph:
    """The graph with shardings in its types. `outputs` are those that the compiler chose."""
    bodies, root = list(graph.bodies), len(graph.bodies) - 1
    origins: list[dict[int, Origin]] = []
    for number in range(len(bodies)):
        origins.append(_origins(graph, number, declared, origins))
    _drop_uneven_results(graph, declared, origins)
    for value, sharding in zip(graph.root.outputs, outputs):
        origins[root].setdefault(value, sharding)
    given = {root: _root_inputs(graph, declared)}
    for number in range(root, -1, -1):
        body, inputs = bodies[number], given.get(number, ())
        known: dict[int, Sharding] = {}
        for value, origin in origins[number].items():
            sharding = _at(inputs, origin) if isinstance(origin, int) else origin
            if sharding is not None and body.values[value].literal is None:
                known[value] = sharding
        for at, op in enumerate(body.ops):
            for region in op.regions:
                stated = declared.equations.get((number, at), _SILENT)
                passed = [_passed(port, op, stated, known) for port in region.inputs]
                # A body is stored once, so it keeps only what all its calls agree on.
                before = given.get(region.body, passed)
                given[region.body] = [a if a == b else None for a, b in zip(before, passed)]
        bodies[number] = _filled(body, known)
    return graph._replace(bodies=tuple(bodies), mesh=tuple(declared.sizes.items()))


def _at(shardings: Shardings, position: int) -> Sharding | None:
    return shardings[position] if position < len(shardings) else None


def _agreed(options: Iterable[_T]) -> _T | None:
    distinct = set(options)
    return distinct.pop() if len(distinct) == 1 else None


def _origins(
    graph: Graph, number: int, declared: Declared, inner: list[dict[int, Origin]]
) -> dict[int, Origin]:
    body = graph.bodies[number]
    origins: dict[int, Origin] = {value: at for at, value in enumerate(body.inputs)}
    origins.update(zip(body.consts, declared.consts.get(number, ())))
    for at, op in enumerate(body.ops):
        stated = declared.equations.get((number, at), _SILENT)
        if stated is _SILENT and op.form not in ("call", "cond"):
            continue
        for slot, value in enumerate(op.results):
            origin: Origin = _at(stated.results, slot)
            if origin is None and op.form in ("call", "cond"):
                found: list[Origin] = []
                for region in op.regions:
                    origin = inner[region.body].get(graph.bodies[region.body].outputs[slot])
                    if isinstance(origin, int):
                        operand = region.inputs[origin].slot or 0
                        origin = _at(stated.operands, operand)
                        origin = origins.get(op.operands[operand]) if origin is None else origin
                    found.append(origin)
                origin = _agreed(found)
            if origin is not None:
                origins[value] = origin
    return origins


def _drop_uneven_results(
    graph: Graph, declared: Declared, origins: list[dict[int, Origin]]
) -> None:
    """Drop the sharding of results that do not divide evenly, which JAX gathers."""
    root = len(graph.bodies) - 1
    pending = [(root, value) for value in graph.root.outputs]
    for number, value in pending:
        body, origin = graph.bodies[number], origins[number].get(value)
        shape = body.values[value].type.shape
        if isinstance(origin, tuple) and any(
            isinstance(extent, int) and extent % shard_count(axes, declared.sizes)
            for extent, axes in zip(shape, origin)
        ):
            del origins[number][value]
            at = index_of(graph).maker(number, value)
            if at is not None and (op := body.ops[at]).form in ("call", "cond"):
                slot = op.results.index(value)
                pending += [(r.body, graph.bodies[r.body].outputs[slot]) for r in op.regions]


def _root_inputs(graph: Graph, declared: Declared) -> Shardings:
    """The arguments' shardings. One with none takes that which its every use asks for."""
    root, number = graph.root, len(graph.bodies) - 1
    asked: dict[int, list[Sharding | None]] = {value: [] for value in root.inputs}
    for at, op in enumerate(root.ops):
        stated = declared.equations.get((number, at), _SILENT)
        for slot, value in enumerate(op.operands):
            if value in asked:
                asked[value].append(_at(stated.operands, slot))
    return [
        _agreed(asked[value]) if (own := _at(declared.inputs, at)) is None else own
        for at, value in enumerate(root.inputs)
    ]


def _passed(port: Port, op: Op, stated: Stated, known: dict[int, Sharding]) -> Sharding | None:
    if port.slot is None or port.role not in ("pass", "each"):
        return None
    sharding = _at(stated.operands, port.slot)
    sharding = known.get(op.operands[port.slot]) if sharding is None else sharding
    if port.role == "each":  # A slice is laid out as its stack, unless that is split by slice.
        return sharding[1:] if sharding and not sharding[0] else None
    return sharding


def _filled(body: Body, known: dict[int, Sharding]) -> Body:
    values = list(body.values)
    for index, sharding in known.items():
        value = values[index]
        # In a mesh with both kinds of axis, a constraint says nothing of the explicit ones.
        explicit = {axis for axes in value.type.sharding or () for axis in axes}
        if value.type.kind == "array" and explicit <= {axis for axes in sharding for axis in axes}:
            values[index] = value._replace(type=value.type._replace(sharding=sharding))
    return body._replace(values=tuple(values)) if known else body
