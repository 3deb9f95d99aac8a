"""From a view to a diagram: the words on each node and edge."""

from jpviz._format import counted, shorten
from jpviz._ir import Graph, call_stack, place_of
from jpviz._view import fold
from jpviz._view.cards import arrays_text
from jpviz._view.choose import View
from jpviz._view.diagram import Arrow, Box, Diagram
from jpviz._view.flows import Flow, feeding
from jpviz._view.items import Item, shown
from jpviz._view.names import brief, common_name, keys_of
from jpviz._view.tags import with_tags

_PHASE_WORDS = {"forward": "forward", "backward": "backward", "recompute": "recomputed"}


def compose(view: View) -> Diagram:
    graph = view.scene.graph
    outlines: list[Box] = []
    nodes: dict[Item, Box] = {}
    around: dict[Item | None, tuple[str | None, str, int]] = {None: (None, "", 0)}
    """For each open item: the outline, phase and depth that its children are in."""
    for item in shown(view.roots, view.open.__contains__):
        parent, phase, depth = around[item.parent]
        is_open, counts = item in view.open, view.counts(item)
        if is_open and counts and item.card.framed and item.children:
            outlines.append(_box(view, item, parent, phase, True))
            parent, phase, depth = item.id, item.phase, depth + 1
            if depth > fold.DEEPEST_PICTURE:
                raise ValueError(
                    f"groups nest more than {fold.DEEPEST_PICTURE} deep; set depth or focus"
                )
        around[item] = (parent, phase, depth)
        if counts and not is_open:
            nodes[item] = _box(view, item, parent, phase, False)
    # A literal that nothing reads says nothing.
    read = {flow.source for flow in view.flows}
    nodes = {i: box for i, box in nodes.items() if i.card.kind != "literal" or i in read}
    boxes = {box.id: box for box in nodes.values()}
    flows = view.flows if view.focus is None else _across_border(view, nodes, boxes)
    lit = _on_path(nodes, flows)
    edges = [(_arrow(view, flow, nodes, lit), flow) for flow in flows]
    is_folded = any(item.card.can_open for item in nodes)
    tags, arrows = with_tags(boxes, edges, view.limit - len(boxes) if is_folded else 0)
    used = {box.parent for box in (*boxes.values(), *outlines)}
    overlay = view.painter.colouring
    remarks = [f"{overlay.title}: {overlay.summary}"] if overlay else []
    return Diagram(
        graph.name, _subtitle(graph), (*remarks, *view.remarks), tuple(view.painter.legend()),
        tuple(box for box in outlines if box.id in used), (*boxes.values(), *tags), tuple(arrows),
        overlay is not None and overlay.name != "memory",
    )  # fmt: skip


def _subtitle(graph: Graph) -> str:
    statics = [
        f"{brief(name, 20)}={shorten(text, 20)}"
        for name, text in graph.statics
        if name.isidentifier()
    ]
    words = [counted(graph.root.size, "operation")]
    if graph.mesh:
        words.append(f"mesh({', '.join(f'{axis}={size}' for axis, size in graph.mesh)})")
    if statics:
        words.append("static " + ", ".join(statics[:4]) + ", …" * (len(statics) > 4))
    return " · ".join(words)


def _box(view: View, item: Item, parent: str | None, phase_around: str, is_open: bool) -> Box:
    card = item.card
    if card.kind == "op":
        classes = f"op {card.subkind}"
    elif item.is_terminal:
        classes = card.kind + (
            " bundle" if card.can_open else f" {card.subkind}" * (card.kind == "port")
        )
    else:
        classes = ("" if is_open else "folded ") + (
            card.subkind if card.kind in ("holder", "group") else card.kind
        )
    look, detail = card.look, card.detail
    if item.phase != phase_around and item.phase and not item.is_terminal:
        detail = f"{detail} {_PHASE_WORDS[item.phase]}".strip()
    if item.phase in ("backward", "recompute") and look == "group":
        look = item.phase
    return Box(
        item.id, classes, look, card.title, detail, "" if is_open else card.holds,
        _tooltip(view, item), parent, view.painter.paint(item, is_open), covers=_covers(item),
    )  # fmt: skip


def _covers(item: Item) -> str:
    card = item.card
    if item.is_terminal:
        return " ".join(item.prefix + key for key in card.leaves) if card.can_open else ""
    if card.kind == "region":
        return place_of(item.inner[1])
    return place_of((*item.path, card.start)) + (
        f":{card.stop}" if card.kind not in ("op", "holder") else ""
    )


def _tooltip(view: View, item: Item) -> str:
    graph, card = view.scene.graph, item.card
    if card.kind in ("input", "output") and not card.can_open:
        leaves = graph.inputs if card.kind == "input" else graph.outputs
        return leaves[int(card.key.lstrip("inout"))].name
    lines = [card.subkind if card.kind == "op" else card.title]
    if not item.is_terminal:
        own = [] if card.frame is None else [graph.frames[card.frame]]
        if not own or own[0].library:
            stack = call_stack(graph, (*item.path, card.start)) if card.stop > card.start else []
            own = (own or stack[:1]) + [frame for frame in stack if not frame.library][:1]
        for frame in dict.fromkeys(own):
            text = graph.sources.get(frame.file, {}).get(frame.line, "").strip()
            lines.append(f"{frame.file}:{frame.line}  {text}".rstrip())
    return "\n".join(lines)


def _on_path(nodes: dict[Item, Box], flows: list[Flow]) -> set[Item]:
    """The nodes on a marked path, and the ports between them."""
    marked = {item for item, box in nodes.items() if box.paint.mark in ("alert", "path")}
    data = [flow for flow in flows if flow.kind == "data"] if marked else []
    before = feeding((flow for flow in data if flow.source.card.kind == "port"), marked)
    back = (flow._replace(source=flow.target, target=flow.source) for flow in data)
    return before & feeding((flow for flow in back if flow.source.card.kind == "port"), marked)


def _arrow(view: View, flow: Flow, nodes: dict[Item, Box], lit: set[Item]) -> Arrow:
    source, target = flow.source, flow.target
    types = [value.type for value in flow.values if value.type is not None]
    name = common_name(value.name for value in flow.values)
    if flow.target.card.can_open and (
        len(types) > 1 or (source.card.count > 1 and source.is_terminal)
    ):
        name = "".join(keys_of(name)[:1])  # The nodes at its ends say which part it is.
    detail = ""
    if len(types) > 1:
        whole = any(end.is_terminal and end.card.count == len(types) for end in (source, target))
        detail = "" if whole else arrays_text(types, view.scene.types)
    elif types and view.scene.types and flow.kind == "data":
        said = any(
            end.card.kind in ("input", "output", "const", "literal") and not end.card.can_open
            for end in (source, target)
        )
        detail = "" if said and source in nodes and target in nodes else types[0].text
    if name and any(
        end.is_terminal and f" {end.card.title}".endswith(f" {brief(name, 44)}")
        for end in (source, target)
    ):
        name = ""
    residual = (
        source.phase == "forward"
        and target.phase in ("backward", "recompute")
        and flow.kind == "data"
    )
    if residual and len(types) > 1:
        name, detail = "", arrays_text(types, view.scene.types).replace("arrays", "residuals")
    elif residual:
        name = name or "residual"
    marks = (
        view.scene.panel(target.body).label(target.card.start).marks
        if flow.slot is not None
        else ()
    )
    highlighted = source in lit and target in lit
    return Arrow(
        nodes[source].id, nodes[target].id, flow.kind, brief(name), detail,
        marks[flow.slot] if marks and flow.slot is not None else "", len(types), residual,
        highlighted,
    )  # fmt: skip


def _across_border(view: View, nodes: dict[Item, Box], boxes: dict[str, Box]) -> list[Flow]:
    """Keep the flows that touch the focused group; what is at their far end becomes a port."""
    flows = [flow for flow in view.flows if view.counts(flow.source) or view.counts(flow.target)]
    outside = {end: end is flow.source for flow in flows for end in flow[:2] if end not in nodes}
    crowded = len(nodes) + len(outside) > view.limit
    for item, is_source in outside.items():
        word = "from" if is_source else "to"
        if crowded:
            nodes[item] = Box(word, "port border", "port", f"{word} outside")
        elif item.card.kind in ("input", "output", "const", "literal"):
            nodes[item] = _box(view, item, None, "", False)
        else:
            nodes[item] = Box(
                item.id, "port border", "port", f"{word} {item.card.title}", covers=_covers(item)
            )
        boxes[nodes[item].id] = nodes[item]
    return flows
