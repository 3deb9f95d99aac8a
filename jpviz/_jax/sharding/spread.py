"""Carrying stated shardings across the borders of calls, branches and loops.

Only the array that a sharding was stated for gets it. What an operation makes of sharded operands
is the compiler's choice, and is not guessed.
"""

from collections.abc import Iterable
from typing import TypeVar

from jpviz._ir import Body, Graph, Op, Port
from jpviz._jax.sharding.declared import Declared, Split, Splits, Stated

Origin = Split | int | None
"""A value's sharding, or the position of the input of its body that it is."""

_T = TypeVar("_T")
_SILENT = Stated((), ())


def with_shardings(graph: Graph, declared: Declared, outputs: Splits = ()) -> Graph:
    """`outputs` are the shardings that the compiler chose for the function's results."""
    bodies, root = list(graph.bodies), len(graph.bodies) - 1
    origins: list[dict[int, Origin]] = []
    for number in range(len(bodies)):
        origins.append(_origins(graph, number, declared, origins))
    for value, split in zip(graph.root.outputs, outputs):
        origins[root].setdefault(value, split)
    given = {root: _root_inputs(graph, declared)}
    for number in range(root, -1, -1):
        body, inputs = bodies[number], given.get(number, ())
        known: dict[int, Split] = {}
        for value, origin in origins[number].items():
            split = _at(inputs, origin) if isinstance(origin, int) else origin
            if split is not None and body.values[value].literal is None:
                known[value] = split
        for at, op in enumerate(body.ops):
            for region in op.regions:
                stated = declared.equations.get((number, at), _SILENT)
                passed = [_passed(port, op, stated, known) for port in region.inputs]
                # A body is stored once, so it keeps only what all its calls agree on.
                before = given.get(region.body, passed)
                given[region.body] = [a if a == b else None for a, b in zip(before, passed)]
        bodies[number] = _filled(body, known)
    return graph._replace(bodies=tuple(bodies), mesh=tuple(declared.sizes.items()))


def _at(splits: Splits, position: int) -> Split | None:
    return splits[position] if position < len(splits) else None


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


def _root_inputs(graph: Graph, declared: Declared) -> Splits:
    """An argument with no layout of its own takes the one that its every use asks for."""
    root, number = graph.root, len(graph.bodies) - 1
    asked: dict[int, list[Split | None]] = {value: [] for value in root.inputs}
    for at, op in enumerate(root.ops):
        stated = declared.equations.get((number, at), _SILENT)
        for slot, value in enumerate(op.operands):
            if value in asked:
                asked[value].append(_at(stated.operands, slot))
    return [
        _agreed(asked[value]) if (own := _at(declared.inputs, at)) is None else own
        for at, value in enumerate(root.inputs)
    ]


def _passed(port: Port, op: Op, stated: Stated, known: dict[int, Split]) -> Split | None:
    if port.slot is None or port.role not in ("pass", "each"):
        return None
    split = _at(stated.operands, port.slot)
    split = known.get(op.operands[port.slot]) if split is None else split
    if port.role == "each":  # A slice is laid out as its stack, unless that is split by slice.
        return split[1:] if split and not split[0] else None
    return split


def _filled(body: Body, known: dict[int, Split]) -> Body:
    values = list(body.values)
    for index, split in known.items():
        value = values[index]
        # In a mesh with both kinds of axis, a constraint says nothing of the explicit ones.
        explicit = {axis for axes in value.type.sharding or () for axis in axes}
        if value.type.kind == "array" and explicit <= {axis for axes in split for axis in axes}:
            values[index] = value._replace(type=value.type._replace(sharding=split))
    return body._replace(values=tuple(values)) if known else body
