"""The user's functions that a library calls, so that its closed node can say what it hides."""

import bisect
import functools
from typing import NamedTuple

from jpviz._ir import Graph

_MOST_NAMED = 2


class _Span(NamedTuple):
    start: int
    stop: int
    group: int
    """Its index, which is above those of the groups around it. One past the last for a body."""
    name: str


class Callbacks:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @functools.cached_property
    def _by_body(self) -> list[list[_Span]]:
        found: list[list[_Span]] = []
        for body in self._graph.bodies:
            spans = [
                _Span(group.start, group.stop, number, group.name)
                for number, group in enumerate(body.groups)
                if group.kind in ("function", "module") and not group.library
            ]
            for at, op in enumerate(body.ops):
                for region in op.regions:
                    inner = self._graph.bodies[region.body]
                    below = [inner.name] if inner.origin == "user" else _names(found[region.body])
                    spans += [_Span(at, at + 1, len(body.groups), name) for name in below]
            found.append(sorted(spans, key=lambda span: (span.start, span.group)))
        return found

    def text(self, body: int, start: int, stop: int, group: int | None = None) -> str:
        """` · calls pendulum`, for what lies inside a group, or else inside one equation."""
        spans = self._by_body[body]
        around = len(self._graph.bodies[body].groups) - 1 if group is None else group
        first, last = (bisect.bisect_left(spans, at, key=lambda s: s.start) for at in (start, stop))
        names = _names([span for span in spans[first:last] if span.group > around])
        more = ", …" * (len(names) > _MOST_NAMED)
        return f" · calls {', '.join(names[:_MOST_NAMED])}{more}" if names else ""


def _names(spans: list[_Span]) -> list[str]:
    """Those of the outermost, and one more than is shown."""
    names: dict[str, None] = {}
    outer = _Span(0, 0, -1, "")
    for span in spans:
        if span.name and (span.start >= outer.stop or span.group == outer.group):
            names[span.name], outer = None, span
        if len(names) > _MOST_NAMED:
            break
    return list(names)
