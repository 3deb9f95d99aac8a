"""Choosing the edges that would cross the page or each other, and so start at a tag instead."""

from collections import Counter
from collections.abc import Sequence

from jpviz._view.cards import GIVEN
from jpviz._view.flows import feeding
from jpviz._view.items import Item
from jpviz._view.links import Link
from jpviz._view.ranks import Spans
from jpviz._view.sight import Nodes
from jpviz._view.turns import Turn

_FARTHEST_GIVEN = 3
"""How many rows an edge from an argument may span."""
_FARTHEST_ACROSS = 3
"""One of several values that must go round a frame."""
_FARTHEST_SKIP = 8
"""One value, or a node's only edge, that must go round a frame."""
_FARTHEST = 12
_MANY_READERS = 4
_MOST_NESTED = 5
_ROW, _STEP, _DETOUR = 56, 36, 130
"""In points: a row that an edge passes, an edge to the next row, and going round a node."""
_MEAN_LENGTH = 82


def choose_tags(nodes: Nodes, links: Sequence[Link], spans: Spans, turn: Turn, room: float) -> None:
    """Set `is_tagged` on at most `room` of the links."""
    chosen = _Tagger(nodes, links, spans, turn).chosen()
    for link in chosen[: int(min(room, len(chosen)))] if room > 0 else ():
        link.is_tagged = True


class _Tagger:
    def __init__(self, nodes: Nodes, links: Sequence[Link], spans: Spans, turn: Turn) -> None:
        self._nodes, self._ranks, self._turn, self._links = nodes, spans.ranks, turn, links
        self._span = spans.of
        level = set(turn.level)
        self._drawn = [
            link
            for link in links
            if not link.is_implied and link.kept is None and (link.source, link.target) not in level
        ]
        self._readers = Counter(link.source for link in self._drawn)
        self._downward = {node for down, _ in turn.columns for node in down}
        self._before_turn = feeding(((k.source, k.target) for k in self._drawn), self._downward)

    def chosen(self) -> list[Link]:
        """The links to replace by tags, the longest first."""
        tagged = [link for link in self._drawn if self._is_hopeless(link)]
        long = [
            k for k in self._drawn if self._span(k) > 1 and k.kind != "carry" and k not in tagged
        ]
        tagged += self._without_a_side(long)
        tagged = [link for link in tagged if not link.is_lit]
        if not self._turn.upward:
            tagged = self._keeping_one_piece(tagged)
        return sorted(tagged, key=lambda link: -self._span(link))

    def _is_given(self, link: Link) -> bool:
        card = link.source.card
        is_everywhere = self._readers[link.source] > _MANY_READERS
        return card.kind in GIVEN or card.subkind == "each" or is_everywhere

    def _crosses_a_frame(self, link: Link) -> bool:
        frames = [self._nodes.frame_of.get(end) for end in (link.source, link.target)]
        return frames[0] is not frames[1] and not (link.leaves or link.enters)

    def _first_frame(self, source: Item) -> Item | None:
        """The frame of a node's first reader."""
        readers = (link.target for link in self._drawn if link.source is source)
        return self._nodes.frame_of.get(
            min(readers, key=lambda n: (n in self._turn.upward, self._ranks[n]))
        )

    def _passes_a_frame(self, link: Link) -> bool:
        nodes, ends = self._nodes, (link.source, link.target)
        top, bottom = sorted(self._ranks[end] for end in ends)
        own = {None, *(f for end in ends if end in nodes.frame_of for f in nodes.around(end))}
        return any(
            top < self._ranks[n] < bottom and nodes.frame_of[n] not in own for n in nodes.members
        )

    def _is_hopeless(self, link: Link) -> bool:
        source, target, upward, span = link.source, link.target, self._turn.upward, self._span(link)
        if link.kind == "carry":
            return source.card.kind != "port"  # It is that of a loop with no frame.
        if target in upward and source not in upward:
            rows = abs(self._ranks[target] - self._ranks[source])
            return rows > 1 or self._is_given(link) or target.is_backward
        if source in upward and target not in upward:
            rows = abs(self._ranks[target] - self._ranks[source])
            return rows > 2 and not self._turn.is_tall
        if link.enters:  # A tag could stand beside only one of its readers.
            return False
        if target in self._turn.tail and source in self._before_turn and not self._turn.is_tall:
            return target.card.kind != "output" or source in self._downward
        if self._is_given(link):
            is_everywhere = self._readers[source] > _MANY_READERS
            is_boxed_in = source.card.kind in GIVEN and self._nodes.frame_of.get(target) is not None
            if is_boxed_in and self._first_frame(source) is not self._nodes.frame_of[target]:
                return span > 1 or self._first_frame(source) is not None
            return span > (1 if is_everywhere or is_boxed_in else _FARTHEST_GIVEN)
        if target in self._downward and source not in self._downward:
            return span > _FARTHEST_ACROSS  # It could go round the whole turn.
        if not self._crosses_a_frame(link):
            return span > _FARTHEST
        is_skip = self._readers[source] == 1 or len(link.values) == 1
        return span > (_FARTHEST_SKIP if is_skip else _FARTHEST_ACROSS)

    def _without_a_side(self, long: list[Link]) -> list[Link]:
        """The long links that cannot nest with others, either left or right of the column.

        A skip connection is structure, so it has the first claim to a side.
        """
        long.sort(
            key=lambda k: (not k.is_lit, self._is_given(k), self._crosses_a_frame(k), self._span(k))
        )
        sides: dict[tuple[bool, int], list[tuple[int, int]]] = {}
        budget = (_MEAN_LENGTH - _STEP) * sum(not link.is_implied for link in self._links)
        budget -= 2 * _STEP * len(self._turn.level)
        refused = []
        for link in long:
            top, bottom = sorted((self._ranks[link.source], self._ranks[link.target]))
            is_up = link.source in self._turn.upward
            count = 1 if is_up or link.source in self._downward else 2
            is_wide = self._passes_a_frame(link)
            most = 1 if is_wide and len(link.values) > 1 else _MOST_NESTED
            free = [
                side
                for side in (sides.setdefault((is_up, number), []) for number in range(count))
                if not any(a < top < b < bottom or top < a < bottom < b for a, b in side)
                and sum(a < bottom and top < b for a, b in side) < most
            ]
            cost = (self._span(link) - 1) * _ROW + _DETOUR * (3 if is_wide else 1)
            is_exit = is_up and link.target not in self._turn.upward
            is_spine = self._span(link) == 2 and self._readers[link.source] <= 2
            if (
                (free and (cost <= budget or is_spine))
                or link.is_lit
                or link.enters
                or link.leaves
                or is_exit
            ):
                (free or [[]])[0].append((top, bottom))
                budget -= cost
            else:
                refused.append(link)
        return refused

    def _keeping_one_piece(self, tagged: list[Link]) -> list[Link]:
        """The tagged links, less the short ones that are needed to keep the picture connected."""
        piece = {node: {node} for node in self._ranks}

        def join(link: Link) -> bool:
            first, second = piece[link.source], piece[link.target]
            if first is not second:
                first |= second
                piece.update(dict.fromkeys(second, first))
            return first is not second

        for link in self._drawn:
            if link not in tagged and link.kind != "carry":
                join(link)
        return [
            link
            for link in sorted(tagged, key=self._span)
            if link.kind == "carry" or self._span(link) > _FARTHEST_SKIP or not join(link)
        ]
