"""A diagram's layout hints as Graphviz attributes, for the static picture and the viewer alike."""

from jpviz._view.diagram import Arrow, Diagram
from jpviz._view.extent import COLUMN_GAP, ROW_GAP

POINTS_PER_INCH = 72
_LARGE = 300
"""Beyond this many nodes, layout gives up some polish to finish."""

Hints = dict[str, str | float]


def graph_hints(diagram: Diagram) -> Hints:
    is_across = diagram.direction == "right"
    hints: Hints = {
        "ranksep": round((ROW_GAP + 8 if is_across else ROW_GAP) / POINTS_PER_INCH, 2),
        "nodesep": round(COLUMN_GAP / POINTS_PER_INCH, 2),
        "newrank": "true",
        "compound": "true",
    }
    if is_across:
        hints["rankdir"] = "LR"
    if len(diagram.nodes) > _LARGE:
        hints |= {"nslimit": 1, "mclimit": 0.2}
    return hints


def edge_hints(arrow: Arrow, turns: bool) -> Hints:
    hints: Hints = {}
    if arrow.rows is None:
        hints["constraint"] = "false"
    elif arrow.rows == 0:
        hints["minlen"] = 2  # Along a row, this is a distance.
    elif arrow.rows != 1 and not turns:
        hints["minlen"] = arrow.rows
    if arrow.weight != 1:
        hints["weight"] = arrow.weight
    return hints
