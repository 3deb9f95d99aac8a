"""The diagrams that the page lays out: the first picture, and the inside of each card."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from jpviz._format import printable
from jpviz._output.layout import Hints, edge_hints, graph_hints
from jpviz._output.viewer.cards import Cards, route_to
from jpviz._output.viewer.columns import NONE, Numbered, lists, table
from jpviz._output.viewer.reuse import Reuse, Written
from jpviz._view.boxes import visible_box
from jpviz._view.compose import compose
from jpviz._view.diagram import Box, Diagram, Line
from jpviz._view.flows import flows
from jpviz._view.items import Item, shown
from jpviz._view.level import level
from jpviz._view.paint import Painter
from jpviz._view.sight import Nodes, Sight
from jpviz._view.view import View

_CLOSE_ROWS = "ranksep=0.17"
"""The first picture is to fit a window, which is shorter than a sheet of paper."""

Routes = Callable[[Box], Sequence[int] | None]


class Faces:
    """Numbers the looks of boxes and arrows, and writes diagrams in terms of those numbers."""

    def __init__(self) -> None:
        self._boxes: Numbered[tuple[Any, ...]] = Numbered()
        self._arrows: Numbered[tuple[Any, ...]] = Numbered()

    def data(self) -> dict[str, Any]:
        boxes = [
            {
                "role": role, "classes": classes, "look": look, "lines": list(map(words, lines)),
                "stroke": stroke, "width": width, "titleBelow": below,
            }
            for role, classes, look, lines, stroke, width, below in self._boxes
        ]  # fmt: skip
        arrows = [
            {
                "classes": classes,
                "look": look,
                "label": words(label),
                "stroke": stroke,
                "hints": _text(dict(hints)),
            }
            for classes, look, label, stroke, *hints in self._arrows
        ]
        return {"boxes": boxes, "arrows": arrows}

    def of(self, box: Box, is_frame: bool = False) -> int:
        role = (
            "outline" if is_frame else "tag" if box.stands_for else "node" if box.items else "port"
        )
        face = role, box.classes, box.look, box.lines, box.stroke, box.width, box.title_below
        return self._boxes[face]

    def level(
        self, diagram: Diagram, routes: Routes, closed: Callable[[Box], int] = lambda _: NONE
    ) -> tuple[Hashable, ...]:
        boxes = (*diagram.frames, *diagram.nodes)
        at: dict[str | None, int] = {box.id: position for position, box in enumerate(boxes)}
        at |= {None: NONE, "": NONE}
        frames = len(diagram.frames)
        written = tuple(
            (
                self.of(box, position < frames), at[box.parent], at[box.stands_for],
                tuple(routes(box) or ()) or None, closed(box) if position < frames else NONE,
            )
            for position, box in enumerate(boxes)
        )  # fmt: skip
        arrows = tuple(
            (
                self._arrows[
                    a.classes, a.look, a.label, a.stroke, *edge_hints(a, diagram.turns).items()
                ],
                (at[a.source], at[a.leaves], *map(at.__getitem__, a.sources)),
                (at[a.target], at[a.enters], *map(at.__getitem__, a.targets)),
            )
            for a in diagram.arrows
        )
        rows = tuple(tuple(map(at.__getitem__, row)) for row in diagram.rows)
        return written, arrows, rows, diagram.turns, _text(graph_hints(diagram))


def words(line: Line) -> list[tuple[str, str]]:
    return [(printable(text), style) for text, style in line]


def first_picture(view: View, diagram: Diagram, cards: Cards) -> dict[str, Any]:
    faces, roots = Faces(), cards.roots
    items = {item.id: item for item in view.sight.shown()}
    joined = {members[0].id: len(roots) + at for at, members in enumerate(cards.joined)}

    def routes(box: Box) -> Sequence[int] | None:
        if box.id in joined:
            return [joined[box.id]]
        return route_to(items[box.id], None, roots) if box.items else None

    def closed(box: Box) -> int:
        can_close = box.items and not items[box.id].card.inline
        return faces.of(visible_box(view, items[box.id])) if can_close else NONE

    *picture, hints = faces.level(diagram, routes, closed)
    picture.append(f"{hints} {_CLOSE_ROWS}" if diagram.direction == "down" else hints)
    members = [[route_to(item, None, roots) for item in each] for each in cards.joined]
    return {
        "picture": picture,
        "faces": faces.data(),
        "joined": list(zip(joined.values(), members)),
    }


def levels_data(view: View, cards: Cards) -> dict[str, Any]:
    view = view._replace(painter=Painter(view.scene.graph, None, ()))
    faces = Faces()
    levels: Numbered[tuple[Hashable, ...]] = Numbered()
    written, mirrors = [Written(NONE)] * len(cards.cards), [NONE] * len(cards.cards)
    reuse = Reuse(view.scene)
    in_sight = {item.card for item in view.nodes.leader}

    def number(diagram: Diagram, owner: Item | None, top: Sequence[Item]) -> int:
        return levels[faces.level(diagram, _routes_from(owner, top))]

    def composed(item: Item) -> tuple[Diagram, int]:
        diagram = level(view, item)
        return diagram, number(diagram, item, item.children)

    for item in (item for items in (*cards.bodies, cards.outermost) for item in items):
        row = cards.rows[item.card]
        # What opens with its parent is part of its parent's level.
        if item.card.children and (not item.card.inline or item.card in in_sight):
            written[row] = reuse.level(item, composed)
        if item.phase and (twin := view.twins.of(item)) is not None:
            mirrors[row] = cards.rows[twin.card]
    written[cards.top] = Written(number(_closed(view, cards.roots), None, cards.roots))
    for row, members in zip(cards.joined_rows, cards.joined):
        written[row] = Written(number(_members(view, members), None, members))
    numbers, ports, values = zip(*written)
    return {
        "faces": faces.data(),
        "levels": list(levels),
        "cards": table("level mirror", zip(numbers, mirrors)),
        "ports": lists(ports),
        "values": lists(values),
    }


def _routes_from(owner: Item | None, top: Sequence[Item]) -> Routes:
    positions = {item.id: [at] for at, item in enumerate(top)}
    inside = {item.id: item for item in shown(top, lambda item: item.card.inline)}

    def routes(box: Box) -> Sequence[int] | None:
        if not box.items or box.id not in inside:
            return None
        return positions.get(box.id) or route_to(inside[box.id], owner, top)

    return routes


def _closed(view: View, roots: Sequence[Item]) -> Diagram:
    sight = Sight(roots)
    nodes = Nodes(sight, False)
    found = flows(view.scene, sight, nodes)
    return compose(view._replace(sight=sight, nodes=nodes, flows=found, focus=None, limit=math.inf))


def _members(view: View, members: Sequence[Item]) -> Diagram:
    """The items that one node joins, as if they were the focus."""
    sight, inside = view.sight.copy(), set(members)
    sight.counts, sight.flattened = inside.__contains__, set()
    nodes = Nodes(sight, False)
    nodes.hidden = view.nodes.hidden
    nodes.leader |= {item: node for item, node in view.nodes.leader.items() if item not in inside}
    found = flows(view.scene, sight, nodes)
    focused = view._replace(sight=sight, nodes=nodes, flows=found, focus=members[0], limit=math.inf)
    return compose(focused)


def _text(attributes: Hints) -> str:
    return " ".join(f"{name}={value}" for name, value in attributes.items())
