"""Giving a folded picture its rows, its tags and, where it turns, its columns."""

from collections import Counter
from collections.abc import Sequence

from jpviz._view.arrows import arrow_of, tag_of
from jpviz._view.boxes import node_words
from jpviz._view.cards import GIVEN
from jpviz._view.columns import in_columns
from jpviz._view.diagram import Arrow, Box
from jpviz._view.extent import box_width
from jpviz._view.flows import feeding
from jpviz._view.items import Item
from jpviz._view.links import Link, gather_at_frames
from jpviz._view.ranks import Spans, depths_of, ranks_of
from jpviz._view.tags import choose_tags
from jpviz._view.turns import STRAIGHT, turned
from jpviz._view.view import View

MAIN, _TAG, _SIDE = 24, 12, 4
"""The weights of an arrow down a column, from a tag, and from the side. A long one has 1."""


class Arrangement:
    def __init__(
        self,
        view: View,
        boxes: dict[Item, Box],
        frames: list[Box],
        links: list[Link],
        is_tall: bool,
    ) -> None:
        """`is_tall` puts what follows a turn below it, and not in a column beside it."""
        self._view, self._boxes, self._is_tall = view, boxes, is_tall
        self.turn = STRAIGHT
        self._nodes = {box.id: box for box in boxes.values()}
        links, self._ranks = self._ranked(links)
        self._spans = Spans(self._ranks, self.turn)
        choose_tags(view.nodes, links, self._spans, self.turn, view.limit - len(self._nodes))
        self.rows = {box.id: 2 * self._ranks.get(item, 0) for item, box in boxes.items()}
        """Each node's. The odd ones are for tags, until the rows are numbered afresh."""
        self._beside: dict[str, Item] = {}
        """For each tag or argument that has a row of its own: the node that reads it."""
        self._bring_arguments_near(links)
        for link in links:
            if link.target.card.subkind == "test" and link.source not in self.turn.upward:
                self.rows[link.target.id] = self.rows[self._boxes[link.source].id] + 1
        arrows = [self._arrow(link) for link in links]
        numbers = {row: number for number, row in enumerate(sorted(set(self.rows.values())))}
        self.rows = {id_: numbers[row] for id_, row in self.rows.items()}
        fed = {link.target for link in links if not link.is_tagged}
        self.arrows = [self._weighted(arrow, link, fed) for arrow, link in zip(arrows, links)]
        self._even_columns()
        if view.options.direction == "right":
            self._move_kept_labels()
        # Graphviz puts what it meets later on the left.
        ends = {node.id for node in self.turn.upward if node.card.kind == "output"}
        ids = dict.fromkeys([*sorted(ends), *self._beside, *self._nodes])
        self.nodes = [self._nodes[id_] for id_ in ids if id_ in self._nodes]
        below = self._titles_below(frames)
        self.frames = [frame._replace(title_below=frame.id in below) for frame in frames]
        self._hold_columns()

    def anchors(self) -> dict[str, int]:
        """The rows of the nodes that keep each unconnected piece level with the largest one.

        Graphviz would put such a piece at the top, and stretch the frames round it.
        """
        ends = [(arrow.source, arrow.target) for arrow in self.arrows if arrow.rows is not None]
        both = [*ends, *(pair[::-1] for pair in ends)]
        pieces: list[set[str]] = []
        for id_ in self.rows:
            if not any(id_ in piece for piece in pieces):
                pieces.append(feeding(both, [id_]))
        largest = max(pieces, key=len, default=set())
        beside = {row: id_ for id_, row in self.rows.items() if id_ in largest}
        anchors = {}
        for piece in pieces:
            level = (id_ for id_, row in self.rows.items() if id_ in piece and row in beside)
            if piece is not largest and (id_ := next(level, "")):
                anchors[id_] = anchors[beside[self.rows[id_]]] = self.rows[id_]
        return anchors

    def _ranked(self, links: list[Link]) -> tuple[list[Link], dict[Item, int]]:
        view, nodes = self._view, self._view.nodes
        if view.scene.statements:
            turn, mirrored = turned(view, links)
            turn = turn._replace(is_tall=self._is_tall or len(turn.columns) > 1)
            mirrored = gather_at_frames(mirrored, nodes, turn.upward if turn.is_tall else set())
            ranks = ranks_of(nodes, mirrored, turn) if turn.upward else None
            if ranks is not None:
                self.turn = turn
                return mirrored, ranks
            links = gather_at_frames(links, nodes, set())
        return links, ranks_of(nodes, links, STRAIGHT) or depths_of(
            [*nodes.members, *self._boxes], links
        )

    def _bring_arguments_near(self, links: Sequence[Link]) -> None:
        """Put each argument beside its first reader, inside any frame that has begun by then."""
        downward = {node for down, _ in self.turn.columns for node in down}
        top = min((self._ranks[node] for node in downward if node in self._ranks), default=0)
        leaving: dict[Item, list[Link]] = {}
        for link in links:
            if link.source.card.kind in GIVEN and link.source in self._view.nodes.members:
                leaving.setdefault(link.source, []).append(link)
        for source, own in leaving.items():
            drawn = [link for link in own if not link.is_tagged]
            first = min(
                drawn or own, key=lambda k: (k.target in self.turn.upward, self._ranks[k.target])
            )
            box, rank = self._boxes[source], self._ranks[source]
            if first.enters is not None:
                self._nodes[box.id] = box._replace(parent=self._begun(first.enters, rank + 1, -1))
            elif not drawn or (
                first.target in downward and top <= rank == self._ranks[first.target] - 1
            ):
                first.is_tagged = False  # In a row with others, it could come between two columns.
                self._put_before(box, first.target)
            elif source not in self.turn.upward and self._view.nodes.frame_of[source] is None:
                self._nodes[box.id] = box._replace(parent=self._begun(first.target, rank + 1, -1))

    def _put_before(self, box: Box, target: Item) -> None:
        """Put a box in a row of its own, just before a node."""
        rank, step = self._ranks[target], 1 if target in self.turn.upward else -1
        self._nodes[box.id] = box._replace(parent=self._begun(target, rank, step))
        self.rows[box.id] = 2 * rank + step
        self._beside[box.id] = target

    def _begun(self, item: Item, rank: int, step: int) -> str | None:
        """The innermost frame round an item that has a node before a rank, going by `step`."""
        nodes, ranks = self._view.nodes, self._ranks
        earlier = (node for node in nodes.members if (ranks[node] - rank) * step > 0)
        begun = {frame for node in earlier for frame in nodes.around(node)}
        frames = nodes.around(item) if item in nodes.frame_of else ()
        return next((frame.id for frame in frames if frame in begun), None)

    def _arrow(self, link: Link) -> Arrow:
        source = self._boxes[link.source]
        if link.is_tagged:
            words = node_words(self._view, link.source)
            source = tag_of(link, f"tag{len(self._nodes)}", source, words)
            self._put_before(source, link.target)
        return arrow_of(self._view, link, source.id, self._boxes[link.target].id)

    def _weighted(self, arrow: Arrow, link: Link, fed: set[Item]) -> Arrow:
        if not link.is_tagged and (link.is_implied or link.kind == "carry"):
            return arrow._replace(rows=None)
        ends = {link.source, link.target}
        if link.is_tagged or link.target.card.subkind == "test":
            weight = _TAG
        elif any(ends <= set(column) for column in zip(*self.turn.level)):
            weight = MAIN if self._spans.of(link) <= 2 else 1
        elif self._spans.of(link) > 1:
            weight = 1
        else:
            weight = MAIN if link.kind == "data" and link.source in fed else _SIDE
        rows = abs(self.rows[arrow.target] - self.rows[arrow.source])
        classes = arrow.classes if rows else f"{arrow.classes} level"
        return arrow._replace(weight=weight, rows=rows, classes=classes)

    def _move_kept_labels(self) -> None:
        """Move a level arrow's label onto its target: Graphviz would run the arrow through it."""
        for at, arrow in enumerate(self.arrows):
            if arrow.label and arrow.rows == 0:
                box = self._nodes[arrow.target]
                self._nodes[box.id] = box._replace(lines=(*box.lines, arrow.label))
                self.arrows[at] = arrow._replace(label=())

    def _even_columns(self) -> None:
        """Give about equal widths to the nodes that lie level with their derivatives."""
        for column in zip(*self.turn.level):
            boxes = [self._nodes[node.id] for node in column]
            width = 0.85 * max(map(box_width, boxes))
            self._nodes.update((box.id, box._replace(width=width)) for box in boxes)

    def _hold_columns(self) -> None:
        for number, columns in enumerate(self.turn.columns):
            sides = []
            for column in reversed(columns):
                rows = [self.rows[node.id] for node in column if node.id in self.rows]
                near = (id_ for id_, target in self._beside.items() if target in column)
                inside = (id_ for id_ in near if min(rows) < self.rows[id_] < max(rows))
                sides.append({*(node.id for node in column), *inside})
            ends = [self._ends_of(side) for side in sides]
            self.frames, self.nodes = in_columns(
                self.frames, self.nodes, sides, ends, f"turn{number}"
            )

    def _ends_of(self, side: set[str]) -> set[str]:
        """The other nodes whose arrows all lead into or out of a column."""
        neighbours: dict[str, set[str]] = {}
        for arrow in self.arrows:
            neighbours.setdefault(arrow.source, set()).add(arrow.target)
            neighbours.setdefault(arrow.target, set()).add(arrow.source)
        held = {n.id for pair in self.turn.columns for n in (*pair[0], *pair[1], *self.turn.tail)}
        return {id_ for id_, others in neighbours.items() if others <= side and id_ not in held}

    def _titles_below(self, frames: Sequence[Box]) -> set[str]:
        """The frames whose bottom fewer arrows cross than their top."""
        around: dict[str, list[str]] = {}
        for box in (*frames, *self.nodes):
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
