"""Where a picture turns and runs upward: a backward pass beside its forward pass, or a U-Net."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from jpviz._view.cards import GIVEN
from jpviz._view.flows import feeding
from jpviz._view.items import Item
from jpviz._view.links import Link, merged
from jpviz._view.view import View

_FEWEST_SKIPS = 2
_SHORTEST_SKIP = 2
_LONGEST_TAIL = 5
"""After a U-Net's last skip, this many more nodes still run upward."""


Shape = tuple[int | str, ...]


class Turn(NamedTuple):
    upward: set[Item]
    level: list[tuple[Item, Item]]
    """Pairs of nodes that lie side by side, from the top down."""
    serial: list[list[Item]]
    """Runs of nodes that each get a row of their own, so that nothing comes between a pair."""
    columns: Sequence[tuple[list[Item], list[Item]]] = ()
    """For each turn: the nodes that run down, and those that run up beside them."""
    tail: frozenset[Item] = frozenset()
    """What follows a turn and runs downward again."""
    is_tall: bool = False
    """The tail lies below the turn, and not in a column beside it."""


STRAIGHT = Turn(set(), [], [])


def turned(view: View, links: list[Link]) -> tuple[Turn, list[Link]]:
    pairs = _gradient_pairs(view, links)
    if not pairs:
        return _u_turn(view, links), links
    order = list(view.nodes.members)
    upward: set[Item] = set()
    paired = {node for _, backward in pairs for node in backward}
    for is_backward, run in itertools.groupby(order, view.nodes.is_backward):
        members = set(run)
        upward |= members if is_backward and not paired.isdisjoint(members) else set()
    level = []
    for forward, backward in pairs:
        links, ends = _with_kept_arrow(view, links, forward, backward)
        level.append(ends)
    whole = {node: ends[0] for (forward, _), ends in zip(pairs, level) for node in forward}
    runs = itertools.groupby((n for n in order if n.card.kind not in GIVEN), lambda n: n.phase)
    passes = [list(run) for phase, run in runs if phase == "forward"]
    passes = [run for run in passes if not whole.keys().isdisjoint(run)]
    serial = [_in_rows(view, run, whole, links) for run in passes]
    columns = [(run, _upward_after(run[-1], order, upward)) for run in passes]
    return _turn(upward, level, [] if view.scene.is_spelled_out else serial, columns, links), links


def _upward_after(last: Item, order: list[Item], upward: set[Item]) -> list[Item]:
    after = (node for node in order[order.index(last) :] if node.card.kind not in GIVEN)
    rest = itertools.dropwhile(lambda node: node not in upward, after)
    return list(itertools.takewhile(upward.__contains__, rest))


def _in_rows(
    view: View, run: list[Item], whole: dict[Item, Item], links: Sequence[Link]
) -> list[Item]:
    """A column in order, but with what is level with nothing just before what reads it."""
    rows = list(dict.fromkeys(whole.get(node, node) for node in run if not node.is_terminal))
    for node in reversed([node for node in rows if node not in whole]):
        readers = [whole.get(k.target, k.target) for k in links if k.source is node]
        first = min((rows.index(reader) for reader in readers if reader in rows), default=0)
        frames = list(view.nodes.around(node))
        if first > rows.index(node) and set(frames) <= set(view.nodes.around(rows[first])):
            # Not into the middle of a frame that it is not in.
            inner = set(view.nodes.around(rows[first])) - set(frames)
            while not inner.isdisjoint(view.nodes.around(rows[first - 1])):
                first -= 1
            rows.remove(node)
            rows.insert(first - 1, node)
    return rows


def _gradient_pairs(view: View, links: Sequence[Link]) -> list[tuple[list[Item], list[Item]]]:
    """The nodes of some forward work and those of its derivative; one side is a single node."""
    nodes, sight = view.nodes, view.sight
    if not any(node.is_backward for node in nodes.members):
        return []
    inside: dict[Item, list[Item]] = {}
    for node, members in nodes.members.items():
        for item in (node, *node.ancestors()) if len(members) == 1 else node.ancestors():
            inside.setdefault(item, []).append(node)
    pairs = []
    taken: set[Item] = set()
    for item in sight.shown():
        is_own = item.is_backward and item in inside and taken.isdisjoint(inside[item])
        twin = (
            view.twins.of(item) if is_own and (item.card.code or item.card.kind != "op") else None
        )
        if twin is None or twin not in inside or not taken.isdisjoint(inside[twin]):
            continue
        if item not in sight.open or twin not in sight.open or item.card.is_control:
            pairs.append((inside[twin], inside[item]))
            taken.update(inside[twin], inside[item])
    order = {node: at for at, node in enumerate(nodes.members)}
    # What has no twin by its source lies level with the node that keeps the most for it.
    loose = [
        k for k in links if k.source.phase == "forward" and k.source in order and k.target in order
    ]
    loose = [link for link in loose if link.source not in taken and link.target not in taken]
    for link in sorted(loose, key=lambda link: -_bytes([link])):
        ends = link.source, link.target
        if (
            nodes.is_backward(link.target)
            and taken.isdisjoint(ends)
            and not any(e.is_terminal for e in ends)
        ):
            pairs.append(([link.source], [link.target]))
            taken.update(ends)
    nested: list[tuple[list[Item], list[Item]]] = []
    for pair in pairs:
        if all(_are_apart(order, pair, other) for other in nested):
            nested.append(pair)
    return sorted(nested, key=lambda pair: order[pair[0][0]])


def _are_apart(
    order: dict[Item, int], one: Sequence[list[Item]], other: Sequence[list[Item]]
) -> bool:
    """Whether their arrows would not cross: one pair is inside the other, or after it."""
    (a, b), (c, d) = sorted((order[pair[0][0]], order[pair[1][0]]) for pair in (one, other))
    return a < b and c < d and (d < b or b < c)


def _bytes(links: Sequence[Link]) -> int:
    made = (link for link in links if link.source.card.kind not in ("input", "const"))
    sizes = {(k.source, v.origin): v.type.nbytes or 0 for k in made for v in k.values if v.type}
    return sum(sizes.values())


def _with_kept_arrow(
    view: View, links: list[Link], forward: list[Item], backward: list[Item]
) -> tuple[list[Link], tuple[Item, Item]]:
    """Merge into one arrow what a derivative reads of its forward work, or of its operands."""
    ahead, behind = set(forward), set(backward)
    operands = {link.source for link in links if link.target in ahead} | ahead
    is_folded = backward[0].card.kind != "op" or bool(backward[0].card.code)
    kept = [
        link
        for link in links
        if link.target in behind and link.kind == "data"
        and link.source in (operands if is_folded else ahead)
    ]  # fmt: skip
    ends = _middle(forward), _middle(backward)
    if not kept:
        return links, ends
    arrow = merged(kept, *ends)
    arrow.kept, arrow.is_lit = _bytes(kept), any(link.is_lit for link in kept)
    arrow.slot = kept[0].slot if len(kept) == 1 else None
    arrow.leaves, arrow.enters = _frame_of(view, forward), _frame_of(view, backward)
    return [*(link for link in links if link not in kept), arrow], ends


def _middle(side: list[Item]) -> Item:
    working = [node for node in side if not node.is_terminal] or side
    return working[len(working) // 2]


def _frame_of(view: View, side: list[Item]) -> Item | None:
    """The outermost frame that holds just these nodes."""
    nodes = view.nodes
    others = {f for node in nodes.members if node not in side for f in nodes.around(node)}
    shared = set.intersection(*(set(nodes.around(node)) for node in side)) - others
    return next((frame for frame in nodes.frames if frame in shared), None)


def _u_turn(view: View, links: Sequence[Link]) -> Turn:
    """The turn of a U-Net, whose levels are nested skips, each coarser than the last."""
    steps = [node for node in view.nodes.members if not node.is_terminal]
    order = {node: at for at, node in enumerate(steps)}
    feeds = {(link.source, link.target) for link in links}
    skips = sorted(
        (order[link.source], -order[link.target], link.values[-1].type.shape)
        for link in links
        if link.source in order and link.target in order and link.values and link.values[-1].type
        if order[link.target] - order[link.source] >= _SHORTEST_SKIP and link.values[-1].type.shape
        if _has_long_way(link, feeds)
    )  # fmt: skip
    chains: list[list[tuple[int, int, Shape]]] = []
    for start, negated, shape in skips:
        outer = (
            c
            for c in chains
            if c[-1][0] < start and -negated < c[-1][1] and _is_coarser(shape, c[-1][2])
        )
        chains.append([*max(outer, key=len, default=[]), (start, -negated, shape)])
    chain = max(reversed(chains), key=len, default=[])
    path = steps[chain[0][0] : chain[0][1] + 1] if chain else []
    is_path = sum(pair in feeds for pair in itertools.pairwise(path)) >= 0.8 * (len(path) - 1)
    if len(chain) < _FEWEST_SKIPS or not is_path or any(node.is_backward for node in path):
        return STRAIGHT
    level = [(steps[start], steps[stop]) for start, stop, _ in chain]
    first = (chain[-1][0] + chain[-1][1]) // 2 + 1
    frames = set(view.nodes.around(level[0][1]))
    tail = [node for node in steps[chain[0][1] + 1 :] if frames <= set(view.nodes.around(node))]
    upward = {*steps[first : chain[0][1] + 1], *(tail if len(tail) <= _LONGEST_TAIL else ())}
    columns = [
        (
            [n for n in steps[: chain[-1][0] + 1] if frames <= set(view.nodes.around(n))],
            [n for n in steps[chain[-1][1] :] if n in upward],
        )
    ]
    if not all(columns[0]):  # Its two sides are in different frames.
        return STRAIGHT
    serial = _in_rows(
        view, [*columns[0][0], *steps[chain[-1][0] + 1 : first]], {n: n for n, _ in level}, links
    )
    return _turn(upward, level, [serial], columns, links)


def _has_long_way(skip: Link, feeds: set[tuple[Item, Item]]) -> bool:
    """Whether its source also reaches its target through other nodes."""
    return skip.source in feeding(feeds - {(skip.source, skip.target)}, [skip.target])


def _is_coarser(inner: Shape, outer: Shape) -> bool:
    pairs = [(a, b) for a, b in zip(inner, outer) if isinstance(a, int) and isinstance(b, int)]
    return len(pairs) == len(inner) == len(outer) and any(a < b for a, b in pairs)


def _turn(
    upward: set[Item],
    level: list[tuple[Item, Item]],
    serial: list[list[Item]],
    columns: Sequence[tuple[list[Item], list[Item]]],
    links: Sequence[Link],
) -> Turn:
    """A turn, in which inputs and outputs that touch only upward nodes run upward too."""
    neighbours: dict[Item, list[Item]] = {}
    for link in links:
        if link.source.card.kind in GIVEN:
            neighbours.setdefault(link.source, []).append(link.target)
        if link.target.card.kind == "output":
            neighbours.setdefault(link.target, []).append(link.source)
    upward = upward | {end for end, others in neighbours.items() if upward.issuperset(others)}
    after = feeding(((k.target, k.source) for k in links if k.kind != "carry"), upward)
    tail = after.difference(upward, *(down for down, _ in columns))
    return Turn(upward, level, serial, columns, frozenset(tail))
