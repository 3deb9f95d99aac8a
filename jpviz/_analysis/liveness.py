"""Liveness: which operations reach an output or have an effect. Compilation drops the others.

What is live in a body depends on which of its outputs the caller uses, so it is worked out once for
each such choice, however many calls make that choice.
"""

from collections.abc import Generator
from dataclasses import dataclass

from jpviz._analysis.recursion import solved
from jpviz._ir import Graph, Op, Path
from jpviz._ir.cache import per_graph
from jpviz._ir.repetition import running_regions

_Question = tuple[int, frozenset[int]]
"""A body, and the positions of the outputs that are used."""

_MOST_ROUNDS = 8
"""Of following a loop's carries into each other, before all are taken to be live."""


@dataclass(eq=False, slots=True)
class LiveSet:
    """The live operations and values of a body, for one choice of its outputs."""

    body: int
    outputs: frozenset[int]
    ops: list[int]
    """In order."""
    values: set[int]
    inner: dict[int, dict[int, "LiveSet"]]
    """By operation, then by region, for the regions that run."""
    operands: dict[int, list[int]]
    """For those operations, the operands that they really use."""


class Liveness:
    """The live sets of a whole program."""

    def __init__(self, root: LiveSet) -> None:
        self.root = root
        self.sets = uses_of(root)
        """Every distinct one, callers first."""
        self.ops = needed_ops(self.sets)
        """By body, callers first: the operations that are live in any of its calls."""
        self.callers: dict[int, tuple[int, int, int]] = Routes(self.sets).callers
        """By body: the body, operation and region of its first live call."""

    def path(self, body: int, index: int) -> Path:
        """The path to an operation in the first live call of its body."""
        steps = [index]
        while body in self.callers:
            body, at, number = self.callers[body]
            steps += (number, at)
        return tuple(reversed(steps))


@per_graph
def liveness_of(graph: Graph) -> Liveness:
    return Liveness(live_set(graph))


def live_set(graph: Graph, start: int | None = None) -> LiveSet:
    """What is live for all the outputs of the function, or of the body `start`."""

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

    start = len(graph.bodies) - 1 if start is None else start
    question = (start, frozenset(range(len(graph.bodies[start].outputs))))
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
            ports = list(zip(region.inputs, graph.bodies[region.body].inputs))
            slots.update(p.slot for p, v in ports if v in live.values and p.slot is not None)
            if op.form in ("scan", "while"):
                carries = [value for port, value in ports if port.role == "carry"]
                carried.update(
                    at for at, v in enumerate(carries) if v in live.values or rounds > _MOST_ROUNDS
                )
        if carried <= results:
            break
        results |= carried
        rounds += 1
    if op.form == "kernel":
        return inner, list(op.operands)
    if op.form in ("scan", "while"):  # A loop that never turns returns its first carry.
        first = [port.slot for port in op.regions[-1].inputs if port.role == "carry"]
        slots.update(slot for at, slot in enumerate(first) if at in results and slot is not None)
    return inner, [op.operands[slot] for slot in slots]


Needs, needs_of = LiveSet, live_set


def uses_of(root: Needs) -> list[Needs]:
    """Every distinct use of a body, each before the uses that it makes."""
    found = [root]
    seen = {root}
    for needs in found:
        for regions in needs.inner.values():
            for inner in regions.values():
                if inner not in seen:
                    seen.add(inner)
                    found.append(inner)
    return sorted(found, key=lambda needs: -needs.body)


def needed_ops(uses: list[Needs]) -> dict[int, list[int]]:
    """By body, callers first: the operations that any of its uses needs."""
    needed: dict[int, list[int]] = {}
    for needs in uses:
        known = needed.get(needs.body)
        needed[needs.body] = needs.ops if known is None else sorted({*known, *needs.ops})
    return needed


class Routes:
    """The way down to the first needed call of each body."""

    def __init__(self, uses: list[Needs]) -> None:
        self.callers: dict[int, tuple[int, int, int]] = {}
        """By body: the body, operation and region that call it."""
        for needs in uses:
            for at, regions in needs.inner.items():
                for number, inner in regions.items():
                    self.callers.setdefault(inner.body, (needs.body, at, number))

    def path(self, body: int, index: int) -> Path:
        steps = [index]
        while body in self.callers:
            body, at, number = self.callers[body]
            steps += (number, at)
        return tuple(reversed(steps))
