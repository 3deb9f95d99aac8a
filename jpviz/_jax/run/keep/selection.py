"""Which markers each of `keep`'s patterns names."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from jpviz._ir import Graph, Path, ops_along
from jpviz._ir.index import Scope, index_of
from jpviz._ir.keys import name_matcher
from jpviz._ir.sites import all_paths, op_at
from jpviz._jax.run.keep import marker
from jpviz._jax.run.keep.marking import Mark, Wanted

_LINE = re.compile(r"(.+):(\d+)")
_NTH = re.compile(r"(.+)#([1-9]\d*)")
_VARIABLE = re.compile(r"[\w*?]*")


class Marker(NamedTuple):
    path: Path
    mark: int
    leaf: int
    is_gradient: bool


class Selection(NamedTuple):
    key: str
    markers: list[Marker]
    is_leaf: bool = False
    """The pattern names one array of a pytree."""


_Groups = dict[tuple[str, bool], list[Marker]]
"""Markers by `Selection.key` and `is_leaf`."""


def _steps(pattern: str) -> list[str]:
    nth = _NTH.fullmatch(pattern)
    return (nth[1] if nth else pattern).split("/")


def _spellings(scope: Scope) -> list[str]:
    return [scope.name, scope.name.rpartition(".")[2], scope.class_name or scope.name]


def _scopes_in(graph: Graph) -> set[Scope]:
    index = index_of(graph)
    return {
        scope
        for number, body in enumerate(graph.bodies)
        for at in range(len(body.ops))
        for scope in index.scopes(number, at)
    }


def _lines(graph: Graph, pattern: str) -> set[int]:
    """The line number of a `file.py:12`, and the first line of the statement that it is in."""
    place = _LINE.fullmatch(pattern)
    if place is None:
        return set()
    line = int(place[2])
    return {line} | {
        f.statement for f in graph.frames if f.line == line and _is_file(f.file, place)
    }


def _is_file(file: str, place: re.Match[str]) -> bool:
    ours, given = f"/{file}", "/" + place[1].replace("\\", "/")
    return ours.endswith(given) or given.endswith(ours)


def wanted_by(patterns: Sequence[str], graph: Graph) -> Wanted:
    """What to mark, going by the graph of the function as it is."""
    names = [_steps(pattern)[-1] for pattern in patterns if not _LINE.fullmatch(pattern)]
    variables = [name_matcher(_VARIABLE.findall(name)[0]) for name in names]
    scopes = {name for scope in _scopes_in(graph) for name in _spellings(scope)}
    return Wanted(
        lambda name: any(matches(name) for matches in variables),
        {line for pattern in patterns for line in _lines(graph, pattern)},
        any(any(map(name_matcher(name), scopes)) for name in names),
        {(frame.function, frame.line): not frame.library for frame in graph.frames},
    )


class Selector:
    """Finds the markers that a pattern of `keep` names."""

    def __init__(self, plain: Graph, graph: Graph, marks: Sequence[Mark]) -> None:
        """`graph` has the markers, and `plain` has none."""
        self._plain, self._graph, self._marks, self._index = plain, graph, marks, index_of(graph)
        self._markers = list(self._find_markers())

    def _find_markers(self) -> Iterator[Marker]:
        for path in all_paths(self._graph):
            op = op_at(self._graph, path)
            if op.primitive != marker.marker.name:
                continue
            role = op.param("role")
            is_value = role in (marker.VALUE, marker.DIFFERENTIATED)
            if role == marker.GRADIENT or (is_value and self._index.phase(path) != "recompute"):
                mark, leaf = (int(str(op.param(name))) for name in ("mark", "leaf"))
                yield Marker(path, mark, leaf, not is_value)

    def select(self, pattern: str) -> list[Selection]:
        found = self._at_line(pattern) if _LINE.fullmatch(pattern) else self._named(pattern)
        if not found:
            raise ValueError(f"keep={pattern!r} matches no array{self._suggestion(pattern)}")
        return found

    def _at_line(self, pattern: str) -> list[Selection]:
        place, lines = _LINE.fullmatch(pattern), _lines(self._plain, pattern)
        groups: dict[str, list[Marker]] = {}
        for one in self._markers:
            mark, frame = self._marks[one.mark], self._index.statement(one.path)
            is_there = mark.line in lines and place and frame and _is_file(frame.file, place)
            if is_there and mark.kind != "parameter":
                groups.setdefault(mark.name, []).append(one)
        if len(groups) > 1:
            groups.pop("", None)  # What a lambda on that line returns.
        return [
            Selection(pattern if len(groups) == 1 else f"{pattern} {name}", markers)
            for name, markers in groups.items()
        ]

    def _named(self, pattern: str) -> list[Selection]:
        *outer, last = _steps(pattern)
        is_one = not re.search(r"[*?]", pattern)
        by_kind: dict[str, _Groups] = {"return": {}, "variable": {}, "parameter": {}}
        for one in self._markers:
            if match := self._match(one, name_matcher(last), outer):
                key = pattern if is_one else match[0], match[1]
                by_kind[self._marks[one.mark].kind].setdefault(key, []).append(one)
        groups = by_kind["return"] if is_one else _shortened(by_kind["return"])
        groups |= self._by_function(by_kind["variable"])
        groups = groups or self._by_function(by_kind["parameter"])
        nth = _NTH.fullmatch(pattern)
        chosen = ((key, _nth(ones, int(nth[2])) if nth else ones) for key, ones in groups.items())
        return [Selection(key, ones, is_leaf) for (key, is_leaf), ones in chosen if ones]

    def _match(
        self, one: Marker, matches: Callable[[str], bool], outer: Sequence[str]
    ) -> tuple[str, bool] | None:
        """The full name by which it matches, and whether that is a leaf's."""
        mark = self._marks[one.mark]
        scopes = [scope for _, scope in self._index.scopes_along(one.path)]
        if mark.kind != "return":
            leaf = mark.name + mark.leaves[one.leaf]
            name = next(filter(matches, (mark.name, leaf)), None)
            return (name, name != mark.name) if name and _is_inside(scopes, outer) else None
        if not self._returns_from(one.path) or not any(map(matches, _spellings(scopes[-1]))):
            return None
        name = "/".join(self._index.modules(one.path)) if scopes[-1].class_name else scopes[-1].name
        return (name, False) if _is_inside(scopes[:-1], outer) else None

    def _returns_from(self, path: Path) -> bool:
        """Whether a marker is in its innermost scope's own frame, and not in a helper's."""
        body, at, op = ops_along(self._graph, path)[-1]
        scopes = self._index.scopes(body, at)
        if not scopes or op.frame is None:
            return False
        group = scopes[-1].group
        called_at = None if group is None else self._graph.bodies[body].groups[group].frame
        is_own_helper = (
            len(scopes) > 1 and scopes[-1].class_name and scopes[-2][:2] == scopes[-1][:2]
        )
        return called_at == self._graph.frames[op.frame].caller and not is_own_helper

    def _by_function(self, groups: _Groups) -> _Groups:
        """Split a name that several functions use: all but the outermost get `function/name`."""
        found: _Groups = {}
        for (key, is_leaf), markers in groups.items():
            outermost = min(self._marks[one.mark].call for one in markers).function
            for one in self._last(markers):
                name = key
                if self._marks[one.mark].call.function != outermost:
                    owner = self._index.scopes_along(one.path)[-1][1]
                    name = f"{owner.class_name or owner.name}/{key.rpartition('/')[2]}"
                found.setdefault((name, is_leaf), []).append(one)
        return found

    def _last(self, markers: Sequence[Marker]) -> list[Marker]:
        """The markers of the last line, where one call assigns a variable on several."""
        marks = [self._marks[number] for number in sorted({one.mark for one in markers})]
        lines = {mark.call: mark.line for mark in marks}
        return [m for m in markers if lines[self._marks[m.mark].call] == self._marks[m.mark].line]

    def _suggestion(self, pattern: str) -> str:
        if _LINE.fullmatch(pattern):
            return ": that line must assign or return one"
        names = {value.name for body in self._plain.bodies for value in body.values}
        names.update(scope.name for scope in _scopes_in(self._plain))
        near = difflib.get_close_matches(_steps(pattern)[-1], sorted(names), cutoff=0.5)
        return f"; did you mean {' or '.join(map(repr, near))}?" if near else ""


def _shortened(groups: _Groups) -> _Groups:
    """Each module by its own name, where no other has that."""
    counts = Counter(path.rpartition("/")[2] for path, _ in groups)
    return {
        (name if counts[name := path.rpartition("/")[2]] == 1 else path, is_leaf): markers
        for (path, is_leaf), markers in groups.items()
    }


def _is_inside(scopes: Sequence[Scope], outer: Sequence[str]) -> bool:
    remaining = iter(scopes)
    return all(
        any(any(map(name_matcher(step), _spellings(s))) for s in remaining) for step in outer
    )


def _nth(markers: Sequence[Marker], number: int) -> list[Marker]:
    """The nth marker of each leaf. Gradients are counted from the end."""
    by_leaf: dict[tuple[int, bool], list[Marker]] = {}
    for one in markers:
        by_leaf.setdefault((one.leaf, one.is_gradient), []).append(one)
    ordered = (ones[::-1] if is_gradient else ones for (_, is_gradient), ones in by_leaf.items())
    return [ones[number - 1] for ones in ordered if number <= len(ones)]
