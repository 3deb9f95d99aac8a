"""Where Graphviz put things: the edges, texts and frames of an SVG, and how they collide."""

import itertools
import math
import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree import ElementTree

from jpviz._view.diagram import Font

_SVG = "{http://www.w3.org/2000/svg}"
_STEP = 16
"""The length, in points, of the straight pieces that stand for a curve."""
_AT_A_NODE = 18
"""Edges that meet this near an end that they share do not cross."""

Point = tuple[float, float]


class Rectangle(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "Rectangle") -> bool:
        is_level = self.top < other.bottom and other.top < self.bottom
        return is_level and self.left < other.right and other.left < self.right


class Wire(NamedTuple):
    name: str
    classes: list[str]
    points: list[Point]
    bounds: Rectangle
    label: Rectangle | None


class Outline(NamedTuple):
    """A frame, and its title."""

    bounds: Rectangle
    title: Rectangle


class Geometry:
    def __init__(self, svg: bytes) -> None:
        root = ElementTree.fromstring(svg)
        self.size = _size(root)
        self.wires: list[Wire] = []
        self.labels: list[Rectangle] = []
        """The texts of nodes."""
        self.boxes: list[Rectangle] = []
        """The outlines of nodes."""
        self.frames: dict[str, Outline] = {}
        for group in root.iter(f"{_SVG}g"):
            classes = group.get("class", "").split()
            if not {"node", "edge", "cluster"}.intersection(classes):
                continue
            texts = [_text_bounds(t) for t in group.iter(f"{_SVG}text") if (t.text or "").strip()]
            paths = [_points(path.get("d", "")) for path in group.iter(f"{_SVG}path")]
            name = group.findtext(f"{_SVG}title", "")
            if classes[0] == "node":
                self.labels += map(_ink, texts)
                self.boxes += map(bounds_of, paths[:1])
            elif classes[0] == "cluster" and texts and paths:
                self.frames[name] = Outline(bounds_of(paths[0]), _around(texts))
            elif classes[0] == "edge" and paths:
                points, label = _along(paths[0]), _ink(_around(texts)) if texts else None
                self.wires.append(Wire(name, classes, points, bounds_of(points), label))

    def steps_near(self, area: Rectangle) -> list[Rectangle]:
        """The bounds of each short piece of an edge that enters an area."""
        near = (wire.points for wire in self.wires if wire.bounds.meets(area))
        steps = (bounds_of(step) for points in near for step in itertools.pairwise(points))
        return [step for step in steps if step.meets(area)]

    def struck(self, areas: Iterable[Rectangle | None]) -> int:
        return sum(bool(area and self.steps_near(area)) for area in areas)

    def covered_labels(self) -> int:
        """Labels of edges that lie on a node."""
        labels = (wire.label for wire in self.wires if wire.label)
        return sum(any(map(label.meets, self.boxes)) for label in labels)

    def crossings(self) -> int:
        pairs = itertools.combinations(self.wires, 2)
        return sum(a.bounds.meets(b.bounds) and _cross(a, b) for a, b in pairs)

    def mean_length(self) -> float:
        steps = (step for wire in self.wires for step in itertools.pairwise(wire.points))
        return sum(itertools.starmap(math.dist, steps)) / max(len(self.wires), 1)


def _size(root: ElementTree.Element) -> Point:
    """In points, whatever the `dpi`, which scales the view box but not the origin's offset."""
    width, height = map(float, root.get("viewBox", "0 0 0 0").split()[2:])
    offset = re.search(r"translate\(\S+ (\S+)\)", root[0].get("transform", ""))
    scale = float(offset[1]) / height if offset and height else 1
    return width * scale, height * scale


def bounds_of(points: list[Point] | tuple[Point, ...]) -> Rectangle:
    xs, ys = zip(*points)
    return Rectangle(min(xs) - 0.01, min(ys) - 0.01, max(xs), max(ys))


def _around(texts: list[Rectangle]) -> Rectangle:
    return bounds_of([corner for text in texts for corner in (text[:2], text[2:])])


def _ink(text: Rectangle) -> Rectangle:
    """Less the blank edges of its letters, which an edge may touch."""
    return Rectangle(text.left + 3, text.top + 3, text.right - 3, text.bottom - 2)


def _text_bounds(text: ElementTree.Element) -> Rectangle:
    x, y, size = (float(text.get(name, 0)) for name in ("x", "y", "font-size"))
    words = text.text or ""
    indent = len(words) - len(words.lstrip())
    font = Font(size, text.get("font-weight") == "bold", "mono" in text.get("font-family", ""))
    width = len(words.rstrip()) * font.letter
    return Rectangle(x + indent * size / 3.6, y - size, x + width + 3, y + 2)


def _cross(one: Wire, other: Wire) -> bool:
    def side(p: Point, q: Point, r: Point) -> float:
        return (q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0])

    ends, other_ends = (one.points[0], one.points[-1]), (other.points[0], other.points[-1])
    shared = [p for p in ends if any(math.dist(p, q) < _AT_A_NODE * 0.75 for q in other_ends)]
    mine, theirs = (
        [step for step in itertools.pairwise(a.points) if bounds_of(step).meets(b.bounds)]
        for a, b in ((one, other), (other, one))
    )
    return any(
        side(a, b, c) * side(a, b, d) < 0
        and side(c, d, a) * side(c, d, b) < 0
        and all(math.dist(a, end) > _AT_A_NODE for end in shared)
        for a, b in mine
        for c, d in theirs
    )


def _points(path: str) -> list[Point]:
    numbers = [float(number) for number in re.findall(r"-?[\d.]+", path)]
    return list(zip(numbers[::2], numbers[1::2]))


def _along(controls: list[Point]) -> list[Point]:
    """Points on an edge, which Graphviz writes as cubic Bézier pieces."""
    points = controls[:1]
    for at in range(0, len(controls) - 3, 3):
        (a, b, c, d), (e, f, g, h) = zip(*controls[at : at + 4])
        count = 4 + int(math.dist(controls[at], controls[at + 3]) / _STEP)
        for t in (step / count for step in range(1, count + 1)):
            p, q, r, s = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
            points.append((p * a + q * b + r * c + s * d, p * e + q * f + r * g + s * h))
    return points
