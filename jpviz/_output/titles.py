"""Moving a frame's title out of the way of edges, which Graphviz routes without regard to it."""

import re
from typing import Any

import pydot

from jpviz._output.geometry import Geometry, Outline

_TABLE = '<<table border="0" cellspacing="0" cellpadding="1" id="title">'
_PADDING = re.compile(r'<td width="(\d+)" id="(?:left|right)"></td>')
_CLEARANCE, _INSET = 5, 9


def frame_label(rows: list[str]) -> str:
    cells = "".join(f'<tr><td align="left">{row}</td></tr>' for row in rows)
    return f"{_TABLE}{cells}</table>>"


def clusters_of(graph: pydot.Graph) -> list[Any]:
    clusters = list(graph.get_subgraphs())
    for cluster in clusters:
        clusters += cluster.get_subgraphs()
    return clusters


def struck_titles(graph: pydot.Graph, geometry: Geometry) -> list[Any]:
    """The clusters that still have the label that we gave them, with an edge through it."""
    ours = (c for c in clusters_of(graph) if str(c.get("label")).startswith(_TABLE))
    outlines = ((cluster, geometry.frames.get(cluster.get_name())) for cluster in ours)
    return [cluster for cluster, frame in outlines if frame and geometry.steps_near(frame.title)]


def move_title(cluster: Any, geometry: Geometry, may_flip: bool) -> bool:
    """Along its side of the frame if there is room there. Returns whether there was none."""
    frame = geometry.frames[cluster.get_name()]
    left, right = frame.bounds.left, frame.bounds.right
    width = min(frame.title.right, right - _INSET) - frame.title.left
    padding = sum(map(int, _PADDING.findall(cluster.get("label").partition("</tr>")[0])))
    corner = frame.title._replace(left=right - _INSET - width - _CLEARANCE, right=right)
    goes_right = not padding and not geometry.steps_near(corner)
    cluster.set("labeljust", "r" if goes_right else "l")
    if goes_right:
        return False
    gap = _first_gap(frame, width, geometry)
    if gap is not None:  # Any padding that holds the frame wide stays.
        _pad(cluster, gap, padding - gap)
    elif may_flip:
        _pad(cluster, 0, 0)
        cluster.set("labelloc", "t" if cluster.get("labelloc") == "b" else "b")
    else:  # There is no room above or below, so widen the frame.
        _pad(cluster, 0, max(width, right - left - width) + 4 * _INSET)
    return gap is None


def _first_gap(frame: Outline, width: float, geometry: Geometry) -> float | None:
    """How far a title must move from the left corner to be clear."""
    band = frame.title._replace(left=frame.bounds.left, right=frame.bounds.right)
    free = band.left + _INSET
    for step in sorted(geometry.steps_near(band)):
        if step.left - _CLEARANCE < free + width:
            free = max(free, step.right + _CLEARANCE)
    return free - band.left - _INSET + 1 if free + width <= band.right - _INSET / 2 else None


def _pad(cluster: Any, left: float, right: float) -> None:
    def cell(side: str, width: float) -> str:
        return f'<td width="{round(width)}" id="{side}"></td>' if width >= 1 else ""

    label = _PADDING.sub("", cluster.get("label"))
    label = label.replace("<tr>", f"<tr>{cell('left', left)}")
    cluster.set("label", label.replace("</tr>", f"{cell('right', right)}</tr>"))
