"""The inside of one node, one level deep, as the viewer shows it when that node is opened."""

import math
from collections.abc import Iterator, Sequence

from jpviz._ir.keys import root_of
from jpviz._view.boxes import visible_box
from jpviz._view.cards import BACKWARD, Card
from jpviz._view.compose import compose
from jpviz._view.diagram import Box, Diagram, Stroke, line
from jpviz._view.flows import Arrival, arrivals_within, gathered
from jpviz._view.fold import with_inline
from jpviz._view.items import Item
from jpviz._view.names import brief
from jpviz._view.results import types_text
from jpviz._view.scene import Scene
from jpviz._view.sight import Nodes, Sight
from jpviz._view.view import View

_MOST_PORTS = 3
"""On one side of one node. With more values, some share a port."""
_LONGEST_LINE = 16
"""Characters. A port with more takes two lines, since several lie in each row."""
_KEPT = "kept"
_COMPACT = Stroke(shape="compact")


def level(view: View, item: Item) -> Diagram:
    """An item's children, with ports for what enters and what leaves. Nothing is hidden or joined.

    It has no heading. `view` gives the scene, the painter and the options.
    """
    opened = set(with_inline([item]))
    sight = Sight([item], open=opened, unframed=opened)
    nodes = Nodes(sight, False)
    inside = view._replace(sight=sight, nodes=nodes, focus=None, limit=math.inf)
    if item.is_terminal:  # No arrow joins the members of a bundle.
        boxes = tuple(visible_box(inside, member) for member in nodes.members)
        return Diagram((), (), (), boxes, (), direction=view.options.direction)
    arrivals = arrivals_within(view.scene, sight)
    border = _Border(view.scene, item, arrivals)
    found = gathered(arrivals, nodes, border.entering, border.leaving)
    diagram = compose(inside._replace(flows=found), border.boxes)
    ids = {port.id for port in border.boxes}
    # A port pulls only lightly, so that the nodes stay in one column.
    arrows = (
        a._replace(weight=1) if a.weight > 1 and (a.source in ids or a.target in ids) else a
        for a in diagram.arrows
    )
    return diagram._replace(arrows=tuple(arrows))


class _Border:
    """The ports of a level, and the values that cross at each."""

    def __init__(self, scene: Scene, item: Item, arrivals: Sequence[Arrival]) -> None:
        self._scene, self._item = scene, item
        self._body = item.inner[0]
        self._values = scene.values[self._body]
        self.entering: dict[int, Item] = {}
        self.leaving: dict[int, Item] = {}
        self.boxes: dict[Item, Box] = {}
        card = item.card
        is_forward = item.phase == "forward" and card.body is None
        results = scene.panel(self._body).results
        self._kept = set(results.kept(card.start, card.stop)) if is_forward else set()
        for is_leaving, values in _sides(arrivals):
            for name, group in self._by_name(values, is_leaving):
                self._add_port(name, group, is_leaving)

    def _add_port(self, name: str, values: list[int], is_leaving: bool) -> None:
        item = self._item
        types = types_text(list(map(self._values.__getitem__, values)), self._scene.types)
        is_gradient = item.is_backward and (is_leaving or self._pass(values[0]) in BACKWARD)
        card = Card(
            f"port{len(self.boxes)}", "port", name or types or "value", "port",
            phase="backward" if is_gradient else "",
        )  # fmt: skip
        port = Item(card, None, item.body, (), f"{item.id}_")
        (self.leaving if is_leaving else self.entering).update(dict.fromkeys(values, port))
        first, second = line((name, "strong")), line((types if name else card.title, "small"))
        is_long = name and types and len(name) + len(types) > _LONGEST_LINE
        lines = (first, second) if is_long else (first + second,)
        self.boxes[port] = Box(
            port.id, "port border", "literal", lines, stroke=_COMPACT, values=tuple(values)
        )

    def _by_name(self, values: list[int], is_leaving: bool) -> list[tuple[str, list[int]]]:
        """The values that share a port, and its name."""
        kept = dict.fromkeys(self._kept_of(values, is_leaving))
        names = {value: self._values[value].name for value in values}
        if len(values) <= _MOST_PORTS and len(kept) <= 1:
            roots = [root for name in names.values() if (root := root_of(name)) != name]
            if len(set(roots)) == len(roots):
                return [(brief(names[v]) or (_KEPT if v in kept else ""), [v]) for v in values]
        trees: dict[str, list[int]] = {_KEPT: list(kept)} if kept else {}
        for value, name in names.items():
            if value not in kept:
                trees.setdefault(name and brief(root_of(name)), []).append(value)
        largest = sorted(trees.items(), key=lambda pair: -len(pair[1]))
        if len(largest) <= _MOST_PORTS:
            return largest
        named = [pair for pair in largest if pair[0]][: _MOST_PORTS - 1]
        return [*named, ("", [each for pair in largest if pair not in named for each in pair[1]])]

    def _kept_of(self, values: list[int], is_leaving: bool) -> list[int]:
        """Those that the forward pass keeps for the backward pass."""
        if is_leaving:
            return [value for value in values if value in self._kept]
        return [v for v in values if self._pass(v) == "forward"] if self._item.is_backward else []

    def _pass(self, value: int) -> str:
        panel = self._scene.panel(self._body)
        maker, _ = panel.wires.sources.get(value, (-1, 0))
        return panel.body.ops[maker].phase if maker >= 0 else ""


def _sides(arrivals: Sequence[Arrival]) -> Iterator[tuple[bool, list[int]]]:
    """The values that enter, and that leave, for each node alone; and those for several nodes."""
    only: dict[tuple[int, bool], object] = {}
    for source, target, _, _, _ in arrivals:
        if isinstance(source, int) and only.setdefault((source, False), target) != target:
            only[source, False] = None
        if isinstance(target, int) and only.setdefault((target, True), source) != source:
            only[target, True] = None
    sides: dict[tuple[object, bool], list[int]] = {}
    for (value, is_leaving), node in only.items():
        sides.setdefault((node, is_leaving), []).append(value)
    return ((is_leaving, values) for (_, is_leaving), values in sides.items())
