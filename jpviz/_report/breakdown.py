"""Amounts summed by module, function, line or primitive, with a shared body visited once."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from jpviz._analysis.totals import Total, Totals, added
from jpviz._ir import Graph, Op, Path, ops_along
from jpviz._ir.cache import per_graph
from jpviz._ir.graph import Phase
from jpviz._ir.index import index_of
from jpviz._ir.places import line_of
from jpviz._ir.primitives import name_of

By: TypeAlias = Literal["module", "function", "line", "primitive"]

NO_SOURCE = "(no source)"
NO_MODULE = "(no module)"


@dataclass(slots=True)
class Entry:
    path: Path
    """The first operation that it counts."""
    amount: float = 0
    unknown: int = 0
    phases: dict[Phase, Total] = field(default_factory=dict)
    """The amount in each pass of a gradient."""
    modules: tuple[str, ...] = ()
    """Of a module: the names of those round it, then its own."""


_Entries: TypeAlias = dict[Any, Entry]
"""By key, as far as one body can tell it. A module's is its path, and a line's says whether it is a
library's. The key None holds the body's whole amount."""


class Breakdown:
    def __init__(self, graph: Graph, by: By) -> None:
        self._graph, self._by = graph, by
        self._index = index_of(graph)
        self._classified: dict[int, list[int]] = {}

    def entries(self, totals: Totals, paths: Mapping[Path, Total]) -> dict[str, Entry]:
        by_body: list[_Entries] = []
        for body in range(len(self._graph.bodies)):
            by_body.append(self._of_body(body, totals, by_body))
        whole = by_body[-1]
        for path, total in paths.items():
            self._add_path(whole, path, total)
        named: dict[str, Entry] = {}
        for key, entry in sorted(whole.items(), key=lambda pair: pair[1].path):
            if key is not None:
                name = self._name(key)
                _add(named, name, entry, (), 1, "")
                named[name].modules = key if self._by == "module" else ()
        return named

    def _of_body(self, body: int, totals: Totals, by_body: list[_Entries]) -> _Entries:
        entries: _Entries = {}
        ops, given = self._graph.bodies[body].ops, totals.own.get(body, {})
        classes = self._classes(body)
        alike: dict[int, list[int]] = {}
        callers = []
        for at in totals.ops[body]:
            runs = None if at in given else totals.runs(ops[at])
            if runs is None:
                alike.setdefault(classes[at], []).append(at)
            else:
                callers.append((at, runs))
        for members in alike.values():
            first, total = min(members), added(map(totals.ops[body].__getitem__, members))
            self._lift(entries, self._own(ops[first], total), body, (first,), 1)
        for at, runs in callers:
            for slot in totals.counted_regions(ops[at]):
                self._lift(entries, by_body[ops[at].regions[slot].body], body, (at, slot), runs)
        return entries

    def _classes(self, body: int) -> list[int]:
        """For each operation, a number that it shares with those that count in the same entries."""
        if body not in self._classified:
            ops = self._graph.bodies[body].ops
            likeness: Iterable[Hashable]
            if self._by in ("primitive", "line"):
                likeness = map(name_of, ops) if self._by == "primitive" else (o.frame for o in ops)
            else:
                groups = [self._index.group(body, at) for at in range(len(ops))]
                within = dict(zip(groups, range(len(ops))))
                keys = {g: self._keys(body, at, ops[at], None) for g, at in within.items()}
                likeness = map(keys.__getitem__, groups)
            firsts: dict[Hashable, int] = {}
            keyed = zip(likeness, (op.phase for op in ops))
            self._classified[body] = list(map(firsts.setdefault, keyed, range(len(ops))))
        return self._classified[body]

    def _add_path(self, whole: _Entries, path: Path, total: Total) -> None:
        steps = ops_along(self._graph, path)
        inside = self._own(steps[-1][2], total)
        for depth in reversed(range(len(steps))):
            outside: _Entries = {} if depth else whole
            self._lift(outside, inside, steps[depth][0], path[2 * depth : 2 * depth + 2], 1)
            inside = outside

    def _own(self, op: Op, total: Total) -> _Entries:
        entry = Entry((), total.amount, total.unknown, {"": total})
        if self._by == "primitive":
            return {name_of(op): entry}
        if self._by == "line":
            return {(NO_SOURCE, True): entry}
        return {None: entry, (): entry} if self._by == "module" else {None: entry}

    def _lift(self, entries: _Entries, inside: _Entries, body: int, step: Path, runs: int) -> None:
        """Add what is inside an operation to the entries of the body that holds it."""
        op = self._graph.bodies[body].ops[step[0]]
        for key, entry in inside.items():
            for outer in self._keys(body, step[0], op, key):
                _add(entries, outer, entry, step, runs, op.phase)

    def _keys(self, body: int, at: int, op: Op, key: Any) -> tuple[Any, ...]:
        """The keys, in an operation's body, of what has `key` inside the operation."""
        if self._by == "primitive":
            return (key,)
        if self._by == "line":
            return (self._line(op, *key),)
        scopes = self._index.scopes(body, at)
        if self._by == "function":
            names = dict.fromkeys(scope.class_name or scope.name for scope in scopes)
            if key is None:
                return (None, *names)
            return () if key in names else (key,)  # A recursive call counts once.
        path = tuple(scope.name for scope in scopes if scope.class_name)
        if key is None:
            return (None, *(path[: depth + 1] for depth in range(len(path))))
        return () if path and not key else (path + key,)

    def _line(self, op: Op, line: str, is_library: bool) -> tuple[str, bool]:
        if not is_library or op.frame is None:
            return line, is_library
        if (frame := self._index.user_frame(op.frame)) is not None:
            return line_of(frame), False
        return line_of(self._graph.frames[op.frame]) if line == NO_SOURCE else line, True

    def _name(self, key: Any) -> str:
        if self._by == "module":
            return module_path(key)
        return key[0] if self._by == "line" else key


@per_graph
def breakdown_of(graph: Graph, by: By) -> Breakdown:
    return Breakdown(graph, by)


def module_path(modules: Sequence[str]) -> str:
    """`Net/Block_0/Dense_0`. A name that extends its parent's, as `net.head` does, replaces it."""
    pairs = itertools.pairwise([*modules, ""])
    kept = (name for name, inner in pairs if not inner.startswith((f"{name}.", f"{name}[")))
    return "/".join(kept) if modules else NO_MODULE


def _add(entries: _Entries, key: Any, part: Entry, step: Path, runs: int, phase: Phase) -> None:
    entry = entries.get(key)
    if entry is None:
        entry = entries[key] = Entry(step + part.path)
    elif step <= entry.path:
        entry.path = min(entry.path, step + part.path)
    entry.amount += runs * part.amount
    entry.unknown += part.unknown
    for inner, total in part.phases.items():
        amount, unknown = entry.phases.get(inner or phase, (0, 0))
        entry.phases[inner or phase] = Total(amount + runs * total.amount, unknown + total.unknown)
