"""Carries that grow without bound."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from jpviz._analysis.values.flow import downstream, source_of_value
from jpviz._ir import Graph, Path, call_stack, path_of, source_of
from jpviz._ir.cache import per_graph
from jpviz._ir.run import Carry
from jpviz._ir.sites import ValueKey, op_at, summary_at

_LEAST_SIZE = 1e7
_LEAST_GROWTH = 1e6
_RISES = 4
"""This many of the last tenfold rises must come at a steady or quickening pace."""
_SCALING = ("mul", "div", "dot_general")


class Carried(NamedTuple):
    """A carry, found in the graph."""

    loop: Path
    record: Carry
    name: str
    update: Path
    """The operation that makes its next value; the loop, if none does."""
    next_value: ValueKey


class BlowUp(NamedTuple):
    loop: Path
    carry: Carried
    rate: float
    """The factor in each of the last trips."""
    size: float
    trips: int
    overflows: bool


@per_graph
def carries_of(graph: Graph) -> list[Carried]:
    found = []
    for record in graph.run.carries if graph.run else ():
        loop = path_of(record.place) or ()
        op = op_at(graph, loop)
        region, body = op.regions[-1], graph.bodies[op.regions[-1].body]
        inputs = region.carries(body.inputs)
        inside, output = (*loop, len(op.regions) - 1), body.outputs[record.position]
        name = body.values[output].name or body.values[inputs[record.position]].name
        update = source_of_value(graph, (inside, output))[1]
        found.append(Carried(loop, record, name, update or loop, (inside, output)))
    return found


@per_graph
def blow_ups(graph: Graph) -> list[BlowUp]:
    """The carry that blows up most in each loop. Loops around a reported one are left out."""
    found = [one for carried in carries_of(graph) if (one := _blow_up(graph, carried))]
    chosen: list[BlowUp] = []
    for one in sorted(found, key=lambda one: (-len(one.loop), not one.carry.name, -one.size)):
        # A gradient blows up in the backward loop because the value did in the forward one.
        if not any(_is_same_loop(graph, one.loop, other.loop) for other in chosen):
            chosen.append(one)
    return chosen


def _is_same_loop(graph: Graph, loop: Path, other: Path) -> bool:
    """Whether `other` is inside `loop`, or comes from the same line."""
    source = source_of(graph, loop)
    return other[: len(loop)] == loop or (source != "" and source == source_of(graph, other))


def _blow_up(graph: Graph, carried: Carried) -> BlowUp | None:
    points = [(trip, size) for trip, size in carried.record.sizes if 0 < size < math.inf]
    overflows = carried.record.sizes[-1][1] == math.inf
    rises = _tenfold_rises(points)
    if len(rises) <= _RISES or _has_a_limit(graph, carried) or _is_by_design(graph, carried):
        return None
    (last_trip, peak), (first_trip, start) = rises[0], rises[_RISES]
    is_large = peak >= _LEAST_SIZE and peak >= _LEAST_GROWTH * min(size for _, size in points)
    if not (is_large or overflows) or points[-1][1] < peak / 100 or last_trip <= first_trip:
        return None
    # A power of the trip count takes ever longer to grow tenfold, and a plateau never does.
    last, first = points[-1][0] - rises[1][0], rises[_RISES - 1][0] - first_trip
    if last > 2 * first + 1 or _is_scaled_away(graph, carried, peak):
        return None
    rate = (peak / start) ** (1 / (last_trip - first_trip))
    return BlowUp(carried.loop, carried, rate, peak, last_trip, overflows)


def _tenfold_rises(points: Sequence[tuple[int, float]]) -> list[tuple[int, float]]:
    """The peak, then going back, each point where the size was last a tenth of the one before."""
    records: list[tuple[int, float]] = []
    for trip, size in points:
        records.append((trip, max(size, records[-1][1]) if records else size))
    rises = [max(points, key=lambda point: point[1])] if points else []
    for trip, size in reversed(records):
        if size <= rises[-1][1] / 10:
            rises.append((trip, size))
    return rises


def _is_by_design(graph: Graph, carried: Carried) -> bool:
    """Whether the results stay small, and the carry is a library's or independent of the inputs."""
    if graph.bodies[op_at(graph, carried.loop).regions[-1].body].origin == "jax":
        return True
    results = [summary_at(graph, ((), output)) for output in graph.root.outputs]
    are_small = (one.magnitude < _LEAST_GROWTH and one.finite == one.elements for one in results)
    if not all(are_small) or not any(one.elements for one in results):
        return False
    is_in_library = any(frame.library for frame in call_stack(graph, carried.update)[:1])
    return is_in_library or not _depends_on_inputs(graph, carried.update)


def _depends_on_inputs(graph: Graph, operation: Path) -> bool:
    steps = downstream(graph, (((), value) for value in graph.root.inputs))
    return any(through == operation for _, through in steps)


def _is_scaled_away(graph: Graph, carried: Carried, peak: float) -> bool:
    """Whether the results see the carry only in small products or quotients, as in x**n / n!.

    Dividing a carry by its own norm does not count: that only hides its growth.
    """

    def shrinks(path: Path) -> bool:
        op = op_at(graph, path)
        if op.primitive not in _SCALING:
            return False
        result = summary_at(graph, (path[:-1], op.results[0]))
        return result.finite == result.elements and result.magnitude <= peak / _LEAST_GROWTH

    steps = list(downstream(graph, [carried.next_value], lambda path: not shrinks(path)))
    scalings = {path for _, path in steps if path and shrinks(path)}
    large = {carried.next_value, *(key for key, path in steps if path not in scalings)}
    if not scalings or any(((), output) in large for output in graph.root.outputs):
        return False
    return not any(
        all((path[:-1], operand) in large for operand in op_at(graph, path).operands)
        for path in scalings
    )


def _has_a_limit(graph: Graph, carried: Carried) -> bool:
    """Whether the loop's whole test is a comparison of this carry, as in `while x < limit`."""
    op = op_at(graph, carried.loop)
    if op.form != "while":
        return False
    test = graph.bodies[op.regions[0].body]
    inputs = op.regions[0].carries(test.inputs)
    compared = test.ops[-1] if test.ops else None
    smaller = {"lt": 0, "le": 0, "gt": 1, "ge": 1}.get(compared.primitive) if compared else None
    if compared is None or smaller is None:
        return False
    return inputs[carried.record.position] in compared.operands[smaller : smaller + 1]
