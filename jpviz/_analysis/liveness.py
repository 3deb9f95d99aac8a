"""Which operations reach an output or have an effect. Compilation drops the others.

What a body needs depends on which of its outputs the caller uses, so it is worked out once for
each such choice, however many calls make that choice.
"""

from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass
from typing import TypeVar

from jpviz._ir import Graph, Op, Path, Region

_Key = TypeVar("_Key", bound=Hashable)
_Answer = TypeVar("_Answer")
_Question = tuple[int, frozenset[int]]
"""A body, and the positions of the outputs that are used."""

_MOST_ROUNDS = 8
"""Of following a loop's carries into each other, before all are taken to be needed."""


@dataclass(eq=False, slots=True)
class Needs:
    """What one use of a body cannot do without."""

    body: int
    outputs: frozenset[int]
    ops: list[int]
    """In order."""
    values: set[int]
    inner: dict[int, dict[int, "Needs"]]
    """By operation, then by region, for the regions that run."""
    operands: dict[int, list[int]]
    """For those operations, the operands that they really use."""


def solved(
    question: _Key, solve: Callable[[_Key], Generator[_Key, _Answer, _Answer]]
) -> dict[_Key, _Answer]:
    """Memoised recursion with no call stack: `solve` yields a question and is sent its answer.

    Each answer is listed after those that it rests on.
    """
    answers: dict[_Key, _Answer] = {}
    stack = [(question, solve(question))]
    answer = None
    while stack:
        question, solver = stack[-1]
        try:
            asked = solver.send(answer)  # type: ignore[arg-type]
        except StopIteration as finished:
            answer = answers[question] = finished.value
            stack.pop()
        else:
            answer = answers.get(asked)
            if answer is None:
                stack.append((asked, solve(asked)))
    return answers


def running_regions(op: Op) -> list[tuple[int, Region]]:
    """A linear solve also holds bodies that only its derivative would run."""
    if op.form == "opaque":
        return []
    return [(at, r) for at, r in enumerate(op.regions) if op.form != "solve" or r.title == "solve"]


def needs_of(graph: Graph, start: int | None = None) -> Needs:
    """For all the outputs of the function, or of the body `start`."""

    def solve(question: _Question) -> Generator[_Question, Needs, Needs]:
        number, outputs = question
        body = graph.bodies[number]
        values = {body.outputs[at] for at in outputs}
        needs = Needs(number, outputs, [], values, {}, {})
        at = len(body.ops)
        for op in reversed(body.ops):
            at -= 1
            if values.isdisjoint(op.results) and not op.effects:
                continue
            needs.ops.append(at)
            if op.regions and op.form != "opaque":
                needs.inner[at], needs.operands[at] = yield from _through(graph, op, values)
                values.update(needs.operands[at])
            else:
                values.update(op.operands)
        needs.ops.reverse()
        return needs

    start = len(graph.bodies) - 1 if start is None else start
    question = (start, frozenset(range(len(graph.bodies[start].outputs))))
    return solved(question, solve)[question]


def _through(
    graph: Graph, op: Op, wanted: set[int]
) -> Generator[_Question, Needs, tuple[dict[int, Needs], list[int]]]:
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
            needs = inner[number] = yield region.body, frozenset(outputs)
            ports = list(zip(region.inputs, graph.bodies[region.body].inputs))
            slots.update(p.slot for p, v in ports if v in needs.values and p.slot is not None)
            if op.form in ("scan", "while"):
                carries = [value for port, value in ports if port.role == "carry"]
                carried.update(
                    at for at, v in enumerate(carries) if v in needs.values or rounds > _MOST_ROUNDS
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
