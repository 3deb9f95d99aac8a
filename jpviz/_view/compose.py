"""From a view to a diagram: its boxes and arrows, and whether they make a legible page."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jpviz._view import fold
from jpviz._view.arrange import MAIN, Arrangement
from jpviz._view.arrows import arrow_of
from jpviz._view.boxes import frame_box, node_box, visible_box
from jpviz._view.cards import GIVEN
from jpviz._view.diagram import Arrow, Box, Diagram, Stroke, line
from jpviz._view.extent import Pages, extent
from jpviz._view.flows import feeding
from jpviz._view.heading import heading_of
from jpviz._view.items import Item
from jpviz._view.links import Link, links_of
from jpviz._view.ranks import depths_of
from jpviz._view.view import View

_GLANCE = ((1020, 900), (1440, 600))
"""What a picture may grow to for the sake of a small part of the program."""
_MOST_ARROWS = 90


class Legibility(NamedTuple):
    fits_page: bool
    fits_glance: bool
    is_tall: bool
    """It fits only with what follows its turn moved below that."""
    is_u_net: bool


def compose(view: View, border: dict[Item, Box] | None = None) -> Diagram:
    """`border` has the ports that stand for what is outside a level."""
    boxes, frames, links = _parts(view, border)
    heading = heading_of(view) if border is None else ()
    legend, options = tuple(view.painter.legend()), view.options
    is_folded = view.scene.statements or any(node.card.can_open for node in view.nodes.members)
    rows: dict[object, list[str]] = {}
    turns = False
    # Nodes that are joined only to the border all lie in one row.
    is_one_row = border is not None and all(k.source in border or k.target in border for k in links)
    if is_one_row:
        nodes = list(boxes.values())
        arrows = [arrow_of(view, link, link.source.id, link.target.id) for link in links]
    elif is_folded and len(boxes) <= fold.MOST_NODES:
        arranged = _arranged(view, boxes, frames, links)
        frames, nodes, arrows = arranged.frames, arranged.nodes, arranged.arrows
        turns = bool(arranged.turn.upward)
        held = arranged.rows if turns else arranged.anchors()
        for id_, row in sorted(held.items(), key=lambda pair: pair[1]):
            rows.setdefault(row, []).append(id_)
    else:
        nodes, arrows = (
            list({box.id: box for box in boxes.values()}.values()),
            _plain(view, boxes, links),
        )
        for box in nodes:
            if box.classes == "port carry":
                rows.setdefault(box.parent, []).append(box.id)
    level = tuple(tuple(ids) for ids in rows.values() if turns or len(ids) > 1)
    return Diagram(
        heading, legend, tuple(frames), tuple(nodes), tuple(arrows), level, turns, options.theme,
        options.direction,
    )  # fmt: skip


def fits_page(view: View) -> bool:
    return _fits(_arranged(view, *_parts(view, {})), view.pages)


def legibility_of(view: View) -> Legibility:
    """A page must fit, with few enough arrows, and few enough tags in place of arrows."""
    arranged = _arranged(view, *_parts(view, {}))
    tags = Counter(
        box.stands_for for box in arranged.nodes if box.stands_for and box.look != "input"
    )
    is_tangled = sum(min(count, 2) for count in tags.values()) > 3 + len(view.nodes.members) / 4
    is_tangled |= len(arranged.arrows) > _MOST_ARROWS or len(arranged.turn.columns) > 1
    is_tangled |= _forced_crossings(arranged) > max(1, len(arranged.arrows) // 12)
    page, glance = (not is_tangled and _fits(arranged, sizes) for sizes in (view.pages, _GLANCE))
    level = arranged.turn.level
    is_whole = all(node.card.kind != "part" for node in view.nodes.members)
    is_u_net = bool(level) and not level[0][1].is_backward and is_whole
    return Legibility(page, glance, arranged.turn.is_tall, is_u_net)


def _forced_crossings(arranged: Arrangement) -> int:
    """Where two nodes of one row both feed two of another, no layout keeps their arrows apart."""
    rows = arranged.rows
    fed: dict[tuple[int, int], dict[str, set[str]]] = {}
    for arrow in arranged.arrows:
        if arrow.rows:
            between = fed.setdefault((rows[arrow.source], rows[arrow.target]), {})
            between.setdefault(arrow.source, set()).add(arrow.target)
    pairs = (pair for each in fed.values() for pair in itertools.combinations(each.values(), 2))
    return sum(math.comb(len(first & second), 2) for first, second in pairs)


def _arranged(
    view: View, boxes: dict[Item, Box], frames: list[Box], links: list[Link]
) -> Arrangement:
    wide = Arrangement(view, boxes, frames, [Link(**vars(link)) for link in links], False)
    if not wide.turn.upward or _fits(wide, view.pages):
        return wide
    tall = Arrangement(view, boxes, frames, links, True)
    return tall if _fits(tall, view.pages) else wide


def _fits(arranged: Arrangement, pages: Pages) -> bool:
    rows, turn = arranged.rows, arranged.turn
    top = min((rows[n.id] for down, _ in turn.columns for n in down if n.id in rows), default=0)
    width, height = extent(arranged.frames, arranged.nodes, arranged.arrows, rows, top)
    return any(width <= w and height <= h for w, h in pages)


def _parts(
    view: View, border: dict[Item, Box] | None
) -> tuple[dict[Item, Box], list[Box], list[Link]]:
    box_of = node_box if border is None else visible_box
    nodes = view.nodes
    read = {flow.source for flow in view.flows}  # A literal that nothing reads says nothing.
    boxes = {n: box_of(view, n) for n in nodes.members if n.card.kind != "literal" or n in read}
    links = links_of(view.flows, nodes, view.scene.statements)
    if view.focus is not None:
        links, border = _across_border(view, links, boxes)
    drawn = boxes | (border or {})
    links = [link for link in links if link.source in drawn and link.target in drawn]
    depths: dict[Item | None, int] = {None: 0}
    for frame in nodes.frames:
        depths[frame] = depths[nodes.frame_of[frame]] + 1
    if max(depths.values()) > fold.DEEPEST_PICTURE:
        raise ValueError(f"groups nest more than {fold.DEEPEST_PICTURE} deep; set depth or focus")
    used = {nodes.frame_of[node] for node in boxes}
    for frame in reversed(nodes.frames):
        used.update([nodes.frame_of[frame]] if frame in used else [])
    _light(boxes, links)
    return drawn, [frame_box(view, f) for f in nodes.frames if f in used], links


def _light(boxes: dict[Item, Box], links: Sequence[Link]) -> None:
    """The links on a marked path, which may pass through ports."""
    marked = {item for item, box in boxes.items() if box.paint.mark in ("alert", "path")}
    data = [link for link in links if link.kind == "data"] if marked else []
    forward = [(k.source, k.target) for k in data if k.source.card.kind == "port"]
    back = [(k.target, k.source) for k in data if k.target.card.kind == "port"]
    lit = feeding(forward, marked) & feeding(back, marked)
    for link in links if marked else ():
        link.is_lit = link.source in lit and link.target in lit and not link.is_implied


def _plain(view: View, boxes: dict[Item, Box], links: Sequence[Link]) -> list[Arrow]:
    """Graphviz chooses the rows."""
    depths, arrows = depths_of(list(boxes), links), []
    for link in links:
        arrow = arrow_of(view, link, boxes[link.source].id, boxes[link.target].id)
        is_main = arrow.classes == "data" and depths[link.target] == depths[link.source] + 1
        rows = None if link.kind == "carry" else 1
        arrows.append(arrow._replace(weight=MAIN if is_main else 1, rows=rows))
    return arrows


def _across_border(
    view: View, links: list[Link], boxes: dict[Item, Box]
) -> tuple[list[Link], dict[Item, Box]]:
    """Keep the links that touch the focused group; what is at their far end becomes a port."""
    links = [link for link in links if link.source in boxes or link.target in boxes]
    ends = {end: end is k.source for k in links for end in (k.source, k.target) if end not in boxes}
    is_crowded = len(boxes) + len(ends) > view.limit
    border = {}
    for item, is_source in ends.items():
        word = "from" if is_source else "to"
        box = node_box(view, item)._replace(parent=None)
        if is_crowded or item.card.kind not in (*GIVEN, "output"):
            text = f"{word} {'outside' if is_crowded else item.card.title}"
            box = Box(
                word if is_crowded else item.id, "port border", "port", (line((text, "small")),),
                stroke=Stroke(shape="compact"), covers="" if is_crowded else box.covers,
            )  # fmt: skip
        border[item] = box
    return links, border
