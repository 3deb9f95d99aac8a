"""The row of each node: frames are blocks, and a node lies as near to what reads it as it can."""

import graphlib
import itertools
from collections.abc import Hashable, Mapping, Sequence

from jpviz._view.cards import GIVEN
from jpviz._view.items import Item
from jpviz._view.links import Link
from jpviz._view.sight import Nodes
from jpviz._view.turns import Turn

_ENTRANCES = frozenset({"carry", "each", "shard", "ref", "argument", "index"})
_LOOSE = GIVEN | {"output"}
"""These lie beside a frame, not above or below it."""


def ranks_of(nodes: Nodes, links: Sequence[Link], turn: Turn) -> dict[Item, int] | None:
    """Each node's row; None if the pairs that should lie level contradict the flow of data."""
    rules = _Rules(nodes, turn)
    for link in links:
        if link.kind != "carry" and link.kept is None and not link.is_implied:
            rules.add_link(link)
        else:
            rules.add_ends(link)
    return rules.solve()


class _Rules:
    """Differences that must hold between the rows of nodes, and of the tops and ends of frames."""

    def __init__(self, nodes: Nodes, turn: Turn) -> None:
        self._nodes, self._upward = nodes, turn.upward
        self._level, self._turn = set(turn.level), turn
        self._same: dict[Hashable, Hashable] = {second: first for first, second in turn.level}
        self._after: dict[Hashable, dict[Hashable, int]] = {}
        for node in nodes.members:
            frame = nodes.frame_of[node]
            is_entrance = node.card.kind == "port" and node.card.subkind in _ENTRANCES
            if frame is not None and is_entrance and len(nodes.members[node]) == 1:
                self._same[node] = (frame, "bottom" if node in turn.upward else "top")
        for item in (*nodes.members, *nodes.frames):
            self._add(self._top(item), self._bottom(item), 0)
            if (frame := nodes.frame_of[item]) is not None:
                self._add((frame, "top"), self._top(item), 0)
                self._add(self._bottom(item), (frame, "bottom"), 0)
        for run in turn.serial:
            for upper, lower in itertools.pairwise(run):
                self._stack(upper, lower)
        for (_, upper), (_, lower) in itertools.pairwise(turn.level):
            self._stack(upper, lower)

    def _top(self, item: Item) -> Hashable:
        return (item, "top") if item in self._nodes.frames else item

    def _bottom(self, item: Item) -> Hashable:
        return (item, "bottom") if item in self._nodes.frames else item

    def _add(self, upper: Hashable, lower: Hashable, gap: int) -> None:
        upper, lower = self._same.get(upper, upper), self._same.get(lower, lower)
        self._after.setdefault(lower, {})
        after = self._after.setdefault(upper, {})
        if upper != lower:
            after[lower] = max(after.get(lower, 0), gap)

    def _stack(self, upper: Item, lower: Item) -> None:
        """Put one node above another, with the frames that hold only one of them."""
        around = [[node, *self._nodes.around(node)] for node in (upper, lower)]
        shared = set(around[0]) & set(around[1])
        first, second = ([item for item in chain if item not in shared][-1] for chain in around)
        self._add(self._bottom(first), self._top(second), 1)

    def add_ends(self, link: Link) -> None:
        for end in (link.source, link.target):
            self._add(end, end, 0)

    def add_link(self, link: Link) -> None:
        source, target = link.source, link.target
        if source not in self._nodes.members or target not in self._nodes.members:
            self._add(source, target, 1)
            return
        is_far_side = target in self._turn.tail and source.phase == "forward"
        if (source, target) in self._level or (is_far_side and not self._turn.is_tall):
            return
        is_up, goes_up = source in self._upward, target in self._upward
        frame = self._nodes.frame_of[source]
        if link.leaves and not is_up:
            self._add(self._bottom(link.leaves), target, 1)
        elif is_up and not goes_up and self._turn.is_tall:
            for down, up in self._turn.columns:
                for last in (*down[-1:], up[0]) if source in up else ():
                    self._stack(last, target)
        elif frame and source.card.kind == "port" and target.card.kind == "output" and not is_up:
            self._add(self._bottom(frame), target, 1)
        elif link.enters and not goes_up and source.card.kind in GIVEN:
            self._add(source, self._top(link.enters), 1)
        elif is_up and not goes_up:  # What follows the turn starts a column of its own.
            self._add(source, target, int(target.card.kind == "output"))
        elif goes_up and not is_up:
            self._add_turn(link)
        elif {source.card.kind, target.card.kind} & _LOOSE:
            self._add(*((target, source) if is_up else (source, target)), 1)
        else:
            self._stack(*((target, source) if is_up else (source, target)))

    def _add_turn(self, link: Link) -> None:
        """Put the bottom of a U below both of its sides."""
        is_paired = any(link.source in pair for pair in self._level)
        order = list(self._nodes.members)
        is_next = order.index(link.target) - order.index(link.source) == 1
        if is_next and not is_paired and not link.target.is_backward:
            self._add(link.target, link.source, int(link.target in self._same))

    def solve(self) -> dict[Item, int] | None:
        after = self._after
        try:
            order = list(graphlib.TopologicalSorter(after).static_order())  # The lowest first.
        except graphlib.CycleError:
            return None
        row = dict.fromkeys(order, 0)
        for upper in reversed(order):
            for lower, gap in after[upper].items():
                row[lower] = max(row[lower], row[upper] + gap)
        for upper in order:
            if any(after[upper].values()) or (type(upper) is tuple and upper[1] == "top"):
                row[upper] = min(row[lower] - gap for lower, gap in after[upper].items())
        ends = [var for var in order if isinstance(var, Item) and not any(after[var].values())]
        for end in ends:  # What nothing follows comes straight after what it follows.
            above = [row[upper] + after[upper][end] for upper in order if end in after[upper]]
            row[end] = max(above, default=row[end])
        rows = {var: at for var, at in row.items() if isinstance(var, Item)}
        rows |= {node: row[var] for node, var in self._same.items() if isinstance(node, Item)}
        numbers = {at: number for number, at in enumerate(sorted(set(rows.values())))}
        return {node: numbers[at] for node, at in rows.items()}


class Spans:
    """How far an edge goes, counted in the nodes of its own column that it passes."""

    def __init__(self, ranks: Mapping[Item, int], turn: Turn) -> None:
        self.ranks = ranks
        self._column = {
            node: (number, side)
            for number, pair in enumerate(turn.columns)
            for side, column in enumerate(pair)
            for node in column
        }
        self._taken: dict[object, set[int]] = {}
        for node in self._column.keys() & ranks:
            self._taken.setdefault(self._column[node], set()).add(ranks[node])

    def of(self, link: Link) -> int:
        top, bottom = sorted((self.ranks[link.source], self.ranks[link.target]))
        column = self._column.get(link.source)
        if column is None or column != self._column.get(link.target):
            return bottom - top
        return 1 + sum(top < rank < bottom for rank in self._taken[column])


def depths_of(order: Sequence[Item], links: Sequence[Link]) -> dict[Item, int]:
    """The length of the longest way to each node. Nodes come in the order of execution."""
    position = {node: at for at, node in enumerate(order)}
    depths = dict.fromkeys(order, 0)
    for link in sorted(links, key=lambda link: position[link.target]):
        if link.kind != "carry":
            depths[link.target] = max(depths[link.target], depths[link.source] + 1)
    return depths
