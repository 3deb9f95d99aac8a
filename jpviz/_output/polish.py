"""Getting the best layout of a small picture out of Graphviz.

Its result depends on the order of a graph's statements, differently in each version, and it routes
edges through titles. So a picture that comes out with faults is laid out again in other orders, and
its titles are moved. This happens on a copy, when the picture is rendered.
"""

import copy
import random
from collections.abc import Callable
from typing import Any, NamedTuple

from jpviz._output.geometry import Geometry
from jpviz._output.graphviz import Picture, render
from jpviz._output.graphviz.process import Prog
from jpviz._output.titles import clusters_of, move_title, struck_titles

_MOST_EDGES = 120
"""A larger graph takes too long to lay out more than once."""
_ORDERS, _TITLE_PASSES = 10, 6
_DEFAULTS = ("node", "edge", "graph")
_LONG = 90
"""A mean length of edge, in points, above which a shorter one is looked for."""
_SHEET = (1130, 1580)
"""The largest size, either way round, at which the smallest text can be read on a page."""


class _Layout(NamedTuple):
    graph: Picture
    svg: bytes
    geometry: Geometry


class PolishedPicture(Picture):
    def create(  # type: ignore[override]
        self,
        prog: Prog | None = None,
        format: str = "ps",
        encoding: str | None = None,
        *,
        timeout: float | None = None,
    ) -> bytes:
        """Lay the graph out as it now stands, and return it in `format`."""

        def rendered(graph: Picture, format: str) -> bytes:
            return Picture.create(graph, prog, format, encoding, timeout=timeout)

        if (prog or self.prog) != "dot" or not self._is_small():
            return rendered(self, format)
        graph, svg, _ = _polished(self, lambda graph: rendered(graph, "svg"))
        return svg if format == "svg" else rendered(graph, format)

    def _text_to_render(self) -> str:
        def svg_of(graph: Picture) -> bytes:
            return render(graph.to_string(), "svg", timeout=self.timeout)

        return (_polished(self, svg_of).graph if self._is_small() else self).to_string()

    def _is_small(self) -> bool:
        return 1 < len(self.obj_dict["edges"]) <= _MOST_EDGES and self.get("layout") is None


def _polished(picture: Picture, svg_of: Callable[[Picture], bytes]) -> _Layout:
    def laid_out(graph: Picture) -> _Layout:
        svg = svg_of(graph)
        return _Layout(graph, svg, Geometry(svg))

    best = laid_out(picture)
    fewest = _faults(best)
    for number in range(1, _ORDERS):
        if fewest < 1:
            break
        other = laid_out(_reordered(best.graph, number))
        if (faults := _faults(other)) < fewest:
            best, fewest = other, faults
    return _with_clear_titles(best, laid_out)


def _faults(layout: _Layout) -> float:
    """Under 1 for a layout that is not worth trying to better."""
    geometry = layout.geometry
    axis = 1 if layout.graph.get("rankdir") == "LR" else 0
    level = (wire.points for wire in geometry.wires if "level" in wire.classes)
    is_flipped = any(points[-1][axis] < points[0][axis] for points in level)
    spare = len(geometry.wires) / 25 + 1.01
    is_large = any(side > most for side, most in zip(sorted(geometry.size), _SHEET))
    return (
        3 * geometry.struck_labels()
        + (2.5 if is_flipped else 0)
        + (2 if is_large else 0)
        + 2 * geometry.crossings() / spare
        + max(geometry.mean_length() - _LONG, 0) / 10
    )


def _reordered(picture: Picture, number: int) -> Picture:
    """The first other order swaps the columns of a turn, and the later ones shuffle the rest."""
    graph, shuffle = copy.deepcopy(picture), random.Random(number).shuffle
    for scope in (graph, *clusters_of(graph)):
        inside = scope.get_subgraphs()
        is_turn = len(inside) == 2 and all(
            each.get("style") == "invis" for each in (scope, *inside)
        )
        if is_turn != (number == 1):
            continue
        nodes = (node for node in scope.get_nodes() if node.get_name() not in _DEFAULTS)
        members: list[Any] = [each.obj_dict for each in (*inside, *nodes)]
        members.sort(key=lambda member: member["sequence"])
        places = [member["sequence"] for member in reversed(members)]
        if number > 2:
            shuffle(places)
        for member, place in zip(members, places):
            member["sequence"] = place
    return graph


def _with_clear_titles(layout: _Layout, laid_out: Callable[[Picture], _Layout]) -> _Layout:
    best, fewest = layout, len(struck_titles(layout.graph, layout.geometry))
    flipped: set[str] = set()
    for _ in range(_TITLE_PASSES):
        if not fewest:
            break
        graph = copy.deepcopy(layout.graph)
        for cluster in struck_titles(graph, layout.geometry):
            if move_title(cluster, layout.geometry, cluster.get_name() not in flipped):
                flipped.add(cluster.get_name())
        layout = laid_out(graph)
        if (struck := len(struck_titles(graph, layout.geometry))) < fewest:
            best, fewest = layout, struck
    return best
