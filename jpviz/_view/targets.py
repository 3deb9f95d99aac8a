"""Finding the groups and outputs that `expand` and `focus` name."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from jpviz._ir import Graph, Path, ops_along
from jpviz._ir.index import index_of
from jpviz._ir.keys import keys_of, name_matcher
from jpviz._view.higher_order import higher_order_name
from jpviz._view.options import suggestion
from jpviz._view.packing import Pin

_MOST_MATCHES = 5000


class Target(NamedTuple):
    """A group, or one equation, at one call site."""

    path: Path
    """Of the region that it is in."""
    body: int
    start: int
    stop: int
    group: int | None = None
    region: int | None = None
    is_statement: bool = False
    """What is meant is the statement that made the equation."""


class _Named(NamedTuple):
    names: tuple[str, ...]
    start: int
    stop: int
    group: int | None = None
    region: int | None = None
    is_statement: bool = False


class Finder:
    """Finds functions, modules and control flow, or else statements by variable or by line."""

    def __init__(self, graph: Graph, groups: bool, statements: bool = False) -> None:
        self._graph = graph
        self._named = [
            self._named_in(index, groups) + (self._statements_in(index) if statements else [])
            for index in range(len(graph.bodies))
        ]

    def _statements_in(self, index: int) -> list[_Named]:
        body, user_frame = self._graph.bodies[index], index_of(self._graph).user_frame
        found, before = [], None
        for at, op in enumerate(body.ops):
            names = [name for value in op.results if (name := body.values[value].name)]
            names += [keys_of(name)[0] for name in names]
            frame = user_frame(op.frame)
            if frame and (line := (frame.file, frame.line)) != before:
                files, numbers = (
                    (frame.file, frame.file.rpartition("/")[2]),
                    (frame.line, frame.statement),
                )
                names += [f"{file}:{number}" for file in files for number in numbers]
                before = line
            if names:
                found.append(_Named(tuple(names), at, at + 1, is_statement=True))
        return found

    def _named_in(self, index: int, groups: bool) -> list[_Named]:
        graph, body = self._graph, self._graph.bodies[index]
        found = [
            _Named(
                _spellings(group.name, group.class_name, group.phase),
                group.start,
                group.stop,
                number,
            )
            for number, group in enumerate(body.groups if groups else ())
        ]
        for at, op in enumerate(body.ops):
            if op.regions:
                found.append(
                    _Named(_spellings(higher_order_name(graph, op), "", op.phase), at, at + 1)
                )
            for number, region in enumerate(op.regions if op.form != "call" else ()):
                names = _spellings(graph.bodies[region.body].name, region.title, op.phase)
                found.append(_Named(names, at, at + 1, None, number))
        return sorted(found, key=lambda named: (named.start, -named.stop))

    def names(self) -> list[str]:
        return [named.names[0] for body in reversed(self._named) for named in body if named.names]

    def find(self, pattern: str) -> list[Target]:
        """`*` and `?` are wildcards, `a/b` is a `b` inside an `a`, and `b#2` is the second `b`."""
        found = self._find([pattern]) or self._find(pattern.split("/"))
        stem, _, number = pattern.rpartition("#")
        if not found and stem and number.isdecimal() and int(number) > 0:
            return self.find(stem)[int(number) - 1 : int(number)]
        return found

    def _find(self, steps: list[str]) -> list[Target]:
        *outer, last = [_matcher(step) for step in steps]
        matches = [[named for named in body if last(named.names)] for body in self._named]
        leads: list[list[tuple[int, int, int]]] = []
        for body in self._graph.bodies:
            regions = (
                (at, n, r.body) for at, op in enumerate(body.ops) for n, r in enumerate(op.regions)
            )
            leads.append([lead for lead in regions if matches[lead[2]] or leads[lead[2]]])
        candidates = itertools.islice(self._instances(matches, leads), _MOST_MATCHES)
        found = [target for target in candidates if not outer or self._is_inside(target, outer)]
        return sorted(found, key=lambda target: (*target.path, target.start))

    def _instances(
        self, matches: list[list[_Named]], leads: list[list[tuple[int, int, int]]]
    ) -> Iterator[Target]:
        pending: list[tuple[Path, int]] = [((), len(matches) - 1)]
        while pending:
            path, body = pending.pop()
            yield from (Target(path, body, *named[1:]) for named in matches[body])
            pending += [((*path, at, number), inner) for at, number, inner in reversed(leads[body])]

    def _is_inside(self, target: Target, outer: list[Callable[[Sequence[str]], bool]]) -> bool:
        spots = [(body, at, at + 1) for body, at, _ in ops_along(self._graph, target.path)]
        around = (
            named
            for body, start, stop in [*spots, target[1:4]]
            for named in self._named[body]
            if named.start <= start and stop <= named.stop and (body, *named[1:]) != target[1:]
        )
        return all(any(step(named.names) for named in around) for step in outer)

    def missing(self, option: str, pattern: str, others: Sequence[str] = ()) -> ValueError:
        near = suggestion(pattern.rpartition("/")[2], [*self.names(), *others])
        return ValueError(f"{option}={pattern!r} matches nothing; {near}")


def _spellings(name: str, other: str, phase: str) -> tuple[str, ...]:
    names = [name, other, f"{name}: {other}" if other else ""]
    keys = keys_of(name)
    names += ["".join(keys[at:]).lstrip(".") for at in range(1, len(keys))]
    names = [spelling for spelling in names if spelling]
    return (*names, *(f"{spelling} {phase}" for spelling in names if phase))


def _matcher(pattern: str) -> Callable[[Sequence[str]], bool]:
    """Whether any spelling matches. A pattern copied from a label may end in its `×12`."""
    matches = name_matcher(re.sub(r" ×[\d,]+$", "", pattern))
    return lambda names: any(map(matches, names))


def output_names(graph: Graph) -> list[tuple[str, ...]]:
    """For each output: its path, its id, the variable that held it, and its name in the picture."""
    names: list[tuple[str, ...]] = []
    for at, (leaf, value) in enumerate(zip(graph.outputs, graph.root.outputs)):
        body = graph.root
        while not body.values[value].name and len(body.ops) == 1 and body.ops[0].form == "call":
            if value not in body.ops[0].results:
                break
            slot, body = body.ops[0].results.index(value), graph.bodies[body.ops[0].regions[0].body]
            value = body.outputs[slot]
        shown = "".join(graph.output_names[at]) if graph.output_names else ""
        names.append((leaf.name, f"out{at}", body.values[value].name, shown))
    return names


def outputs_named(graph: Graph, pattern: str) -> list[int]:
    matches = _matcher(pattern)
    return [
        at
        for at, names in enumerate(output_names(graph))
        if matches([prefix for name in names for prefix in itertools.accumulate(keys_of(name))])
    ]


def target_at(graph: Graph, path: Path) -> Target:
    return Target(path[:-1], ops_along(graph, path)[-1][0], path[-1], path[-1] + 1)


def pins_for(graph: Graph, targets: Sequence[Target]) -> dict[int, list[Pin]]:
    pins: dict[int, dict[Pin, None]] = {}
    for target in targets:
        for body, at, _ in ops_along(graph, target.path):
            pins.setdefault(body, {})[at, at + 1] = None
        pins.setdefault(target.body, {})[target.start, target.stop] = None
    for body, ranges in pins.items():  # The other pass must be cut up alike, to lie level.
        groups = [g for g in graph.bodies[body].groups if g.phase and g.kind != "primitive"]
        calls = {g.call for g in groups for a, b in ranges if g.start <= a and b <= g.stop} - {0}
        ranges.update(((g.start, g.stop), None) for g in groups if g.call in calls)
    return {body: list(ranges) for body, ranges in pins.items()}
