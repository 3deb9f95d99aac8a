"""Moving a frame's title out of the way of edges, which Graphviz routes without regard to it.

Where the edges go is known only after layout, so this happens when a picture is rendered. The
graph that the user holds is not changed.
"""

import copy
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from xml.etree import ElementTree

import pydot

from jpviz._output.graphviz import Picture, render
from jpviz._output.graphviz.process import Prog

_SVG = "{http://www.w3.org/2000/svg}"
_TABLE = '<<table border="0" cellspacing="0" cellpadding="1" id="title">'
_PADDING = re.compile(r'<td width="(\d+)" id="(?:left|right)"></td>')
_MOST_PASSES = 6
_MOST_EDGES = 300
"""A larger graph takes too long to lay out twice."""
_CLEARANCE, _INSET = 5, 9
_LETTER = 0.56
"""The width of a letter, as a share of the size of its type."""

Point = tuple[float, float]


class _Title(NamedTuple):
    width: float
    frame_width: float
    is_struck: bool
    is_right_free: bool
    gap: float | None
    """How far from the frame's left side there is room for it."""


def frame_label(rows: list[str]) -> str:
    cells = "".join(f'<tr><td align="left">{row}</td></tr>' for row in rows)
    return f"{_TABLE}{cells}</table>>"


class TitledPicture(Picture):
    """A picture whose frames' titles keep clear of its edges."""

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

        is_dot = (prog or self.prog) == "dot"
        graph, svg = (
            _cleared(self, lambda graph: rendered(graph, "svg")) if is_dot else (self, None)
        )
        return svg if svg is not None and format == "svg" else rendered(graph, format)

    def _text_to_render(self) -> str:
        def svg(graph: Picture) -> bytes:
            return render(graph.to_string(), "svg", timeout=self.timeout)

        return _cleared(self, svg)[0].to_string()


def _cleared(picture: Picture, svg_of: Callable[[Picture], bytes]) -> tuple[Picture, bytes | None]:
    """A copy with the titles moved, or the picture itself, and its SVG if that was made."""
    if not _titled(picture) or len(picture.obj_dict["edges"]) > _MOST_EDGES:
        return picture, None
    graph, flipped = picture, set()
    best: tuple[int, Picture, bytes] | None = None
    for _ in range(_MOST_PASSES):
        svg, ours = svg_of(graph), _titled(graph)
        struck = {name: title for name, title in _titles(svg) if title.is_struck and name in ours}
        if best is None or len(struck) < best[0]:
            best = len(struck), graph, svg
        if not struck:
            break
        graph = copy.deepcopy(graph)
        for name, cluster in _titled(graph).items():
            if name in struck and _move(cluster, struck[name], name not in flipped):
                flipped.add(name)
    assert best is not None
    return best[1:]


def _move(cluster: Any, title: _Title, may_flip: bool) -> bool:
    """Along its side of the frame if there is room there. Returns whether it changed sides."""
    padding = sum(map(int, _PADDING.findall(cluster.get("label").partition("</tr>")[0])))
    cluster.set("labeljust", "r" if title.is_right_free and not padding else "l")
    if title.is_right_free and not padding:
        return False
    if title.gap is not None:  # Any padding that holds the frame wide stays.
        _pad(cluster, title.gap - _INSET, padding - title.gap + _INSET)
    elif may_flip:
        _pad(cluster, 0, 0)
        cluster.set("labelloc", "t" if cluster.get("labelloc") == "b" else "b")
    else:  # There is no room above or below, so widen the frame.
        _pad(cluster, 0, max(title.width, title.frame_width - title.width) + 4 * _INSET)
    return title.gap is None


def _titled(graph: pydot.Graph) -> dict[str, Any]:
    """The clusters that still have the label that we gave them."""
    clusters = list(graph.get_subgraphs())
    for cluster in clusters:
        clusters += cluster.get_subgraphs()
    return {c.get_name(): c for c in clusters if str(c.get("label")).startswith(_TABLE)}


def _pad(cluster: Any, left: float, right: float) -> None:
    def cell(side: str, width: float) -> str:
        return f'<td width="{round(width)}" id="{side}"></td>' if width >= 1 else ""

    label = _PADDING.sub("", cluster.get("label"))
    label = label.replace("<tr>", f"<tr>{cell('left', left)}")
    cluster.set("label", label.replace("</tr>", f"{cell('right', right)}</tr>"))


def _titles(svg: bytes) -> Iterator[tuple[str, _Title]]:
    groups = [(g.get("class", "").split(), g) for g in ElementTree.fromstring(svg).iter(f"{_SVG}g")]
    edges = (path for classes, g in groups if "edge" in classes for path in g.iter(f"{_SVG}path"))
    steps = [step for path in edges for step in itertools.pairwise(_along(path.get("d", "")))]
    for group in (group for classes, group in groups if "cluster" in classes):
        outline, texts = group.find(f".//{_SVG}path"), list(group.iter(f"{_SVG}text"))
        if outline is not None and texts:
            sides = [x for x, _ in _points(outline.get("d", ""))]
            yield group.findtext(f"{_SVG}title", ""), _title(texts, min(sides), max(sides), steps)


def _title(
    texts: list[ElementTree.Element], left: float, right: float, steps: list[tuple[Point, Point]]
) -> _Title:
    spans = [
        (x, x + len(text.text or "") * size * _LETTER, y - size, y + 2)
        for text in texts
        for x, y, size in [[float(text.get(name, 0)) for name in ("x", "y", "font-size")]]
    ]
    starts, stops, tops, bottoms = zip(*spans)
    start, top, bottom = min(starts), min(tops), max(bottoms)
    width = min(max(stops), right - _INSET) - start
    blocked = sorted(
        (min(a[0], b[0]) - _CLEARANCE, max(a[0], b[0]) + _CLEARANCE)
        for a, b in steps
        if min(a[1], b[1]) < bottom and max(a[1], b[1]) > top
    )
    free = left + _INSET
    for first, last in blocked:
        if first < free + width:
            free = max(free, last)
    is_struck = any(first + 3 < start + width and last - 3 > start for first, last in blocked)
    gap = free - left + 1 if free + width <= right - _INSET / 2 else None
    is_right_free = not any(
        first < right and last > right - _INSET - width for first, last in blocked
    )
    return _Title(width, right - left, is_struck, is_right_free, gap)


def _points(path: str) -> list[Point]:
    numbers = [float(number) for number in re.findall(r"-?[\d.]+", path)]
    return list(zip(numbers[::2], numbers[1::2]))


def _along(path: str) -> list[Point]:
    """Points on an edge, which Graphviz writes as cubic Bézier pieces."""
    controls = _points(path)
    points = controls[:1]
    for at in range(0, len(controls) - 3, 3):
        (a, b, c, d), (e, f, g, h) = zip(*controls[at : at + 4])
        for t in (step / 10 for step in range(1, 11)):
            p, q, r, s = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
            points.append((p * a + q * b + r * c + s * d, p * e + q * f + r * g + s * h))
    return points
