"""The inside of one node, one level deep, as the viewer shows it when that node is opened."""

import math
from collections.abc import Sequence

from jpviz._view.cards import Card
from jpviz._view.compose import compose
from jpviz._view.diagram import Box, Diagram, Stroke, line
from jpviz._view.flows import Flow, ValueAt, flows
from jpviz._view.fold import with_inline
from jpviz._view.items import Item
from jpviz._view.names import brief, keys_of
from jpviz._view.paint import Painter
from jpviz._view.results import types_text
from jpviz._view.sight import Nodes, Sight
from jpviz._view.view import View

_MOST_PORTS = 4
"""With more values on one side, those of one pytree, and those with no name, share a port."""


def level(view: View, item: Item) -> Diagram:
    """An item's children, with a port for what enters and what leaves. Nothing is hidden or joined.

    It has no heading and no paint. `view` gives the scene and the options.
    """
    scene, opened = view.scene, set(with_inline([item]))
    sight = Sight([item], open=opened, unframed=opened)
    nodes = Nodes(sight, False)
    ports: dict[tuple[ValueAt, bool], Item] = {}

    def outside(value: ValueAt, is_leaving: bool) -> Item:
        card = Card(f"{'to' if is_leaving else 'from'}{len(ports)}", "port", "", "port")
        return ports.setdefault((value, is_leaving), Item(card, None, item.body, (), f"{item.id}_"))

    found = [] if item.is_terminal else flows(scene, sight, nodes, outside=outside)
    used = {end for flow in found for end in flow[:2]}
    shared: dict[Item, Item] = {}
    border = []
    for side in (False, True):
        values = {
            port: v for (v, leaving), port in ports.items() if leaving == side and port in used
        }
        for name, members in _by_name(view, values).items():
            shared |= dict.fromkeys(members, members[0])
            border.append(
                (members[0], _port_box(view, members[0], name, [values[m] for m in members]))
            )
    merged: dict[object, Flow] = {}
    for flow in found:
        flow = flow._replace(
            source=shared.get(flow.source, flow.source), target=shared.get(flow.target, flow.target)
        )
        known = merged.get(key := (*flow[:3], flow.slot))
        merged[key] = flow._replace(values=known.values + flow.values) if known else flow
    inside = view._replace(
        painter=Painter(scene.graph, None, ()), sight=sight, nodes=nodes, focus=None,
        flows=list(merged.values()), limit=math.inf,
    )  # fmt: skip
    return compose(inside, dict(border))


def _by_name(view: View, values: dict[Item, ValueAt]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for port, value in values.items():
        name = view.scene.value(*value).name
        is_few = len(values) <= _MOST_PORTS
        groups.setdefault(
            f"{name}\n{port.id}" if is_few else "".join(keys_of(name)[:1]), []
        ).append(port)
    return groups


def _port_box(view: View, port: Item, name: str, values: Sequence[ValueAt]) -> Box:
    port.card.title = name = brief(name.partition("\n")[0])
    types = types_text([view.scene.value(*value) for value in values], view.scene.types)
    port.card.title = name or types or "value"
    words = line((" ".join(filter(None, (name, types))) or "value", "small"))
    return Box(
        port.id,
        "port border",
        "port",
        (words,),
        stroke=Stroke(shape="compact"),
        values=tuple(values),
    )
