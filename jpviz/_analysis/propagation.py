"""The likely sharding of the values whose sharding the program does not state.

XLA's partitioner mostly keeps a dimension split as it passes from operand to result. Estimates per
device assume the same; the picture shows only what is stated.
"""

import ast
import math
import operator
from collections.abc import Generator, Iterator
from typing import Any

from jpviz._analysis.liveness import running_regions, solved
from jpviz._analysis.parallel.collectives import manual_axes
from jpviz._ir import Body, Graph, Op, Port, primitives

Split = tuple[tuple[str, ...], ...]
_Splits = dict[int, Split]
_Question = tuple[int, tuple[Split, ...]]


def likely_splits(graph: Graph) -> dict[int, _Splits]:
    """By body and value. A body that is called in several ways has the splits of its first call."""
    root: _Question = (len(graph.bodies) - 1, ())
    found: dict[int, _Splits] = {}
    for (body, _), splits in solved(root, lambda asked: _spread(graph, *asked)).items():
        found.setdefault(body, splits)
    return found


def _spread(
    graph: Graph, number: int, given: tuple[Split, ...]
) -> Generator[_Question, _Splits, _Splits]:
    body = graph.bodies[number]
    stated = {
        at: v.type.sharding for at, v in enumerate(body.values) if v.type.sharding is not None
    }
    splits = {value: split for value, split in zip(body.inputs, given) if any(split)} | stated
    for op in body.ops:
        found: _Splits = {}
        if op.form == "mapped":
            found = yield from _through_map(graph, body, op, splits)
        elif op.form not in ("", "opaque", "kernel"):
            found = yield from _through_call(graph, op, splits)
        elif not splits.keys().isdisjoint(op.operands):
            found = {result: _of_result(body, op, result, splits) for result in op.results}
        splits.update((v, split) for v, split in found.items() if any(split) and v not in splits)
    entering = {value: splits.get(value, ()) for value in body.inputs + body.consts}
    for op in reversed(body.ops):
        if not op.regions and op.results and any(splits.get(op.results[0], ())):
            _take_back(body, op, splits)
    return splits | entering


def _through_call(graph: Graph, op: Op, splits: _Splits) -> Generator[_Question, _Splits, _Splits]:
    """The results, and the operands that only a shard_map inside lays out."""
    found: _Splits = {}
    for _, region in running_regions(op):
        inner = graph.bodies[region.body]
        inside = yield region.body, tuple(_entering(p, op, splits) for p in region.inputs)
        for ports, values, outside in (
            (region.inputs, inner.inputs, op.operands),
            (region.outputs, inner.outputs, op.results),
        ):
            for port, value in zip(ports, values):
                if port.slot is not None and any(inside.get(value, ())):
                    is_stacked = port.role in ("each", "stack")
                    found[outside[port.slot]] = ((),) * is_stacked + inside[value]
    return found


def _through_map(
    graph: Graph, body: Body, op: Op, splits: _Splits
) -> Generator[_Question, _Splits, _Splits]:
    """A value is split by its spec, and further by the axes that this map leaves alone."""
    (region,) = op.regions
    inner, manual = graph.bodies[region.body], manual_axes(op)
    given = (
        tuple(tuple(a for a in axes if a not in manual) for axes in splits.get(value, ()))
        for value in op.operands
    )
    inside = yield region.body, tuple(given) if op.primitive == "shard_map" else ()
    found: _Splits = {}
    for port, outer, value in zip(
        region.inputs + region.outputs, op.operands + op.results, inner.inputs + inner.outputs
    ):
        spec, further = _of_spec(port, body, outer), inside.get(value, ())
        found[outer] = (
            tuple(map(operator.add, spec, further)) if len(further) == len(spec) else spec
        )
    return found


def _entering(port: Port, op: Op, splits: _Splits) -> Split:
    split = () if port.slot is None else splits.get(op.operands[port.slot], ())
    return split[1:] if port.role == "each" else split


def _of_spec(port: Port, body: Body, value: int) -> Split:
    try:
        entries = ast.literal_eval(f"[{port.note[2:-1]}]")
    except (SyntaxError, ValueError):
        return ()
    rank = len(body.values[value].type.shape)
    return tuple((e,) if isinstance(e, str) else e or () for e in [*entries, *[None] * rank][:rank])


def _of_result(body: Body, op: Op, result: int, splits: _Splits) -> Split:
    """Where two operands use one axis differently, the larger has its way."""
    split: list[tuple[str, ...]] = [()] * len(body.values[result].type.shape)
    known = [slot for slot, value in enumerate(op.operands) if any(splits.get(value, ()))]
    for slot in sorted(known, key=lambda slot: -(body.values[op.operands[slot]].type.size or 0)):
        for before, after in _kept_dimensions(body, op, slot, result):
            axes = splits[op.operands[slot]][before]
            if not split[after] and all(set(axes).isdisjoint(taken) for taken in split):
                split[after] = axes
    return tuple(split)


def _take_back(body: Body, op: Op, splits: _Splits) -> None:
    """A value that only becomes a split one is made split, as a gradient is for its parameter."""
    result = op.results[0]
    for slot, value in enumerate(op.operands):
        type_ = body.values[value].type
        if value not in splits and type_.size == body.values[result].type.size:
            split: list[tuple[str, ...]] = [()] * len(type_.shape)
            for before, after in _kept_dimensions(body, op, slot, result):
                split[before] = splits[result][after]
            if any(split) and op.primitive not in primitives.CONTRACTIONS | primitives.PLACEMENTS:
                splits[value] = tuple(split)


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
