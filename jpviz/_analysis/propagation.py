"""Sharding propagation: the likely sharding of each value for which the program states none.

XLA's partitioner mostly keeps a dimension split as it passes from operand to result. Estimates per
device assume the same; the picture shows only what is stated.
"""

import ast
import math
import operator
from collections.abc import Container, Generator, Iterator, Sequence
from typing import Any, NamedTuple

from jpviz._analysis.recursion import solved
from jpviz._ir import Body, Graph, Op, Port, primitives
from jpviz._ir.graph import LEAF_OR_KERNEL_FORMS
from jpviz._ir.mesh import Sharding, manual_axes
from jpviz._ir.repetition import running_regions

_STACKED = ("each", "stack")
_Shardings = dict[int, Sharding]


class _Question(NamedTuple):
    body: int
    inputs: tuple[Sharding, ...] = ()
    outputs: tuple[Sharding, ...] = ()
    """What the caller makes of them, where the body alone leaves them unsplit."""


class _Answer(NamedTuple):
    shardings: _Shardings
    wanted: _Shardings
    """For the inputs, also the shardings that their uses imply."""


_Steps = Generator[_Question, _Answer, _Shardings]


def likely_shardings(graph: Graph, unsplit: Container[tuple[int, int]]) -> dict[int, _Shardings]:
    """Shardings by body and value. A body with several calls is laid out as in its first.

    `unsplit` are the operations, by body and index, that every device is known to compute whole.
    """
    answers = solved(_Question(len(graph.bodies) - 1), lambda q: _propagated(graph, unsplit, q))
    found: dict[int, _Shardings] = {}
    for question in sorted(answers, key=lambda question: not question.outputs):
        found.setdefault(question.body, answers[question].shardings)
    return found


def _propagated(
    graph: Graph, unsplit: Container[tuple[int, int]], question: _Question
) -> Generator[_Question, _Answer, _Answer]:
    body = graph.bodies[question.body]
    stated = {
        at: v.type.sharding for at, v in enumerate(body.values) if v.type.sharding is not None
    }
    shardings = dict(stated)
    _extend(shardings, dict(zip(body.inputs, question.inputs)))
    calls: dict[int, list[_Question]] = {}
    for at, op in enumerate(body.ops):
        if (question.body, at) in unsplit:
            shardings |= {value: stated.get(value, ()) for value in op.results}
        elif op.form == "mapped":
            _extend(shardings, (yield from _through_map(graph, body, op, shardings)))
        elif op.form not in LEAF_OR_KERNEL_FORMS:
            calls[at] = [
                _Question(region.body, _inside(region.inputs, op.operands, shardings))
                for _, region in running_regions(op)
            ]
            _extend(shardings, (yield from _through_call(graph, op, calls[at])))
        elif not shardings.keys().isdisjoint(op.operands):
            _extend(shardings, {v: _of_result(body, op, v, shardings) for v in op.results})
    forward = dict(shardings)
    _extend(shardings, dict(zip(body.outputs, question.outputs)))
    for at, op in reversed(list(enumerate(body.ops))):
        if at in calls:
            later = {v: shardings[v] for v in op.results if v in shardings and v not in forward}
            _extend(shardings, (yield from _back_through_call(graph, op, calls[at], later)))
        elif not op.regions and op.results and any(shardings.get(op.results[0], ())):
            _propagate_back(body, op, shardings)
    entering = {value: forward.get(value, ()) for value in body.inputs + body.consts}
    return _Answer(shardings | entering, shardings)


def _extend(shardings: _Shardings, found: _Shardings) -> None:
    shardings.update((v, split) for v, split in found.items() if any(split) and v not in shardings)


def _through_call(graph: Graph, op: Op, questions: list[_Question]) -> _Steps:
    """The shardings of a call's results, and of operands that a shard_map inside lays out."""
    found: _Shardings = {}
    for (_, region), question in zip(running_regions(op), questions):
        inner, answer = graph.bodies[region.body], (yield question)
        found |= _outside(region.inputs, inner.inputs, op.operands, answer.shardings)
        found |= _outside(region.outputs, inner.outputs, op.results, answer.shardings)
    return found


def _back_through_call(
    graph: Graph, op: Op, questions: list[_Question], results: _Shardings
) -> _Steps:
    """The shardings of a call's operands that follow from their uses, and from its results'."""
    found: _Shardings = {}
    for (_, region), question in zip(running_regions(op), questions):
        outputs = _inside(region.outputs, op.results, results) if results else ()
        answer = yield question._replace(outputs=outputs)
        found |= _outside(
            region.inputs, graph.bodies[region.body].inputs, op.operands, answer.wanted
        )
    return found


def _inside(ports: Sequence[Port], outer: Sequence[int], known: _Shardings) -> tuple[Sharding, ...]:
    """The sharding of what each port is within its region."""
    return tuple(
        () if port.slot is None else known.get(outer[port.slot], ())[port.role in _STACKED :]
        for port in ports
    )


def _outside(
    ports: Sequence[Port], inner: Sequence[int], outer: Sequence[int], known: _Shardings
) -> _Shardings:
    return {
        outer[port.slot]: ((), *known[value]) if port.role in _STACKED else known[value]
        for port, value in zip(ports, inner)
        if port.slot is not None and any(known.get(value, ()))
    }


def _through_map(graph: Graph, body: Body, op: Op, shardings: _Shardings) -> _Steps:
    """The shardings of a shard_map's results: their specs, and the axes that it leaves alone."""
    (region,) = op.regions
    inner, manual = graph.bodies[region.body], manual_axes(op)
    given = (
        tuple(tuple(a for a in axes if a not in manual) for axes in shardings.get(value, ()))
        for value in op.operands
    )
    inside, _ = yield _Question(region.body, tuple(given) if op.primitive == "shard_map" else ())
    found: _Shardings = {}
    for port, outer, value in zip(
        region.inputs + region.outputs, op.operands + op.results, inner.inputs + inner.outputs
    ):
        spec, further = _of_spec(port, body, outer), inside.get(value, ())
        found[outer] = (
            tuple(map(operator.add, spec, further)) if len(further) == len(spec) else spec
        )
    return found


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
