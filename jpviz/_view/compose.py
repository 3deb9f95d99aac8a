"""From a view to a diagram: boxes and arrows, with the rows that they lie in."""

import itertools
from collections import Counter
from collections.abc import Sequence

from jpviz._view import fold
from jpviz._view.arrows import arrow_of, tag_of
from jpviz._view.boxes import frame_box, node_box, node_words
from jpviz._view.columns import in_columns
from jpviz._view.diagram import Arrow, Box, Diagram, Stroke, line
from jpviz._view.extent import box_width, extent
from jpviz._view.flows import feeding
from jpviz._view.heading import heading_of
from jpviz._view.items import Item
from jpviz._view.links import Link, gather_at_frames, links_of
from jpviz._view.ranks import depths_of, ranks_of
from jpviz._view.tags import choose_tags
from jpviz._view.turns import STRAIGHT, Turn, turned
from jpviz._view.view import View

_PAGES = ((1040, 1440), (1480, 1000))
"""Width and height in points, within which the smallest text is still 8 pixels on a sheet."""
_GLANCE = ((1040, 900),)
"""What a picture may grow to for the sake of a small part of the program."""
_LOOSE = ("input", "const", "literal", "output")
_MOST_ARROWS = 90
_MAIN, _TAG, _SIDE = 24, 12, 4
"""The weights of an arrow down a column, from a tag, and from an argument. A long one has 1."""


def compose(view: View, border: dict[Item, Box] | None = None) -> Diagram:
    """`border` has the ports that stand for what is outside a level."""
    layout = _Layout(view, border or {})
    options = view.options
    return Diagram(
        heading_of(view) if border is None else (), tuple(view.painter.legend()),
        tuple(layout.frames), tuple(layout.nodes), tuple(layout.arrows), layout.level_sets(),
        bool(layout.turn.upward), options.theme, options.direction,
    )  # fmt: skip


def is_legible(view: View, whole_page: bool) -> bool:
    """Whether it fits, with few enough arrows, and few enough tags in place of arrows."""
    layout = _Layout(view, {})
    width, height = extent(layout.frames, layout.nodes, layout.arrows, layout.rows)
    tags = Counter(box.stands_for for box in layout.nodes if box.stands_for and box.look != "input")
    is_tangled = (
        sum(min(count, 2) for count in tags.values()) > 3 + len(view.nodes.members) / 4
        or len(layout.arrows) > _MOST_ARROWS
    )
    fits = any(width <= w and height <= h for w, h in (_PAGES if whole_page else _GLANCE))
    return fits and not is_tangled


class _Layout:
    def __init__(self, view: View, border: dict[Item, Box]) -> None:
        self._view = view
        nodes, simplify = view.nodes, view.scene.statements
        # A literal that nothing reads says nothing.
        read = {flow.source for flow in view.flows}
        boxes = {
            n: node_box(view, n) for n in nodes.members if n.card.kind != "literal" or n in read
        }
        links = links_of(view.flows, nodes, simplify)
        if view.focus is not None:
            links, border = _across_border(view, links, boxes)
        self._boxes = boxes | border
        self._light(links)
        self.turn = STRAIGHT
        self.rows: dict[str, int] = {}
        self._beside: dict[str, Item] = {}
        """For each tag or argument that has a row of its own: the node that reads it."""
        self.nodes = list({box.id: box for box in self._boxes.values()}.values())
        is_folded = simplify or any(node.card.can_open for node in boxes)
        if is_folded and len(boxes) <= fold.MOST_NODES:
            self.arrows = self._arranged(links, view.limit - len(self.nodes))
        else:
            self.arrows = self._plain(links)
        self.frames = self._frames()
        self._hold_columns()

    def _light(self, links: Sequence[Link]) -> None:
        """The links on a marked path, which may pass through ports."""
        marked = {item for item, box in self._boxes.items() if box.paint.mark in ("alert", "path")}
        data = [link for link in links if link.kind == "data"] if marked else []
        forward = [(k.source, k.target) for k in data if k.source.card.kind == "port"]
        back = [(k.target, k.source) for k in data if k.target.card.kind == "port"]
        lit = feeding(forward, marked) & feeding(back, marked)
        for link in links if marked else ():
            link.is_lit = link.source in lit and link.target in lit and not link.is_implied

    def _plain(self, links: Sequence[Link]) -> list[Arrow]:
        """Graphviz chooses the rows."""
        depths, arrows = depths_of(list(self._boxes), links), []
        for link in links:
            arrow = self._arrow(link)
            is_main = arrow.classes == "data" and depths[link.target] == depths[link.source] + 1
            rows = None if link.kind == "carry" else 1
            arrows.append(arrow._replace(weight=_MAIN if is_main else 1, rows=rows))
        return arrows

    def _arrow(self, link: Link) -> Arrow:
        return arrow_of(self._view, link, self._boxes[link.source].id, self._boxes[link.target].id)

    def _arranged(self, links: list[Link], room: float) -> list[Arrow]:
        view, ranks = self._view, None
        if view.scene.statements:
            turn, mirrored = turned(view, links)
            mirrored = gather_at_frames(mirrored, view.nodes)
            # Each row of a turned picture is held by an invisible node.
            ranks = ranks_of(view.nodes, mirrored, turn) if turn.upward else None
            if ranks is not None and 2 * (max(ranks.values()) + 1) <= room:
                self.turn, links, room = turn, mirrored, room - 2 * (max(ranks.values()) + 1)
            else:
                links, ranks = gather_at_frames(links, view.nodes), None
        ranks = (
            ranks or ranks_of(view.nodes, links, STRAIGHT) or depths_of(list(self._boxes), links)
        )
        choose_tags(view.nodes, links, ranks, self.turn.upward, room)
        self.rows = {box.id: 2 * ranks.get(item, 0) for item, box in self._boxes.items()}
        self._bring_inside(links, ranks)
        arrows = [
            self._tagged(link, ranks) if link.is_tagged else self._arrow(link) for link in links
        ]
        numbers = {row: number for number, row in enumerate(sorted(set(self.rows.values())))}
        self.rows = {id_: numbers[row] for id_, row in self.rows.items()}
        self._even_columns(self.turn)
        return [self._placed(arrow, link, ranks) for arrow, link in zip(arrows, links)]

    def _tagged(self, link: Link, ranks: dict[Item, int]) -> Arrow:
        parent, row = self._before(link.target, ranks)
        words = node_words(self._view, link.source)
        tag = tag_of(link, f"tag{len(self.nodes)}", self._boxes[link.source], words, parent)
        self.nodes.append(tag)
        self.rows[tag.id] = row
        self._beside[tag.id] = link.target
        return self._arrow(link)._replace(source=tag.id)

    def _bring_inside(self, links: Sequence[Link], ranks: dict[Item, int]) -> None:
        """Beside a forward pass, an argument could come between it and its derivative."""
        forward = {node for run in self.turn.forward for node in run}
        top = min((ranks[node] for node in forward if node in ranks), default=0)
        drawn = [link for link in links if not link.is_tagged and link.kept is None]
        for link in drawn:
            source, target = link.source, link.target
            is_given = source.card.kind in ("input", "const", "literal") and not link.enters
            if is_given and target in forward and top <= ranks[source] == ranks[target] - 1:
                parent, self.rows[source.id] = self._before(target, ranks)
                self._beside[source.id] = target
                self.nodes = [
                    b._replace(parent=parent) if b.id == source.id else b for b in self.nodes
                ]

    def _hold_columns(self) -> None:
        for number, run in enumerate(self.turn.forward):
            backward = _derivative_of(run, list(self._view.nodes.members), self.turn.upward)
            sides = [{node.id for node in side} for side in (backward, run)]
            for side, members in zip(sides, (backward, run)):
                rows = [self.rows[id_] for id_ in side]
                near = (id_ for id_, target in self._beside.items() if target in members)
                side.update(id_ for id_ in near if min(rows) < self.rows[id_] < max(rows))
            self.frames, self.nodes = in_columns(
                self.frames, self.nodes, sides, f"gradient{number}"
            )

    def _before(self, target: Item, ranks: dict[Item, int]) -> tuple[str | None, int]:
        """A row of its own just before a node, and outside any frame that starts with that node."""
        nodes = self._view.nodes
        step = 1 if target in self.turn.upward else -1
        frames = list(nodes.around(target)) if target in nodes.members else []
        earlier = {
            f
            for n in nodes.members
            if (ranks[n] - ranks[target]) * step > 0
            for f in nodes.around(n)
        }
        return next((f.id for f in frames if f in earlier), None), 2 * ranks[target] + step

    def _placed(self, arrow: Arrow, link: Link, ranks: dict[Item, int]) -> Arrow:
        if not link.is_tagged and (link.is_implied or link.kind == "carry"):
            return arrow._replace(rows=None)
        is_short = abs(ranks[link.target] - ranks[link.source]) <= 1
        is_side = link.kind != "data" or link.source.card.kind in ("input", "const", "literal")
        weight = _TAG if link.is_tagged else 1 if not is_short else _SIDE if is_side else _MAIN
        rows = self.rows[arrow.target] - self.rows[arrow.source]
        return arrow._replace(weight=weight, rows=max(rows, 0))

    def _even_columns(self, turn: Turn) -> None:
        """Nodes that lie level with their derivatives are as wide as each other."""
        widths = {}
        for column in zip(*turn.level):
            boxes = [self._boxes[node] for node in column]
            widths |= dict.fromkeys([box.id for box in boxes], 0.85 * max(map(box_width, boxes)))
        self.nodes = [box._replace(width=widths.get(box.id, 0)) for box in self.nodes]

    def _frames(self) -> list[Box]:
        nodes = self._view.nodes
        depths: dict[Item | None, int] = {None: 0}
        for frame in nodes.frames:
            depths[frame] = depths[nodes.frame_of[frame]] + 1
        if max(depths.values()) > fold.DEEPEST_PICTURE:
            raise ValueError(
                f"groups nest more than {fold.DEEPEST_PICTURE} deep; set depth or focus"
            )
        boxes = {frame.id: frame_box(self._view, frame) for frame in nodes.frames}
        used = {box.parent for box in self.nodes}
        for box in reversed(boxes.values()):
            used.update([box.parent] if box.id in used else [])
        below = self._titles_below(boxes) if self.rows else set()
        return [
            box._replace(title_below=box.id in below) for box in boxes.values() if box.id in used
        ]

    def _titles_below(self, frames: dict[str, Box]) -> set[str]:
        """The frames whose bottom fewer arrows cross than their top."""
        around: dict[str, list[str]] = {}
        for box in (*frames.values(), *self.nodes):
            around[box.id] = [box.parent, *around[box.parent]] if box.parent else []
        spans: dict[str, list[int]] = {}
        for box in self.nodes:
            for frame in around[box.id]:
                spans.setdefault(frame, []).append(self.rows[box.id])
        excess: Counter[str] = Counter()
        for arrow in (arrow for arrow in self.arrows if arrow.rows is not None):
            for inner, outer in ((arrow.source, arrow.target), (arrow.target, arrow.source)):
                for frame in set(around[inner]) - set(around[outer]) - {arrow.enters, arrow.leaves}:
                    row = self.rows[outer]
                    excess[frame] += (row < min(spans[frame])) - (row > max(spans[frame]))
        return {frame for frame, count in excess.items() if count > 0}

    def level_sets(self) -> tuple[tuple[str, ...], ...]:
        sets: dict[object, list[str]] = {}
        for box in sorted(self.nodes, key=lambda box: self.rows.get(box.id, 0)):
            if self.turn.upward:
                sets.setdefault(self.rows[box.id], []).append(box.id)
            elif box.classes == "port carry" and not self.rows:
                sets.setdefault(box.parent, []).append(box.id)
        return tuple(tuple(ids) for ids in sets.values() if self.turn.upward or len(ids) > 1)


def _derivative_of(forward: list[Item], order: list[Item], upward: set[Item]) -> list[Item]:
    after = (node for node in order[order.index(forward[-1]) :] if node.card.kind not in _LOOSE)
    return list(
        itertools.takewhile(
            upward.__contains__, itertools.dropwhile(lambda n: n not in upward, after)
        )
    )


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
        if is_crowded or item.card.kind not in ("input", "output", "const", "literal"):
            text = f"{word} {'outside' if is_crowded else item.card.title}"
            box = Box(
                word if is_crowded else item.id, "port border", "port", (line((text, "small")),),
                stroke=Stroke(shape="compact"), covers="" if is_crowded else box.covers,
            )  # fmt: skip
        border[item] = box
    return links, border
