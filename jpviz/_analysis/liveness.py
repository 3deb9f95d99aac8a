"""Liveness: which operations reach an output or have an effect. Compilation drops the others.

What is live in a body depends on which of its outputs the caller uses, so it is worked out once for
each such choice, however many calls make that choice.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

from jpviz._analysis.recursion import solved
from jpviz._ir import Graph, Op, Path
from jpviz._ir.cache import per_graph
from jpviz._ir.graph import LOOP_FORMS
from jpviz._ir.repetition import running_regions

_Question = tuple[int, frozenset[int]]
"""A body, and the positions of the outputs that are used."""

_MOST_ROUNDS = 8
"""How often liveness is iterated round a loop before all its carries are taken to be live."""


@dataclass(eq=False, slots=True)
class LiveSet:
    """The live operations and values of a body, for one choice of its outputs."""

    body: int
    outputs: frozenset[int]
    ops: list[int]
    """The indices of the live operations, in order."""
    values: set[int]
    inner: dict[int, dict[int, "LiveSet"]]
    """The live set of each region that runs, by operation and region."""
    operands: dict[int, list[int]]
    """For each operation with bodies, the operands that it really uses."""


class Liveness:
    """The live sets of a whole program."""

    def __init__(self, root: LiveSet) -> None:
        self.root = root
        self.sets = _reachable(root)
        """Every distinct live set, callers first."""
        self.ops: dict[int, list[int]] = {}
        """By body, callers first: the operations that are live in any of its calls."""
        self.callers: dict[int, tuple[int, int, int]] = {}
        """By body: the body, operation and region of its first live call."""
        for live in self.sets:
            known = self.ops.get(live.body)
            self.ops[live.body] = live.ops if known is None else sorted({*known, *live.ops})
            for at, regions in live.inner.items():
                for number, inner in regions.items():
                    self.callers.setdefault(inner.body, (live.body, at, number))

    def path(self, body: int, index: int) -> Path:
        """The path to an operation in the first live call of its body."""
        steps = [index]
        while body in self.callers:
            body, at, number = self.callers[body]
            steps += (number, at)
        return tuple(reversed(steps))


@per_graph
def liveness_of(graph: Graph) -> Liveness:
    return Liveness(_live_set_of_root(graph))


def dead_calls(graph: Graph) -> Iterator[tuple[int, int]]:
    """The body and index of each dead operation with bodies, which may be live in another call."""
    for body, live in liveness_of(graph).ops.items():
        ops = graph.bodies[body].ops
        dead = set(range(len(ops))).difference(live) if len(live) < len(ops) else ()
        yield from ((body, at) for at in sorted(dead) if ops[at].regions)


def _live_set_of_root(graph: Graph) -> LiveSet:
    def solve(question: _Question) -> Generator[_Question, LiveSet, LiveSet]:
        number, outputs = question
        body = graph.bodies[number]
        values = {body.outputs[at] for at in outputs}
        live = LiveSet(number, outputs, [], values, {}, {})
        at = len(body.ops)
        for op in reversed(body.ops):
            at -= 1
            if values.isdisjoint(op.results) and not op.effects:
                continue
            live.ops.append(at)
            if op.regions and op.form != "opaque":
                live.inner[at], live.operands[at] = yield from _through(graph, op, values)
                values.update(live.operands[at])
            else:
                values.update(op.operands)
        live.ops.reverse()
        return live

    question = (len(graph.bodies) - 1, frozenset(range(len(graph.root.outputs))))
    return solved(question, solve)[question]


def _through(
    graph: Graph, op: Op, wanted: set[int]
) -> Generator[_Question, LiveSet, tuple[dict[int, LiveSet], list[int]]]:
    results = {slot for slot, value in enumerate(op.results) if value in wanted}
    regions = running_regions(op)
    inner = {}
    rounds = 0
    while True:
        slots = {0} if op.form == "cond" else set()
        carried: set[int] = set()
        for number, region in regions:
            outputs = [
                at for at, p in enumerate(region.outputs) if p.slot in results or p.slot is None
            ]
            live = inner[number] = yield region.body, frozenset(outputs)
            inputs = graph.bodies[region.body].inputs
            ports = zip(region.inputs, inputs)
            slots.update(p.slot for p, v in ports if v in live.values and p.slot is not None)
            if op.form in LOOP_FORMS:
                carries = region.carries(inputs)
                carried.update(
                    at for at, v in enumerate(carries) if v in live.values or rounds > _MOST_ROUNDS
                )
        if carried <= results:
            break
        results |= carried
        rounds += 1
    if op.form == "kernel":
        return inner, list(op.operands)
    if op.form in LOOP_FORMS:  # A loop that never iterates returns its first carry.
        first = op.regions[-1].carry_slots()
        slots.update(slot for at, slot in enumerate(first) if at in results and slot is not None)
    return inner, [op.operands[slot] for slot in slots]


def _reachable(root: LiveSet) -> list[LiveSet]:
    found, seen = [root], {root}
    for live in found:
        for regions in live.inner.values():
            for inner in regions.values():
                if inner not in seen:
                    seen.add(inner)
                    found.append(inner)
    return sorted(found, key=lambda live: -live.body)
