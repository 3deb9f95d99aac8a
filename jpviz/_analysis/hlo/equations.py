"""Following a value back through the graph's equations, across calls."""

from collections.abc import Iterator
from itertools import islice

from jpviz._ir import Graph, Path, Type, ops_along, primitives
from jpviz._ir.index import index_of
from jpviz._ir.sites import op_at

INPUT: Path = ()
"""Stands for an input of the function, which no equation makes."""
_LAYOUT = primitives.VIEWS | primitives.PLACEMENTS | {"transpose", "convert_element_type"}
_FURTHEST = 64
"""How many equations to look at."""


def types_at(graph: Graph, path: Path) -> tuple[list[Type], list[Type]]:
    """The types of an equation's operands, and of its results."""
    body, _, op = ops_along(graph, path)[-1]
    values = graph.bodies[body].values
    return [values[at].type for at in op.operands], [values[at].type for at in op.results]


def product_under_layout(graph: Graph, path: Path) -> Path | None:
    """The product whose result an equation is, or only transposes, reshapes or casts."""
    found: Path | None = path
    while found and (op := op_at(graph, found)).primitive in _LAYOUT and len(op.operands) == 1:
        found = _maker(graph, found, op.operands[0])
    return found if found and op.primitive in primitives.CONTRACTIONS else None


def type_as_used(graph: Graph, path: Path) -> Type | None:
    """The type of an equation's result, after a transpose that is all that reads it.

    JAX computes the gradient of a product's right operand transposed, and turns it back.
    """
    number, _, op = ops_along(graph, path)[-1]
    if len(op.results) != 1:
        return None
    body, (value,) = graph.bodies[number], op.results
    users = [other for other in body.ops[path[-1] :] if value in other.operands]
    if [user.primitive for user in users] == ["transpose"] and value not in body.outputs:
        value = users[0].results[0]
    return body.values[value].type


def upstream(graph: Graph, start: Path) -> Iterator[Path]:
    """The equation and the nearest of those that feed it, nearest first."""
    pending, seen = [start], {start}
    for path in islice(pending, _FURTHEST):
        yield path
        for value in op_at(graph, path).operands if path else ():
            maker = _maker(graph, path, value)
            if maker is not None and maker not in seen:
                seen.add(maker)
                pending.append(maker)


def _maker(graph: Graph, user: Path, value: int) -> Path | None:
    """The equation that made a value of the same body as `user`; None for a constant."""
    index = index_of(graph)
    while True:
        *owners, (body, _, _) = ops_along(graph, user)
        if (position := index.position(body, value)) is not None:
            if not owners:
                return INPUT
            owner = owners[-1][2]
            slot = owner.regions[user[-2]].inputs[position].slot
            if slot is None:
                return None
            user, value = user[:-2], owner.operands[slot]
            continue
        at = index.maker(body, value)
        if at is None:
            return None
        op, user = graph.bodies[body].ops[at], (*user[:-1], at)
        inner = graph.bodies[op.regions[0].body] if op.form == "call" else None
        if inner is None or not inner.ops:
            return user
        user, value = (*user, 0, len(inner.ops) - 1), inner.outputs[op.results.index(value)]
