"""Carries that grow without bound."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from jpviz._analysis.values.flow import onward, source_of_value
from jpviz._ir import Graph, Path, call_stack, path_of, source_of
from jpviz._ir.cache import per_graph
from jpviz._ir.run import Carry
from jpviz._ir.sites import Key, op_at, summary_at

_LEAST_SIZE = 1e7
_LEAST_GROWTH = 1e6
_STRIDES = 4
"""So many of the last tenfold rises must come at a steady or quickening pace."""


class Carried(NamedTuple):
    """A carry, found in the graph."""

    loop: Path
    record: Carry
    name: str
    update: Path
    """The operation that makes its next value; the loop, if none does."""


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
        inputs = [value for value, port in zip(body.inputs, region.inputs) if port.role == "carry"]
        inside, output = (*loop, len(op.regions) - 1), body.outputs[record.position]
        name = body.values[output].name or body.values[inputs[record.position]].name
        update = source_of_value(graph, (inside, output))[1]
        found.append(Carried(loop, record, name, update or loop))
    return found


@per_graph
def blow_ups(graph: Graph) -> list[BlowUp]:
    """For each loop, the carry that gets largest. An inner loop speaks for those round it."""
    found = [one for carried in carries_of(graph) if (one := _blow_up(graph, carried))]
    chosen: list[BlowUp] = []
    for one in sorted(found, key=lambda one: (-len(one.loop), not one.carry.name, -one.size)):
        # A gradient blows up in the backward loop because the value did in the forward one.
        if not any(_is_akin(graph, one.loop, other.loop) for other in chosen):
            chosen.append(one)
    return chosen


def _is_akin(graph: Graph, loop: Path, other: Path) -> bool:
    return other[: len(loop)] == loop or "" != source_of(graph, loop) == source_of(graph, other)


def _blow_up(graph: Graph, carried: Carried) -> BlowUp | None:
    points = [(trip, size) for trip, size in carried.record.sizes if 0 < size < math.inf]
    overflows = carried.record.sizes[-1][1] == math.inf
    strides = _strides(points)
    if len(strides) <= _STRIDES or _has_a_limit(graph, carried) or _is_by_design(graph, carried):
        return None
    (last_trip, peak), (first_trip, start) = strides[0], strides[_STRIDES]
    is_large = peak >= _LEAST_SIZE and peak >= _LEAST_GROWTH * min(size for _, size in points)
    if not (is_large or overflows) or points[-1][1] < peak / 100 or last_trip <= first_trip:
        return None
    # A power of the trip count takes ever longer to grow tenfold, and a plateau never does.
    last, first = points[-1][0] - strides[1][0], strides[_STRIDES - 1][0] - first_trip
    if last > 2 * first + 1:
        return None
    rate = (peak / start) ** (1 / (last_trip - first_trip))
    return BlowUp(carried.loop, carried, rate, peak, last_trip, overflows)


def _strides(points: Sequence[tuple[int, float]]) -> list[tuple[int, float]]:
    """The peak, then back from it each point at which the size was last a tenth of the next."""
    records: list[tuple[int, float]] = []
    for trip, size in points:
        records.append((trip, max(size, records[-1][1]) if records else size))
    strides = [max(points, key=lambda point: point[1])] if points else []
    for trip, size in reversed(records):
        if size <= strides[-1][1] / 10:
            strides.append((trip, size))
    return strides


def _is_by_design(graph: Graph, carried: Carried) -> bool:
    """A library's trust radius, or a series' factorial, may grow while the results stay tame."""
    if graph.bodies[op_at(graph, carried.loop).regions[-1].body].origin == "jax":
        return True
    results = [summary_at(graph, ((), output)) for output in graph.root.outputs]
    is_tame = (one.magnitude < _LEAST_GROWTH and one.finite == one.elements for one in results)
    if not all(is_tame) or not any(one.elements for one in results):
        return False
    is_a_librarys = any(frame.library for frame in call_stack(graph, carried.update)[:1])
    return is_a_librarys or not _depends_on_inputs(graph, carried.update)


def _depends_on_inputs(graph: Graph, operation: Path) -> bool:
    waiting: list[Key] = [((), value) for value in graph.root.inputs]
    seen = set(waiting)
    while waiting:
        for key, through in onward(graph, waiting.pop()):
            if through == operation:
                return True
            if key not in seen:
                seen.add(key)
                waiting.append(key)
    return False


def _has_a_limit(graph: Graph, carried: Carried) -> bool:
    """Whether the loop's whole test is a comparison of this carry, as in `while x < limit`."""
    op = op_at(graph, carried.loop)
    if op.form != "while":
        return False
    test = graph.bodies[op.regions[0].body]
    inputs = [v for v, port in zip(test.inputs, op.regions[0].inputs) if port.role == "carry"]
    compared = test.ops[-1] if test.ops else None
    smaller = {"lt": 0, "le": 0, "gt": 1, "ge": 1}.get(compared.primitive) if compared else None
    if compared is None or smaller is None:
        return False
    return inputs[carried.record.position] in compared.operands[smaller : smaller + 1]
