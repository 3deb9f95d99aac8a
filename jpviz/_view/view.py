"""A view: what the options chose to show of a program, before any words or layout."""

from collections.abc import Sequence
from typing import NamedTuple

from jpviz._view.extent import SHEETS, Pages
from jpviz._view.flows import Flow
from jpviz._view.items import Item
from jpviz._view.options import Options
from jpviz._view.paint import Painter
from jpviz._view.scene import Scene
from jpviz._view.sight import Nodes, Sight
from jpviz._view.twins import Twins


class View(NamedTuple):
    scene: Scene
    painter: Painter
    options: Options
    twins: Twins
    sight: Sight
    nodes: Nodes
    flows: list[Flow]
    limit: float
    """The most nodes that the picture may have."""
    focus: Item | None = None
    remarks: Sequence[str] = ()
    pages: Pages = SHEETS
