"""`key_reuse`: one random key is drawn from, or split, twice.

Values are numbered so that equal numbers mean equal values: `keys[0]` is one key however often it
is written, and so is `fold_in(key, 1)`. A loop is followed for two iterations.
"""

import itertools
from collections.abc import Generator, Hashable, Iterator
from typing import NamedTuple

from jpviz._analysis.dtypes import is_inexact
from jpviz._analysis.findings.lookup import is_builtin, is_users, outside_jax, primitives_in
from jpviz._analysis.liveness import LiveSet, liveness_of
from jpviz._analysis.recursion import solved
from jpviz._ir import Frame, Graph, Op, Path, call_stack, primitives
from jpviz._ir.graph import BACKWARD_PHASES, LOOP_FORMS
from jpviz._ir.repetition import trips_of
from jpviz._ir.sites import body_at, op_at

_CONSUMERS = primitives.family("random_bits random_split random_gamma")
_SAME_VALUE = (primitives.VIEWS | primitives.PLACEMENTS | {"copy"}) - {"random_clone"}
_MOST_OPERATIONS = 200_000
"""The search stops after this many, since shared bodies can unfold to far more."""


class KeyReuse(NamedTuple):
    name: str
    first: Path
    second: Path
    """The same as `first`, if a loop uses the key in each iteration."""
    first_frame: Frame
    second_frame: Frame
    """The user's lines at which the call stacks of the two uses first differ."""
    is_split: bool
    """Both are splits."""


class _Use(NamedTuple):
    path: Path
    iterations: tuple[tuple[Path, int], ...]
    """The loops round it, each with its iteration."""


class _Visit(NamedTuple):
    live: LiveSet
    given: tuple[int, ...]
    use: _Use
    """The path of the region, and the loops round it."""


def reused_keys(graph: Graph) -> Iterator[KeyReuse]:
    if _CONSUMERS.isdisjoint(primitives_in(graph)[-1]):
        return
    flow = _KeyFlow(graph)
    solved(_Visit(liveness_of(graph).root, (), _Use((), ())), flow.visit)
    seen = set()
    for name, first, second in flow.conflicts:
        found = _as_mistake(graph, name, first, second)
        if (
            found is not None
            and (lines := (found.first_frame[:2], found.second_frame[:2])) not in seen
        ):
            seen.add(lines)
            if not _are_alternatives(graph, first.path, second.path):
                yield found


class _KeyFlow:
    """Follows random keys through the program, and collects those that are used twice."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._fresh = itertools.count()
        self._numbers: dict[Hashable, int] = {}
        self._names: dict[int, str] = {}
        self._wholes: dict[int, int] = {}
        """For keys that were picked out of an array of keys, that array."""
        self._used: dict[tuple[int, bool], _Use] = {}
        """The first use of each key, by key and by whether all of it was used."""
        self._budget = _MOST_OPERATIONS
        self.conflicts: list[tuple[str, _Use, _Use]] = []

    def visit(self, visit: _Visit) -> Generator[_Visit, list[int], list[int]]:
        """Follow one run of a body, and return the numbers of its outputs."""
        live, (region, iterations) = visit.live, visit.use
        body = self._graph.bodies[live.body]
        numbers = dict(zip(body.inputs, visit.given))
        self._budget -= len(live.ops)

        def number(index: int) -> int:
            value = body.values[index]
            if index not in numbers:
                literal = value.literal is not None
                numbers[index] = self._interned(value.literal) if literal else next(self._fresh)
            if value.name and body.origin != "jax":
                self._names.setdefault(numbers[index], value.name)
            return numbers[index]

        for at in live.ops if self._budget > 0 else ():
            op = body.ops[at]
            if op.phase in BACKWARD_PHASES or not op.results:
                continue
            is_exact = not is_inexact(body.values[op.results[0]].type.dtype)
            if at in live.inner and op.form != "kernel" and self._draws(op):
                operands = [number(value) for value in op.operands]
                results = yield from self._enter(
                    op, live.inner[at], operands, _Use((*region, at), iterations)
                )
                numbers.update(zip(op.results, results))
            elif op.primitive in _CONSUMERS:
                self._consume(number(op.operands[0]), _Use((*region, at), iterations))
            elif is_exact and op.primitive in _SAME_VALUE:
                numbers.update(zip(op.results, map(number, op.operands)))
            elif is_exact and op.primitive != "random_clone" and not op.effects:
                work = (op.primitive, op.params, op.regions, *map(number, op.operands))
                numbers.update((v, self._interned((work, n))) for n, v in enumerate(op.results))
                if op.primitive in primitives.SELECTIONS:
                    self._wholes.update((numbers[v], number(op.operands[0])) for v in op.results)
        return [number(value) for value in body.outputs]

    def _interned(self, key: Hashable) -> int:
        if key not in self._numbers:
            self._numbers[key] = next(self._fresh)
        return self._numbers[key]

    def _draws(self, op: Op) -> bool:
        inside = primitives_in(self._graph)
        return any(not _CONSUMERS.isdisjoint(inside[region.body]) for region in op.regions)

    def _consume(self, key: int, use: _Use) -> None:
        nested = [key]
        while nested[-1] in self._wholes:
            nested.append(self._wholes[nested[-1]])
        overlapping = [*((whole, True) for whole in nested), (key, False)]
        if earlier := next(filter(None, map(self._used.get, overlapping)), None):
            wholes = (f"{self._names[whole]}[…]" for whole in nested if whole in self._names)
            self.conflicts.append((self._names.get(key) or next(wholes, ""), earlier, use))
        for whole in nested:
            self._used.setdefault((whole, whole == key), use)

    def _enter(
        self, op: Op, inner: dict[int, LiveSet], operands: list[int], use: _Use
    ) -> Generator[_Visit, list[int], list[int]]:
        """The numbers of an operation's results; none where they are all new."""
        if op.form in LOOP_FORMS:
            return (yield from self._loop(op, inner[len(op.regions) - 1], operands, use))
        before, after = self._used, {}
        outputs: list[int] = []
        for region, live in inner.items():
            if op.form == "cond":  # Only one branch runs.
                self._used = dict(before)
            ports = op.regions[region].inputs
            given = tuple(next(self._fresh) if p.slot is None else operands[p.slot] for p in ports)
            outputs = yield _Visit(live, given, use._replace(path=(*use.path, region)))
            after.update(self._used if op.form == "cond" else {})
        before.update(after)
        self._used = before
        return [] if op.form == "cond" else outputs

    def _loop(
        self, op: Op, live: LiveSet, operands: list[int], use: _Use
    ) -> Generator[_Visit, list[int], list[int]]:
        ports = op.regions[-1].inputs
        carries = op.regions[-1].carries(range(len(ports)))
        given = [next(self._fresh) if p.slot is None else operands[p.slot] for p in ports]
        first = [given[at] for at in carries]
        for iteration in range(1 if op.form == "scan" and trips_of(op) in (0, 1) else 2):
            for at, port in enumerate(ports):
                if port.role == "each" and port.slot is not None:
                    given[at] = self._interned(("each", operands[port.slot], iteration))
                    self._wholes[given[at]] = operands[port.slot]
            inside = _Use(
                (*use.path, len(op.regions) - 1), (*use.iterations, (use.path, iteration))
            )
            outputs = yield _Visit(live, tuple(given), inside)
            for at, output in zip(carries, outputs):
                given[at] = output
        return [n if n == given[at] else next(self._fresh) for n, at in zip(first, carries)]


def _as_mistake(graph: Graph, name: str, first: _Use, second: _Use) -> KeyReuse | None:
    """The reuse; None if a library chose it, or the same numbers are clearly wanted."""
    loop = next(
        (a[0] for a, b in zip(first.iterations, second.iterations) if a != b and a[0] == b[0]), None
    )
    if loop is not None and not is_users(graph, op_at(graph, loop)):
        return None
    stacks = [[f._replace(caller=None) for f in call_stack(graph, u.path)] for u in (first, second)]
    pairs = zip(reversed(stacks[0]), reversed(stacks[1]))
    parting = next(((a, b) for a, b in pairs if a != b), None)
    if parting is None:
        # A loop's mistake is in its own body, however deep the draw that it leads to.
        outside = len(call_stack(graph, loop)) if loop else 0
        inside = stacks[0][: len(stacks[0]) - outside]
        own = [frame for frame in (inside[::-1] if loop else inside) if not frame.library]
        parting = (own[0], own[0]) if own else None
    if parting is None or any(frame.library for frame in parting):
        return None
    one, other = parting
    if one != other and stacks[0][0] == stacks[1][0] and _wants_the_same_draw(one, other):
        return None
    paths = [outside_jax(graph, use.path) for use in (first, second)]
    is_split = all(op_at(graph, path).primitive == "random_split" for path in paths)
    return KeyReuse(name, paths[0], paths[1], one, other, is_split)


def _wants_the_same_draw(one: Frame, other: Frame) -> bool:
    """Whether two calls of one random function give its slope: a gradient, or a difference."""
    is_difference = f"{one.expression} - {other.expression}" in one.text
    return is_difference or "grad" in one.expression or "grad" in other.expression


def _are_alternatives(graph: Graph, first: Path, second: Path) -> bool:
    """Whether the two draws first meet as the choices of a `where`, which keeps only one."""
    depth = next((n for n, (a, b) in enumerate(zip(first, second)) if a != b), 1)
    if depth % 2:
        return False
    body = graph.bodies[body_at(graph, first[:depth])]
    reached = [set(body.ops[path[depth]].results) for path in (first, second)]
    for op in body.ops[min(first[depth], second[depth]) + 1 :]:
        touched = [values for values in reached if not values.isdisjoint(op.operands)]
        if len(touched) == 2:
            is_where = is_builtin(graph, op) and "where" in graph.bodies[op.regions[0].body].name
            is_choice = is_where or op.primitive == "select_n"
            return is_choice and not any(op.operands[0] in values for values in reached)
        for values in touched:
            values.update(op.results)
    return False
