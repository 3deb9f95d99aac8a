"""`unrolled_loop`: a long Python loop, each iteration of which was traced anew.

A loop shows as a stretch of operations whose source positions and types repeat. One that takes new
arrays in each iteration walks a pytree or a stack of layers, and is not reported.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jpviz._analysis.findings.lookup import is_builtin, written_bodies
from jpviz._analysis.liveness import liveness_of
from jpviz._ir import Body, Frame, Graph, Op, Path, primitives
from jpviz._ir.graph import BACKWARD_PHASES
from jpviz._ir.index import index_of

_LEAST_ITERATIONS = 16
_LONG = 50
_VERY_LONG = 100
_MANY_OPERATIONS = 2000


class UnrolledLoop(NamedTuple):
    path: Path
    frame: Frame
    """A line in the loop."""
    iterations: int
    operations: int
    is_sequential: bool
    """An iteration reads what the one before it made."""


class _Loop(NamedTuple):
    start: int
    period: int
    iterations: int

    @property
    def stop(self) -> int:
        return self.start + self.period * self.iterations

    def iteration(self, body: Body, number: int) -> tuple[Op, ...]:
        start = self.start + number * self.period
        return body.ops[start : start + self.period]


def unrolled_loops(graph: Graph) -> Iterator[UnrolledLoop]:
    for number in written_bodies(graph):
        body = graph.bodies[number]
        for loop in sorted(_repeats(body)) if len(body.ops) >= _LEAST_ITERATIONS else ():
            if (found := _as_mistake(graph, number, loop)) is not None:
                yield found


def _repeats(body: Body) -> Iterator[_Loop]:
    """The repeating runs of operations. The rarest come once in each outermost iteration."""
    steps = [(op.frame, op.primitive, op.phase) for op in body.ops]
    places: dict[tuple[int | None, str, str], list[int]] = defaultdict(list)
    for at, step in enumerate(steps):
        if step[2] not in BACKWARD_PHASES:
            places[step].append(at)
    taken = bytearray(len(steps))
    for (frame, _, _), found in sorted(places.items(), key=lambda item: len(item[1])):
        if len(found) < _LEAST_ITERATIONS or frame is None:
            continue
        found = [at for at in found if not taken[at]]
        first = 0
        for period, gaps in itertools.groupby(b - a for a, b in itertools.pairwise(found)):
            start, count = found[first], len(list(gaps))
            first += count
            if count + 1 < _LEAST_ITERATIONS:
                continue
            stop = start + period
            while stop < len(steps) and steps[stop] == steps[stop - period]:
                stop += 1
            while start and steps[start - 1] == steps[start - 1 + period]:
                start -= 1
            iterations = (stop - start) // period
            if iterations >= _LEAST_ITERATIONS and not taken[stop - 1]:
                taken[start:stop] = b"\1" * (stop - start)
                yield _Loop(start, period, iterations)


def _as_mistake(graph: Graph, number: int, loop: _Loop) -> UnrolledLoop | None:
    body = graph.bodies[number]
    # The first iteration may differ, as when it starts from a Python number.
    types = (_types(body, loop.iteration(body, n)) for n in range(1, loop.iterations))
    if not all(before == after for before, after in itertools.pairwise(types)):
        return None
    earlier, later = (loop.iteration(body, loop.iterations // 2 + offset) for offset in (0, 1))
    made = {value for op in earlier for value in op.results}
    used = {value for op in later for value in op.operands if body.values[value].literal is None}
    carried = used & made
    new = used - made - {value for op in earlier for value in op.operands}
    new -= {value for op in later for value in op.results}
    inside = sum(graph.bodies[region.body].size for op in later for region in op.regions)
    if not all(_is_an_element(graph, number, value, loop) for value in new):
        has_modules = any(
            g.kind == "module" and loop.start <= g.start < loop.stop for g in body.groups
        )
        carries_an_array = any(body.values[value].type.shape for value in carried)
        is_long = carries_an_array and not has_modules and loop.iterations >= _VERY_LONG
    elif carried:
        operations = loop.iterations * (loop.period + inside)
        is_long = loop.iterations >= _LONG or operations >= _MANY_OPERATIONS
    else:
        is_selection = all(op.primitive in primitives.SELECTIONS | primitives.VIEWS for op in later)
        is_long = loop.iterations >= _VERY_LONG and not is_selection
    frame = _frame_of(graph, body, loop) if is_long else None
    if frame is None or frame.library:
        return None
    path = liveness_of(graph).path(number, loop.start)
    return UnrolledLoop(path, frame, loop.iterations, loop.iterations * loop.period, bool(carried))


def _types(body: Body, ops: tuple[Op, ...]) -> list[object]:
    return [body.values[value].type[:2] for op in ops for value in op.results]


def _is_an_element(graph: Graph, body: int, value: int, loop: _Loop) -> bool:
    """Whether it is a piece of one array, as in `for x in xs`, or is from an earlier iteration."""
    at = index_of(graph).maker(body, value)
    if at is None:
        return False
    maker = graph.bodies[body].ops[at]
    is_piece = maker.primitive in primitives.SELECTIONS or maker.primitive == "squeeze"
    is_unstacked = is_builtin(graph, maker) and len(maker.results) > len(maker.operands)
    return at >= loop.start or is_piece or is_unstacked


def _frame_of(graph: Graph, body: Body, loop: _Loop) -> Frame | None:
    """A line in the loop's own function: that of an iteration's largest call, if it has one."""
    at = loop.start + loop.period
    calls = [
        group
        for group in body.groups
        if at <= group.start < at + loop.period and group.frame is not None
        if group.start < group.stop <= group.start + loop.period
    ]
    call = max(calls, key=lambda g: (g.kind != "primitive", g.stop - g.start), default=None)
    index = body.ops[at].frame if call is None else call.frame
    return None if index is None else graph.frames[index]
