"""`broadcast`: a column meets a vector, and an elementwise operation pairs all with all.

An outer operation is taken to be meant when the user inserted an axis for it, as in `x[:, None]`.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from jpviz._analysis.findings.lookup import is_builtin, maker_of, passed_by_caller, written_bodies
from jpviz._analysis.liveness import liveness_of
from jpviz._ir import Graph, Op, Path, Type, Value, primitives
from jpviz._ir.graph import BACKWARD_PHASES

_LEAST_GROWTH = 8
_HUGE = 2**28
"""A result of this many bytes is reported even if the operands' lengths differ."""
_MOST_STEPS = 64
_RESHAPES = ("broadcast_in_dim", "reshape", "expand_dims")


class Broadcast(NamedTuple):
    path: Path
    operands: list[Value]
    result: Type
    growth: int
    """The result's elements over those of the largest operand."""


def broadcasts(graph: Graph) -> Iterator[Broadcast]:
    liveness = liveness_of(graph)
    for number in written_bodies(graph):
        body = graph.bodies[number]
        values, ops = body.values, body.ops
        for at in liveness.ops[number]:
            op = ops[at]
            if op.primitive in primitives.BINARY:
                shape = values[op.results[0]].type.shape
                if shape == values[op.operands[0]].type.shape:
                    continue
                if shape == values[op.operands[1]].type.shape:
                    continue
            elif not (op.regions and is_builtin(graph, op) and _is_elementwise(op, values)):
                continue
            found = None if op.phase in BACKWARD_PHASES else _as_mistake(graph, number, at)
            if found is not None and not _meets_full_array(graph, number, at):
                yield found


def _is_elementwise(op: Op, values: tuple[Value, ...]) -> bool:
    """Whether a call's result has the shape that its operands broadcast to."""
    if len(op.operands) < 2 or not op.results:
        return False
    shape = values[op.results[0]].type.shape
    shapes = [values[value].type.shape for value in op.operands]
    if shape in shapes or max(map(len, shapes)) != len(shape):
        return False
    columns = zip(*((1,) * (len(shape) - len(own)) + own for own in shapes))
    return all({*column, 1} == {extent, 1} for column, extent in zip(columns, shape))


def _as_mistake(graph: Graph, body: int, at: int) -> Broadcast | None:
    values, op = graph.bodies[body].values, graph.bodies[body].ops[at]
    result = values[op.results[0]].type
    given = [_before_promotion(graph, body, op, v) for v in op.operands if values[v].type.shape]
    given = [value for value in given if values[value].type.size != 1]
    types = [values[value].type for value in given]
    if len(given) < 2 or not result.size or result.nbytes is None:
        return None
    growth = result.size // max(type_.size or 1 for type_ in types)
    lengths = {tuple(extent for extent in type_.shape if extent != 1) for type_ in types}
    ranks = {len(type_.shape) for type_ in types}
    is_mismatch = len(lengths) == 1 and len(ranks) > 1 and len(result.shape) in ranks
    if growth < _LEAST_GROWTH or not (is_mismatch or result.nbytes >= _HUGE):
        return None
    if all(len(type_.shape) < len(result.shape) for type_ in types):  # As under nested vmaps.
        return None
    if any(_has_inserted_axis(graph, body, value) for value in given):
        return None
    return Broadcast(liveness_of(graph).path(body, at), [values[v] for v in given], result, growth)


def _meets_full_array(graph: Graph, number: int, at: int) -> bool:
    """Whether the result is combined with an array that has that shape without any broadcast."""
    body = graph.bodies[number]
    grown = set(body.ops[at].results)
    shape = body.values[body.ops[at].results[0]].type.shape
    pending = []
    for op in body.ops[at + 1 : at + _MOST_STEPS]:
        if op.primitive in primitives.ELEMENTWISE and not grown.isdisjoint(op.operands):
            pending += [value for value in op.operands if value not in grown]
            grown.update(op.results)
    for value in itertools.islice(pending, _MOST_STEPS):
        if body.values[value].type.shape == shape:
            maker = maker_of(graph, number, value)
            if maker is None or maker.primitive in primitives.CONTRACTIONS:
                return True
            if maker.primitive in primitives.ELEMENTWISE:
                pending += maker.operands
    return False


def _before_promotion(graph: Graph, body: int, op: Op, value: int) -> int:
    """The operand as the user gave it, before the same expression raised its rank or type."""
    while (maker := maker_of(graph, body, value)) is not None and maker.frame == op.frame:
        if maker.primitive not in (*_RESHAPES, "convert_element_type"):
            break
        value = maker.operands[0]
    return value


def _has_inserted_axis(graph: Graph, body: int, value: int) -> bool:
    """Whether the user gave an array its axis of size 1, as `x[:, None]` does."""
    pending = [(body, value)]
    for body, value in pending:
        if len(pending) > _MOST_STEPS:
            break
        values = graph.bodies[body].values
        shape, maker = values[value].type.shape, maker_of(graph, body, value)
        if 1 not in shape:
            continue
        if maker is None:
            pending += filter(None, [passed_by_caller(graph, body, value)])
        elif maker.primitive in _RESHAPES:
            before = maker_of(graph, body, maker.operands[0])
            keeps_dims = (
                before and before.frame == maker.frame and before.primitive not in _RESHAPES
            )
            if not keeps_dims:
                return True
        elif maker.form and not is_builtin(graph, maker) and maker.regions[-1].outputs:
            inner = maker.regions[-1].body
            pending.append((inner, graph.bodies[inner].outputs[maker.results.index(value)]))
        elif maker.primitive not in primitives.CONTRACTIONS:
            size_ = values[value].type.size
            pending += [(body, v) for v in maker.operands if values[v].type.size == size_]
    return False
