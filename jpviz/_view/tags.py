"""Choosing the edges that would cross the page or each other, and so start at a tag instead."""

from collections import Counter
from collections.abc import Mapping, Sequence

from jpviz._view.flows import feeding
from jpviz._view.items import Item
from jpviz._view.links import Link
from jpviz._view.sight import Nodes

_FARTHEST_GIVEN = 3
"""An argument or a port reaches at most this many rows."""
_FARTHEST_ACROSS = 3
"""And so does an edge that must go round a frame."""
_FARTHEST = 12
_ROW, _STEP, _DETOUR = 56, 30, 110
"""In points: a row that an edge passes, an edge to the next row, and going round a node."""
_MEAN_LENGTH = 88
_GIVEN = frozenset({"input", "const", "literal"})


def choose_tags(
    nodes: Nodes, links: Sequence[Link], ranks: Mapping[Item, int], upward: set[Item], room: float
) -> None:
    """Set `is_tagged` on at most `room` of the links."""
    drawn = [link for link in links if not link.is_implied and link.kept is None]
    tail = feeding(((k.target, k.source) for k in drawn), upward) - upward
    readers = Counter(link.source for link in drawn)

    def span(link: Link) -> int:
        return abs(ranks[link.target] - ranks[link.source])

    def is_given(link: Link) -> bool:
        card = link.source.card
        return card.kind in _GIVEN or card.subkind == "each" or readers[link.source] > 4

    def borders(link: Link) -> int:
        ends = [
            set(nodes.around(e)) if e in nodes.frame_of else set()
            for e in (link.source, link.target)
        ]
        return 0 if link.leaves or link.enters else len(ends[0] ^ ends[1])

    def is_hopeless(link: Link) -> bool:
        if link.kind == "carry":
            return link.source.card.kind != "port"  # It is that of a loop with no frame.
        if link.target in upward and link.source not in upward:
            return span(link) > 1 or link.source.card.kind in _GIVEN or is_given(link)
        if link.source in upward and link.target not in upward:
            return span(link) > 2
        if is_beyond_turn(link) and not link.enters:
            return True
        if link.enters:  # A tag could stand beside only one of its readers.
            return False
        if is_given(link):
            return span(link) > (1 if readers[link.source] > 4 else _FARTHEST_GIVEN)
        is_only = readers[link.source] == 1 or len(link.values) == 1
        return span(link) > (_FARTHEST if not borders(link) else 8 if is_only else _FARTHEST_ACROSS)

    def is_beyond_turn(link: Link) -> bool:
        """From the far side of a gradient's two columns to the column that follows them."""
        feeds_forward = any(k.source is link.source and k.target.phase for k in drawn)
        return (
            link.target in tail
            and not link.source.is_backward
            and (feeds_forward or bool(link.source.phase))
        )

    tagged = [link for link in drawn if is_hopeless(link)]
    long = [k for k in drawn if k not in tagged and span(k) > 1 and k.kind != "carry"]
    # A skip connection is structure, so it has the first claim to a side of the column.
    long.sort(key=lambda link: (not link.is_lit, is_given(link), borders(link) > 0, span(link)))
    sides: dict[tuple[bool, int], list[tuple[int, int]]] = {}
    budget = (_MEAN_LENGTH - _STEP) * len(links) - _DETOUR * sum(k.kept is not None for k in links)
    for link in long:
        top, bottom = sorted((ranks[link.source], ranks[link.target]))
        is_up = link.source in upward
        count = 1 if upward and (is_up or link.source.phase == "forward") else 2
        free = [
            side
            for side in (sides.setdefault((is_up, number), []) for number in range(count))
            if not any(a < top < b < bottom or top < a < bottom < b for a, b in side)
        ]
        cost = (span(link) - 1) * _ROW + _DETOUR
        if (free and cost <= budget) or link.is_lit or link.enters:
            (free or [[]])[0].append((top, bottom))
            budget -= cost
        else:
            tagged.append(link)
    tagged.sort(key=lambda link: -span(link))
    for link in tagged[: int(min(room, len(tagged)))] if room > 0 else ():
        link.is_tagged = not link.is_lit
