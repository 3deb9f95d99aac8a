"""Getting the best layout of a small picture out of Graphviz.

Its result depends on the order of a graph's statements, differently in each version, and it routes
edges through titles. So a picture that comes out with faults is laid out again in other orders,
mirrored, and its labels are moved. This happens on a copy, when the picture is rendered.
"""

import copy
import functools
import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import pydot

from jpviz._output.clearance import Mover, clusters_of
from jpviz._output.geometry import Geometry
from jpviz._output.graphviz import Picture, render
from jpviz._output.graphviz.errors import RenderError, RenderTimeout, Unavailable
from jpviz._output.graphviz.process import Prog
from jpviz._output.mirror import mirrored

_MOST_EDGES = 120
"""A larger graph takes too long to lay out more than once."""
_ORDERS, _MOST_ORDERS = 10, 24
"""How many layouts are tried for a picture with blemishes, and for one that stays hard to read."""
_RESCUES = 6
"""How many orders are tried for a picture on which Graphviz fails."""
_LABEL_PASSES = 12
_DEFAULTS = ("node", "edge", "graph")
_ROOMY = 0.45
"""Inches between two nodes."""
_LONG = 90
"""A mean length of edge, in points, above which a shorter one is looked for."""
_STRAIGHT = 14
"""How far, in points, an arrow along a row may stray from a straight line."""
_SHEET = (1130, 1580)
"""The largest size, either way round, at which the smallest text can be read on a page."""


Render = Callable[[str, str], bytes]
"""From DOT text and a format."""


class _Layout(NamedTuple):
    graph: Picture
    text: str
    """The DOT that gives it."""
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
        if (prog or self.prog) != "dot" or encoding or not self._is_small():
            return super().create(prog, format, encoding, timeout=timeout)
        rendered = self._renderer(timeout)
        layout = _polished(self, rendered)
        return layout.svg if format == "svg" else rendered(layout.text, format)

    def _text_to_render(self) -> str:
        return _polished(self, self._renderer(None)).text if self._is_small() else self.to_string()

    def _renderer(self, timeout: float | None) -> Render:
        seconds = self.timeout if timeout is None else timeout
        return functools.partial(render, timeout=seconds, shape_files=self.shape_files)

    def _is_small(self) -> bool:
        return 1 < len(self.obj_dict["edges"]) <= _MOST_EDGES and self.get("layout") is None


def _polished(picture: Picture, rendered: Render) -> _Layout:
    def laid_out(graph: Picture, text: str = "") -> _Layout:
        text = text or graph.to_string()
        svg = rendered(text, "svg")
        return _Layout(graph, text, svg, Geometry(svg))

    def in_mirror(graph: Picture) -> _Layout:
        return laid_out(
            graph, mirrored(rendered(_titles_swapped(graph).to_string(), "dot").decode())
        )

    best = _best_order(picture, laid_out)
    if _wants_mirror(best) and (image := _tried(in_mirror, best.graph)):
        return _with_clear_labels(image, in_mirror)
    return _with_clear_labels(best, laid_out)


def _tried(laid_out: Callable[[Picture], _Layout], graph: Picture) -> _Layout | None:
    """Graphviz fails on some valid graphs, in some orders. That must not lose a layout in hand."""
    try:
        return laid_out(graph)
    except RenderTimeout:
        raise
    except RenderError:
        return None


def _best_order(picture: Picture, laid_out: Callable[[Picture], _Layout]) -> _Layout:
    try:
        best = laid_out(picture)
    except (RenderTimeout, Unavailable):
        raise
    except RenderError:
        others = (_tried(laid_out, _reordered(picture, number)) for number in range(1, _RESCUES))
        if (rescued := next(filter(None, others), None)) is None:
            raise
        best = rescued
    fewest = _faults(best)
    start, start_faults = None, math.inf  # The best braced layout; the next order varies it.
    for number in range(_MOST_ORDERS):
        if fewest < (1 if number < _ORDERS else 3):
            break
        is_braced = number % 3 > 0 or start is None  # Braces can also make a layout worse.
        if start is None:
            graph = start = _braced(picture)
        else:
            graph = _reordered(start if is_braced else picture, number)
        if (other := _tried(laid_out, graph)) is None:
            continue
        faults = _faults(other)
        if is_braced and faults < start_faults:
            start, start_faults = graph, faults
        if faults < fewest:
            best, fewest = other, faults
    return best


def _backwards(layout: _Layout) -> list[bool]:
    """For each arrow along a row: whether it runs against the way that one reads."""
    axis = 1 if layout.graph.get("rankdir") == "LR" else 0
    level = (wire.points for wire in layout.geometry.wires if "level" in wire.classes)
    return [points[-1][axis] < points[0][axis] for points in level]


def _wants_mirror(layout: _Layout) -> bool:
    backwards = _backwards(layout)
    return 2 * sum(backwards) > len(backwards) and layout.graph.get("rankdir") is None


def _titles_swapped(picture: Picture) -> Picture:
    """With each frame's title at the other end, so that a mirror puts it back."""
    graph = copy.deepcopy(picture)
    for cluster in clusters_of(graph):
        cluster.set("labeljust", "l" if cluster.get("labeljust") == "r" else "r")
    return graph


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
    is_flipped = (not _wants_mirror(layout)) in _backwards(layout)
    crossings, spare = geometry.crossings(), len(geometry.wires) / 25 + 1.01
    is_tangled = crossings > max(1, len(geometry.wires) // 10)
    size = max(side / most for side, most in zip(sorted(geometry.size), _SHEET))
    level = [wire.bounds for wire in geometry.wires if "level" in wire.classes]
    arches = sum(min(b.right - b.left, b.bottom - b.top) > _STRAIGHT for b in level)
    return (
        3 * geometry.struck(geometry.labels)
        + 2 * geometry.struck(wire.label for wire in geometry.wires)  # These can still be moved.
        + 2 * geometry.covered_labels()
        + (2.5 if is_flipped else 0)
        + (3 * size**2 if size > 1 else 0)
        + arches / 2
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
    best, fewest = layout, mover.faults(layout.geometry)
    for _ in range(_LABEL_PASSES):
        if not mover.struck(layout.geometry):
            break
        graph = copy.deepcopy(layout.graph)
        mover.move(graph, layout.geometry)
        if (moved := _tried(laid_out, graph)) is None:
            break
        layout = moved
        if (faults := mover.faults(layout.geometry)) < fewest:
            best, fewest = layout, faults
    return best
