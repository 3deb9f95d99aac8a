"""Following a value through the program, in and out of calls and round loops."""

from collections.abc import Callable, Iterable, Iterator

from jpviz._ir import Graph, Path
from jpviz._ir.cache import per_graph
from jpviz._ir.graph import LEAF_OR_KERNEL_FORMS
from jpviz._ir.index import index_of
from jpviz._ir.sites import ValueKey, body_at, op_at


@per_graph
def _users(graph: Graph, body: int) -> dict[int, list[tuple[int, int]]]:
    users: dict[int, list[tuple[int, int]]] = {}
    for at, op in enumerate(graph.bodies[body].ops):
        for slot, value in enumerate(op.operands):
            users.setdefault(value, []).append((at, slot))
    return users


def onward(graph: Graph, key: ValueKey) -> Iterator[tuple[ValueKey, Path | None]]:
    """The values that directly use one, each with its operation, or None across a body's border."""
    prefix, value = key
    number = body_at(graph, prefix)
    for at, slot in _users(graph, number).get(value, ()):
        op, path = graph.bodies[number].ops[at], (*prefix, at)
        if op.form in LEAF_OR_KERNEL_FORMS:
            written = [ref for verb, ref in op.ref_accesses() if verb == "write"]
            yield from (((prefix, result), path) for result in (*op.results, *written))
            continue
        for which, region in enumerate(op.regions):
            carries = region.carry_slots()
            if slot in carries:  # A loop may make no trip.
                yield (prefix, op.results[carries.index(slot)]), None
            for inside, port in zip(graph.bodies[region.body].inputs, region.inputs):
                if port.slot == slot:
                    yield ((*path, which), inside), None
    if prefix:
        yield from ((outside, None) for outside in _outward(graph, key))


def downstream(
    graph: Graph, starts: Iterable[ValueKey], can_pass: Callable[[Path], bool] = lambda _: True
) -> Iterator[tuple[ValueKey, Path | None]]:
    """The steps `onward` from some values, stopping after each operation that it cannot pass."""
    waiting = list(starts)
    seen = set(waiting)
    while waiting:
        for key, through in onward(graph, waiting.pop()):
            yield key, through
            if key not in seen and (through is None or can_pass(through)):
                seen.add(key)
                waiting.append(key)


def _outward(graph: Graph, key: ValueKey) -> Iterator[ValueKey]:
    prefix, value = key
    owner = op_at(graph, prefix[:-1])
    region = owner.regions[prefix[-1]]
    body = graph.bodies[region.body]
    carried = region.carries(body.inputs)
    for inside, port in zip(body.outputs, region.outputs):
        if inside == value and port.slot is not None:
            yield prefix[:-2], owner.results[port.slot]
            if port.role == "carry":
                yield from ((prefix, again) for again in carried[port.slot : port.slot + 1])
    if body.values[value].type.kind == "ref":  # What is written to it is seen outside.
        for inside, port in zip(body.inputs, region.inputs):
            if inside == value and port.slot is not None:
                yield prefix[:-2], owner.operands[port.slot]


def source_of_value(graph: Graph, key: ValueKey) -> tuple[ValueKey, Path | None]:
    """The same value where it was made, through any calls, and the operation that made it."""
    index = index_of(graph)
    while True:
        prefix, value = key
        number = body_at(graph, prefix)
        if (at := index.maker(number, value)) is not None:
            op = graph.bodies[number].ops[at]
            outputs = graph.bodies[op.regions[0].body].outputs if op.form == "call" else ()
            if len(outputs) != len(op.results):
                return key, (*prefix, at)
            key = (*prefix, at, 0), outputs[op.results.index(value)]
            continue
        position = index.position(number, value)
        if position is None or not prefix:
            return key, None
        owner = op_at(graph, prefix[:-1])
        port = owner.regions[prefix[-1]].inputs[position]
        if port.role != "pass" or port.slot is None:
            return key, None
        key = prefix[:-2], owner.operands[port.slot]
