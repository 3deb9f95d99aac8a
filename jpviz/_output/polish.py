"""Getting the best layout of a small picture out of Graphviz.

Its result depends on the order of a graph's statements, differently in each version, and it routes
edges through titles. So a picture that comes out with faults is laid out again in other orders, and
its labels are moved. This happens on a copy, when the picture is rendered.
"""

import copy
import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import pydot

from jpviz._output.clearance import Mover, clusters_of
from jpviz._output.geometry import Geometry
from jpviz._output.graphviz import Picture, render
from jpviz._output.graphviz.process import Prog

_MOST_EDGES = 120
"""A larger graph takes too long to lay out more than once."""
_ORDERS, _MOST_ORDERS = 10, 24
"""How many layouts are tried for a picture with blemishes, and for one that stays hard to read."""
_LABEL_PASSES = 12
_DEFAULTS = ("node", "edge", "graph")
_ROOMY = 0.45
"""Inches between two nodes."""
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
    start, start_faults = None, math.inf  # The best braced layout; the next order varies it.
    for number in range(_MOST_ORDERS):
        if fewest < (1 if number < _ORDERS else 3):
            break
        is_braced = number % 3 > 0 or start is None  # Braces can also make a layout worse.
        graph = (
            _braced(picture)
            if start is None
            else _reordered(start if is_braced else picture, number)
        )
        other = laid_out(graph)
        faults = _faults(other)
        if is_braced and faults < start_faults:
            start, start_faults = graph, faults
        if faults < fewest:
            best, fewest = other, faults
    return _with_clear_labels(best, laid_out)


def _braced(picture: Picture) -> Picture:
    """Graphviz counts no crossing of an edge along a row, so each gets an invisible V below it."""
    graph = copy.deepcopy(picture)
    around: dict[object, list[pydot.Graph]] = {}
    pending: list[list[pydot.Graph]] = [[graph]]
    for scopes in pending:
        around.update((node.get_name(), scopes) for node in scopes[-1].get_nodes())
        pending += [[*scopes, inner] for inner in scopes[-1].get_subgraphs()]
    for number, edge in enumerate(graph.get_edges()):
        ends = edge.get_source(), edge.get_destination()
        if "level" in str(edge.get("class")) and all(end in around for end in ends):
            shared = [a for a, b in zip(*map(around.__getitem__, ends)) if a is b]
            point = pydot.Node(f"brace{number}", style="invis", shape="point", width=0, label='""')
            shared[-1].add_node(point)
            for end in ends:
                graph.add_edge(pydot.Edge(end, point.get_name(), style="invis"))
    return graph


def _faults(layout: _Layout) -> float:
    """Under 1 for a layout that is not worth trying to better."""
    geometry = layout.geometry
    axis = 1 if layout.graph.get("rankdir") == "LR" else 0
    level = (wire.points for wire in geometry.wires if "level" in wire.classes)
    is_flipped = any(points[-1][axis] < points[0][axis] for points in level)
    crossings, spare = geometry.crossings(), len(geometry.wires) / 25 + 1.01
    is_tangled = crossings > max(1, len(geometry.wires) // 10)
    is_large = any(side > most for side, most in zip(sorted(geometry.size), _SHEET))
    return (
        3 * geometry.struck(geometry.labels)
        + geometry.struck(wire.label for wire in geometry.wires)  # These can still be moved.
        + (2.5 if is_flipped else 0)
        + (3 if is_large else 0)
        + (3 if is_tangled else 0)
        + 2 * crossings / spare
        + max(geometry.mean_length() - _LONG, 0) / 10
    )


def _reordered(picture: Picture, number: int) -> Picture:
    """The first other order swaps the columns of a turn, and the second mirrors all the rest.

    Each later one mirrors or shuffles some of the frames.
    """
    graph, chance = copy.deepcopy(picture), random.Random(number)
    if number % 6 == 0:  # More room can free a text that an edge grazes.
        graph.set("nodesep", _ROOMY)
    for scope in (graph, *clusters_of(graph)):
        inside = scope.get_subgraphs()
        is_turn = len(inside) == 2 and all(
            each.get("style") == "invis" for each in (scope, *inside)
        )
        if is_turn != (number == 1) if number <= 2 else chance.random() < 0.5:
            continue
        nodes = (node for node in scope.get_nodes() if node.get_name() not in _DEFAULTS)
        members: list[Any] = [each.obj_dict for each in (*inside, *nodes)]
        members.sort(key=lambda member: member["sequence"])
        places = [member["sequence"] for member in reversed(members)]
        if number > 2 and number % 2:
            chance.shuffle(places)
        for member, place in zip(members, places):
            member["sequence"] = place
    return graph


def _with_clear_labels(layout: _Layout, laid_out: Callable[[Picture], _Layout]) -> _Layout:
    mover = Mover(layout.graph)
    best, fewest = layout, len(mover.struck(layout.geometry))
    for _ in range(_LABEL_PASSES):
        if not fewest:
            break
        graph = copy.deepcopy(layout.graph)
        mover.move(graph, layout.geometry)
        layout = laid_out(graph)
        if (struck := len(mover.struck(layout.geometry))) < fewest:
            best, fewest = layout, struck
    return best
