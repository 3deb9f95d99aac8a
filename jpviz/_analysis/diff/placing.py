"""Placing the changes of each pair of bodies in the whole of the new program."""

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from jpviz._analysis.diff.bodies import BodyDiff
from jpviz._analysis.diff.changes import BodyChange, changes_in
from jpviz._analysis.diff.dataflow import Dataflow
from jpviz._analysis.diff.names import op_name
from jpviz._ir import Graph, Path, call_stack, place_of, shared_place, source_of
from jpviz._ir.comparison import Change
from jpviz._ir.index import index_of

_MOST_SITES = 256
_MOST_LINES = 8


class _Site(NamedTuple):
    """Where two compared bodies are called."""

    old: Path
    new: Path
    groups: tuple[str, ...] = ()


def placed_changes(diffs: Sequence[BodyDiff], old: Path, new: Path) -> tuple[Change, ...]:
    """All changes, in the new program's order. `old` and `new` lead to the last diff's bodies."""
    whole = diffs[-1]
    placer = _Placer(whole.old.graph, whole.new.graph)
    sites: dict[BodyDiff, list[_Site]] = defaultdict(list)
    sites[whole].append(_Site(old, new))
    calls = Counter({whole: 1})
    found: list[tuple[Path, Change]] = []
    for diff in reversed(diffs):
        for old_op, new_op, region, inner in diff.inner:
            calls[inner] += calls[diff]
            groups = (*_group_names(diff.new, [new_op], False), op_name(diff.new, new_op))
            sites[inner] += [
                _Site((*s.old, old_op, region), (*s.new, new_op, region), (*s.groups, *groups))
                for s in sites[diff][: _MOST_SITES - len(sites[inner])]
            ]
        for change in changes_in(diff):
            order = (*sites[diff][0].new, *change.marked[:1])
            found.append((order, placer.placed(change, diff, sites[diff], calls[diff])))
    return tuple(change for _, change in sorted(found, key=lambda pair: pair[0]))


class _Placer:
    def __init__(self, before: Graph, after: Graph) -> None:
        self._after = after
        self._old_source, self._new_source = _SourceText(before), _SourceText(after)
        self._calls = _calls_of_bodies(after)

    def placed(self, found: BodyChange, diff: BodyDiff, sites: list[_Site], calls: int) -> Change:
        site, change = sites[0], found.change
        if not found.marked:  # The call that held it stands in, or else the program's border.
            border = "out0" if self._after.outputs else "in0" if self._after.inputs else ""
            places = [place_of(one.new[:-1]) or border for one in sites]
        elif 1 < calls == self._calls[diff.bodies.new]:
            places = [shared_place(diff.bodies.new, at) for at in found.marked]
        else:
            places = [place_of((*one.new, at)) for one in sites for at in found.marked]
        if found.new_ops:
            flow, ops, path = diff.new, found.new_ops, (*site.new, found.new_ops[0])
        else:
            flow, ops, path = diff.old, found.old_ops, (*site.old, found.old_ops[0])
        change = change._replace(
            calls=calls,
            place=place_of((*site.new, found.marked[0])) if found.marked else places[0],
            places=tuple(filter(None, places)),
            groups=(*site.groups, *_group_names(flow, ops, change.mark != "changed")),
            phase=index_of(flow.graph).phase(path),
            source=source_of(flow.graph, path),
        )
        return self._with_lines(change, found, site)

    def _with_lines(self, change: Change, found: BodyChange, site: _Site) -> Change:
        if change.is_retyped and all(d.aspect != "literal" for d in change.differences):
            return change
        olds, news = self._old_source, self._new_source
        old_paths = [(*site.old, at) for at in found.old_ops]
        old_lines = olds.lines_absent_from(news, old_paths)
        new_lines = news.lines_absent_from(olds, [(*site.new, at) for at in found.new_ops])
        if change.mark == "removed" and change.side != "replaced":
            old_lines = old_lines or olds.lines_absent_from(None, old_paths)
        is_retyped = change.is_retyped and not (old_lines and new_lines)
        return change._replace(old_lines=old_lines, new_lines=new_lines, is_retyped=is_retyped)


class _SourceText:
    """The user's statements behind a program's operations."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @functools.cached_property
    def _all(self) -> set[str]:
        return {self._graph.statement_text(frame) for frame in self._graph.frames}

    def lines_absent_from(self, other: "_SourceText | None", paths: list[Path]) -> tuple[str, ...]:
        """For each operation, the innermost of its statements that the other program lacks."""
        known = other._all if other else set()
        lines: dict[str, None] = {}
        for path in paths:
            frames = (frame for frame in call_stack(self._graph, path) if not frame.library)
            texts = (self._graph.statement_text(frame) for frame in frames)
            if line := next((text for text in texts if text and text not in known), ""):
                lines[line] = None
            if len(lines) == _MOST_LINES:
                break
        return tuple(lines)


def _group_names(flow: Dataflow, ops: list[int], is_whole: bool) -> list[str]:
    """The groups around some operations; with `is_whole`, less any that consists of just those."""
    groups = (flow.body.groups[number] for number in flow.groups_around(ops[0]))
    return [
        g.name for g in groups if not (is_whole and ops[0] <= g.start and g.stop <= ops[-1] + 1)
    ]


def _calls_of_bodies(graph: Graph) -> list[int]:
    """From how many call sites each body is reached, whatever the loops around them."""
    calls = [0] * (len(graph.bodies) - 1) + [1]
    for index in reversed(range(len(graph.bodies))):
        for op in graph.bodies[index].ops:
            for region in op.regions:
                calls[region.body] += calls[index]
    return calls
