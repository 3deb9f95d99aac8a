"""Sharding propagation: the likely sharding of each value for which the program states none.

XLA's partitioner mostly keeps a dimension split as it passes from operand to result. Estimates per
device assume the same; the picture shows only what is stated.
"""

import ast
import math
import operator
from collections.abc import Container, Generator, Iterator
from typing import Any

from jpviz._analysis.recursion import solved
from jpviz._ir import Body, Graph, Op, Port, primitives
from jpviz._ir.graph import LEAF_OR_KERNEL_FORMS
from jpviz._ir.mesh import Sharding, manual_axes
from jpviz._ir.repetition import running_regions

_Shardings = dict[int, Sharding]
_Question = tuple[int, tuple[Sharding, ...]]


def likely_shardings(graph: Graph, unsplit: Container[tuple[int, int]]) -> dict[int, _Shardings]:
    """Shardings by body and value. A body with several calls is laid out as in its first.

    `unsplit` are the operations, by body and index, that every device is known to compute whole.
    """
    root: _Question = (len(graph.bodies) - 1, ())
    found: dict[int, _Shardings] = {}
    for (body, _), shardings in solved(
        root, lambda asked: _propagated(graph, unsplit, *asked)
    ).items():
        found.setdefault(body, shardings)
    return found


def _propagated(
    graph: Graph, unsplit: Container[tuple[int, int]], number: int, given: tuple[Sharding, ...]
) -> Generator[_Question, _Shardings, _Shardings]:
    body = graph.bodies[number]
    stated = {
        at: v.type.sharding for at, v in enumerate(body.values) if v.type.sharding is not None
    }
    shardings = {
        value: sharding for value, sharding in zip(body.inputs, given) if any(sharding)
    } | stated
    for at, op in enumerate(body.ops):
        found: _Shardings = {}
        if (number, at) in unsplit:
            shardings |= {value: stated.get(value, ()) for value in op.results}
        elif op.form == "mapped":
            found = yield from _through_map(graph, body, op, shardings)
        elif op.form not in LEAF_OR_KERNEL_FORMS:
            found = yield from _through_call(graph, op, shardings)
        elif not shardings.keys().isdisjoint(op.operands):
            found = {result: _of_result(body, op, result, shardings) for result in op.results}
        shardings.update(
            (v, sharding) for v, sharding in found.items() if any(sharding) and v not in shardings
        )
    entering = {value: shardings.get(value, ()) for value in body.inputs + body.consts}
    for op in reversed(body.ops):
        if not op.regions and op.results and any(shardings.get(op.results[0], ())):
            _propagate_back(body, op, shardings)
    return shardings | entering


def _through_call(
    graph: Graph, op: Op, shardings: _Shardings
) -> Generator[_Question, _Shardings, _Shardings]:
    """The shardings of a call's results, and of operands that a shard_map inside lays out."""
    found: _Shardings = {}
    for _, region in running_regions(op):
        inner = graph.bodies[region.body]
        inside = yield region.body, tuple(_entering(p, op, shardings) for p in region.inputs)
        for ports, values, outside in (
            (region.inputs, inner.inputs, op.operands),
            (region.outputs, inner.outputs, op.results),
        ):
            for port, value in zip(ports, values):
                if port.slot is not None and any(inside.get(value, ())):
                    is_stacked = port.role in ("each", "stack")
                    found[outside[port.slot]] = (
                        ((), *inside[value]) if is_stacked else inside[value]
                    )
    return found


def _through_map(
    graph: Graph, body: Body, op: Op, shardings: _Shardings
) -> Generator[_Question, _Shardings, _Shardings]:
    """A value is split by its spec, and further by the axes that this map leaves alone."""
    (region,) = op.regions
    inner, manual = graph.bodies[region.body], manual_axes(op)
    given = (
        tuple(tuple(a for a in axes if a not in manual) for axes in shardings.get(value, ()))
        for value in op.operands
    )
    inside = yield region.body, tuple(given) if op.primitive == "shard_map" else ()
    found: _Shardings = {}
    for port, outer, value in zip(
        region.inputs + region.outputs, op.operands + op.results, inner.inputs + inner.outputs
    ):
        spec, further = _of_spec(port, body, outer), inside.get(value, ())
        found[outer] = (
            tuple(map(operator.add, spec, further)) if len(further) == len(spec) else spec
        )
    return found


def _entering(port: Port, op: Op, shardings: _Shardings) -> Sharding:
    sharding = () if port.slot is None else shardings.get(op.operands[port.slot], ())
    return sharding[1:] if port.role == "each" else sharding


def _of_spec(port: Port, body: Body, value: int) -> Sharding:
    try:
        entries = ast.literal_eval(f"[{port.note[2:-1]}]")
    except (SyntaxError, ValueError):
        return ()
    rank = len(body.values[value].type.shape)
    return tuple((e,) if isinstance(e, str) else e or () for e in [*entries, *[None] * rank][:rank])


def _of_result(body: Body, op: Op, result: int, shardings: _Shardings) -> Sharding:
    """A result's sharding. Where two operands use one axis differently, the larger wins."""
    sharding: list[tuple[str, ...]] = [()] * len(body.values[result].type.shape)
    known = [slot for slot, value in enumerate(op.operands) if any(shardings.get(value, ()))]
    for slot in sorted(known, key=lambda slot: -(body.values[op.operands[slot]].type.size or 0)):
        for before, after in _kept_dimensions(body, op, slot, result):
            axes = shardings[op.operands[slot]][before]
            if not sharding[after] and all(set(axes).isdisjoint(taken) for taken in sharding):
                sharding[after] = axes
    return tuple(sharding)


def _propagate_back(body: Body, op: Op, shardings: _Shardings) -> None:
    """Give an operand its result's sharding, as a gradient takes its parameter's."""
    result = op.results[0]
    for slot, value in enumerate(op.operands):
        type_ = body.values[value].type
        if value not in shardings and type_.size == body.values[result].type.size:
            sharding: list[tuple[str, ...]] = [()] * len(type_.shape)
            for before, after in _kept_dimensions(body, op, slot, result):
                sharding[before] = shardings[result][after]
            if (
                any(sharding)
                and op.primitive not in primitives.CONTRACTIONS | primitives.PLACEMENTS
            ):
                shardings[value] = tuple(sharding)


def _kept_dimensions(body: Body, op: Op, slot: int, result: int) -> Iterator[tuple[int, int]]:
    """Each dimension of an operand that lives on in a result, with its place there."""
    before, after = body.values[op.operands[slot]].type.shape, body.values[result].type.shape
    params: dict[str, Any] = dict(op.params)
    pairs: Any = zip(range(len(before)), range(len(after)))
    if op.primitive == "reshape":
        yield from _reshaped(before, after)
        return
    if op.primitive == "dot_general":
        contracted, batch = (sides[slot] for sides in params["dimension_numbers"])
        free = [at for at in range(len(before)) if at not in contracted + batch]
        first = len(after) - len(free) if slot else len(batch)
        pairs = zip([*batch, *free], [*range(len(batch)), *range(first, len(after))])
    elif op.primitive == "transpose":
        pairs = zip(params["permutation"], range(len(after)))
    elif op.primitive == "broadcast_in_dim" and slot == 0:
        pairs = enumerate(params["broadcast_dimensions"])
    elif op.primitive in primitives.REDUCTIONS or op.primitive == "squeeze":
        dropped = params.get("axes", params.get("dimensions", ()))
        pairs = zip((at for at in range(len(before)) if at not in dropped), range(len(after)))
    yield from ((old, new) for old, new in pairs if before[old] == after[new])


def _reshaped(before: tuple[Any, ...], after: tuple[Any, ...]) -> Iterator[tuple[int, int]]:
    """Dimensions that start at the same stride."""
    if all(isinstance(extent, int) for extent in before + after):
        starts = {math.prod(after[:at]): at for at, extent in enumerate(after) if extent > 1}
        for at, extent in enumerate(before):
            if extent > 1 and (start := math.prod(before[:at])) in starts:
                yield at, starts[start]
