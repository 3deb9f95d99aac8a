"""Moving titles and the labels of edges out of the way of edges, which Graphviz does not do."""

from typing import Any, NamedTuple

import pydot

from jpviz._output.geometry import Geometry, Outline, Rectangle, Wire

_CLEARANCE, _INSET = 5, 9


class _Padding(NamedTuple):
    """Blank space round a label, in points."""

    left: float = 0
    right: float = 0
    below: float = 0


def clusters_of(graph: pydot.Graph) -> list[Any]:
    clusters = list(graph.get_subgraphs())
    for cluster in clusters:
        clusters += cluster.get_subgraphs()
    return clusters


class Mover:
    """Moves the HTML-like labels of one picture, in each of a series of copies of it."""

    def __init__(self, picture: pydot.Graph) -> None:
        labels = {name: str(owner.get("label")) for name, owner in _owners(picture).items()}
        self._labels = {name: text[1:-1] for name, text in labels.items() if text.startswith("<")}
        self._padding: dict[str, _Padding] = {}
        self._flipped: set[str] = set()

    def struck(self, geometry: Geometry) -> list[str]:
        """The names of the clusters and edges that have an edge through their label."""
        areas = {name: frame.title for name, frame in geometry.frames.items()}
        areas |= {wire.name: wire.label for wire in geometry.wires if wire.label}
        return [n for n, area in areas.items() if n in self._labels and geometry.steps_near(area)]

    def faults(self, geometry: Geometry) -> int:
        """Labels that are struck; one that has been pushed onto a node is worse."""
        return len(self.struck(geometry)) + 2 * geometry.covered_labels()

    def move(self, graph: pydot.Graph, geometry: Geometry) -> None:
        owners, wires = _owners(graph), {wire.name: wire for wire in geometry.wires if wire.label}
        for name in self.struck(geometry):
            before = self._padding.get(name, _Padding())
            if name in geometry.frames:
                padding = self._for_title(owners[name], before, geometry)
            else:
                padding = _for_edge(wires[name], before, geometry)
            self._padding[name] = padding
            owners[name].set("label", _padded(self._labels[name], padding))

    def _for_title(self, cluster: Any, before: _Padding, geometry: Geometry) -> _Padding:
        """Along its side of the frame if there is room, else to the other side."""
        name = cluster.get_name()
        frame, held = geometry.frames[name], before.left + before.right
        left, right = frame.bounds.left, frame.bounds.right
        width = min(frame.title.right, right - _INSET) - frame.title.left
        corner = frame.title._replace(left=right - _INSET - width - _CLEARANCE, right=right)
        goes_right = not held and not geometry.steps_near(corner)
        cluster.set("labeljust", "r" if goes_right else "l")
        if goes_right:
            return before
        if (gap := _first_gap(frame, width, geometry)) is not None:
            return _Padding(gap, max(held - gap, 0))  # Any padding that holds the frame wide stays.
        if name not in self._flipped:
            self._flipped.add(name)
            cluster.set("labelloc", "t" if cluster.get("labelloc") == "b" else "b")
            return _Padding()
        # There is no room above or below, so widen the frame.
        return _Padding(0, max(width, right - left - width) + 4 * _INSET)


def _owners(graph: pydot.Graph) -> dict[str, Any]:
    """Its clusters and labelled edges, by the names that an SVG gives them."""
    edges = (edge for edge in graph.get_edges() if edge.get("label"))
    named = {f"{edge.get_source()}->{edge.get_destination()}": edge for edge in edges}
    return named | {cluster.get_name(): cluster for cluster in clusters_of(graph)}


def _first_gap(frame: Outline, width: float, geometry: Geometry) -> float | None:
    """How far a title must move from the left corner to be clear."""
    band = frame.title._replace(left=frame.bounds.left, right=frame.bounds.right)
    free = band.left + _INSET
    for step in sorted(geometry.steps_near(band)):
        if step.left - _CLEARANCE < free + width:
            free = max(free, step.right + _CLEARANCE)
    return free - band.left - _INSET + 1 if free + width <= band.right - _INSET / 2 else None


def _for_edge(wire: Wire, before: _Padding, geometry: Geometry) -> _Padding:
    """Up from an edge that runs along the label, and aside from one that cuts it."""
    label = wire.label
    assert label is not None
    steps = geometry.steps_near(label)
    cut = Rectangle(min(s.left for s in steps), 0, max(s.right for s in steps), 0)
    if 2 * (cut.right - cut.left) > label.right - label.left:
        return before._replace(below=before.below + 4 * _CLEARANCE)
    # The label is centred, so it moves by half of what is added.
    if cut.left + cut.right < label.left + label.right:
        return before._replace(left=before.left + 2 * (cut.right - label.left + _CLEARANCE))
    return before._replace(right=before.right + 2 * (label.right - cut.left + _CLEARANCE))


def _padded(markup: str, padding: _Padding) -> str:
    left, right = (f'<td width="{round(w)}"></td>' if w >= 1 else "" for w in padding[:2])
    rows = f"<tr>{left}<td>{markup}</td>{right}</tr>"
    rows += f'<tr><td height="{round(padding.below)}"></td></tr>' if padding.below else ""
    return f'<<table border="0" cellspacing="0" cellpadding="0">{rows}</table>>'
