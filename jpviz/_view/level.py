"""The inside of one node, one level deep, as the viewer shows it when that node is opened."""

import math
from collections.abc import Iterator, Sequence

from jpviz._ir.index import index_of
from jpviz._ir.keys import keys_of
from jpviz._view.cards import BACKWARD, Card
from jpviz._view.compose import compose
from jpviz._view.diagram import Box, Diagram, Stroke, line
from jpviz._view.flows import Flow, ValueAt, flows
from jpviz._view.fold import with_inline
from jpviz._view.items import Item
from jpviz._view.names import brief
from jpviz._view.paint import Painter
from jpviz._view.results import types_text
from jpviz._view.scene import Scene
from jpviz._view.sight import Nodes, Sight
from jpviz._view.view import View

_MOST_PORTS = 3
"""On one side of one node. With more values, some share a port."""
_KEPT = "kept"


def level(view: View, item: Item) -> Diagram:
    """An item's children, with ports for what enters and what leaves. Nothing is hidden or joined.

    It has no heading and no paint. `view` gives the scene and the options.
    """
    scene, opened = view.scene, set(with_inline([item]))
    sight = Sight([item], open=opened, unframed=opened)
    nodes, border = Nodes(sight, False), _Border(scene, item)
    found = [] if item.is_terminal else flows(scene, sight, nodes, outside=border.port)
    shared: dict[Item, Item] = {}
    boxes = {}
    for name, ports in border.groups(found):
        shared |= dict.fromkeys(ports, ports[0])
        boxes[ports[0]] = border.box(name, ports)
    merged: dict[object, list[Flow]] = {}
    for flow in found:
        source, target = (shared.get(end, end) for end in flow[:2])
        flow = flow._replace(source=source, target=target)
        merged.setdefault((source, target, flow.kind, flow.slot), []).append(flow)
    joined = [
        each[0]._replace(values=tuple(value for flow in each for value in flow.values))
        for each in merged.values()
    ]
    inside = view._replace(
        painter=Painter(scene.graph, None, ()), sight=sight, nodes=nodes, focus=None,
        flows=joined, limit=math.inf,
    )  # fmt: skip
    diagram, ids = compose(inside, boxes), {port.id for port in boxes}
    # A port pulls only lightly, so that the nodes stay in one column.
    arrows = (a._replace(weight=1) if {a.source, a.target} & ids else a for a in diagram.arrows)
    return diagram._replace(arrows=tuple(arrows))


class _Border:
    """The values that cross the border of a level."""

    def __init__(self, scene: Scene, item: Item) -> None:
        self._scene, self._item = scene, item
        self._ports: dict[tuple[ValueAt, bool], Item] = {}
        self._values: dict[Item, tuple[ValueAt, bool]] = {}
        card, results = item.card, scene.panel(item.body).results
        is_forward = item.phase == "forward" and card.body is None
        self._kept = set(results.kept(card.start, card.stop)) if is_forward else set()

    def port(self, value: ValueAt, is_leaving: bool) -> Item:
        if (value, is_leaving) not in self._ports:
            key = f"{'to' if is_leaving else 'from'}{len(self._ports)}"
            is_gradient = self._item.is_backward and (is_leaving or self._pass(value) in BACKWARD)
            card = Card(key, "port", "", "port", phase="backward" if is_gradient else "")
            port = Item(card, None, self._item.body, (), f"{self._item.id}_")
            self._ports[value, is_leaving], self._values[port] = port, (value, is_leaving)
        return self._ports[value, is_leaving]

    def groups(self, found: Sequence[Flow]) -> Iterator[tuple[str, list[Item]]]:
        """The ports that are drawn as one, and its name. Most then lie beside their one node."""
        neighbours: dict[Item, set[Item]] = {}
        for source, target, *_ in found:
            for port, node in ((source, target), (target, source)):
                if port in self._values:
                    neighbours.setdefault(port, set()).add(node)
        sides: dict[object, list[Item]] = {}
        for port, nodes in neighbours.items():
            only = next(iter(nodes)) if len(nodes) == 1 else None
            sides.setdefault((only, self._values[port][1]), []).append(port)
        for ports in sides.values():
            yield from self._by_name(ports)

    def box(self, name: str, ports: Sequence[Item]) -> Box:
        values = tuple(self._values[port][0] for port in ports)
        types = types_text([self._scene.value(*value) for value in values], self._scene.types)
        ports[0].card.title = name or types or "value"
        words = line((name, "strong"), (types if name else ports[0].card.title, "small"))
        compact = Stroke(shape="compact")
        return Box(ports[0].id, "port border", "literal", (words,), stroke=compact, values=values)

    def _by_name(self, ports: list[Item]) -> list[tuple[str, list[Item]]]:
        names = {port: self._scene.value(*self._values[port][0]).name for port in ports}
        kept = [port for port in ports if self._is_kept(port)]
        roots = [keys_of(name)[0] for name in names.values() if len(keys_of(name)) > 1]
        if len(ports) <= _MOST_PORTS and len(kept) <= 1 and len(set(roots)) == len(roots):
            return [(brief(names[p]) or (_KEPT if p in kept else ""), [p]) for p in ports]
        trees: dict[str, list[Item]] = {_KEPT: kept} if kept else {}
        for port in (port for port in ports if not self._is_kept(port)):
            trees.setdefault(brief("".join(keys_of(names[port])[:1])), []).append(port)
        largest = sorted(trees.items(), key=lambda pair: -len(pair[1]))
        if len(largest) <= _MOST_PORTS:
            return largest
        named = [pair for pair in largest if pair[0]][: _MOST_PORTS - 1]
        return [*named, ("", [port for pair in largest if pair not in named for port in pair[1]])]

    def _is_kept(self, port: Item) -> bool:
        """Whether the forward pass keeps its value for the backward pass."""
        value, is_leaving = self._values[port]
        if is_leaving:
            return value[1] in self._kept
        return self._item.is_backward and self._pass(value) == "forward"

    def _pass(self, value: ValueAt) -> str:
        graph = self._scene.graph
        maker = index_of(graph).maker(*value)
        return "" if maker is None else graph.bodies[value[0]].ops[maker].phase
