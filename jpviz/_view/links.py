"""Links: the flows of a view as they will be drawn, some merged into one arrow at a frame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from jpviz._view.cards import GIVEN
from jpviz._view.flows import Carried, Flow
from jpviz._view.items import Item
from jpviz._view.sight import Nodes
from jpviz._view.wires import EdgeKind


@dataclass(eq=False)
class Link:
    source: Item
    target: Item
    kind: EdgeKind
    values: tuple[Carried, ...]
    slot: int | None = None
    sources: list[Item] = field(default_factory=list)
    """Other nodes whose values it carries."""
    targets: list[Item] = field(default_factory=list)
    leaves: Item | None = None
    """A frame at whose border it starts."""
    enters: Item | None = None
    kept: int | None = None
    """From forward work to its derivative: the bytes that are kept for it."""
    is_implied: bool = False
    """Not drawn, since the two ports of a loop's carry are one variable."""
    is_tagged: bool = False
    is_lit: bool = False


def links_of(flows: Iterable[Flow], nodes: Nodes, simplify: bool) -> list[Link]:
    links = [Link(*flow) for flow in flows]
    if not simplify:
        return links
    joined = {(link.source, link.target) for link in links if link.kind == "data"}
    for link in links:
        ends = (link.source.card, link.target.card)
        is_in_one_loop = nodes.frame_of.get(link.source) is nodes.frame_of.get(link.target)
        if is_in_one_loop and {end.subkind for end in ends} == {"carry", "next"}:
            is_same = ends[0].title.strip("↻ ") == ends[1].title.removeprefix("next").strip("↻ ")
            link.is_implied = link.kind == "carry" or is_same
        link.is_implied |= is_in_one_loop and ends[0].subkind == "test"
        # A second arrow between two nodes would only say that it also decides.
        link.is_implied |= link.kind == "control" and (link.source, link.target) in joined
    return links


def merged(links: Sequence[Link], source: Item, target: Item) -> Link:
    """One link in place of several."""
    values = {(link.source, each.origin): each for link in links for each in link.values}
    sources = (end for link in links for end in (link.source, *link.sources))
    targets = (end for link in links for end in (link.target, *link.targets))
    return Link(
        source, target, "data", tuple(values.values()),
        sources=[end for end in dict.fromkeys(sources) if end is not source],
        targets=[end for end in dict.fromkeys(targets) if end is not target],
    )  # fmt: skip


def gather_at_frames(links: list[Link], nodes: Nodes, left_below: set[Item]) -> list[Link]:
    """Merge the links of a pytree that many nodes of a frame read or make into one arrow.

    It starts from the last of them, or from the first for those in `left_below`, which run upward.
    """
    order = {node: at for at, node in enumerate(nodes.members)}
    fans: dict[tuple[Item, Item, bool], list[Link]] = {}
    for link in links:
        source, target = link.source, link.target
        is_plain = link.kind == "data" and link.kept is None and not link.is_lit
        if not is_plain or link.is_implied or source not in order or target not in order:
            continue
        is_tree, is_collected = (
            (end.is_terminal and end.card.count > 1) or len(nodes.members[end]) > 1
            for end in (source, target)
        )
        is_collected |= source.is_backward and not target.is_backward
        is_tree &= source.is_terminal or _outermost(nodes, source, target) is None
        if is_tree and (frame := _outermost(nodes, target, source)) is not None:
            fans.setdefault((source, frame, True), []).append(link)
        elif is_collected and (frame := _outermost(nodes, source, target)) is not None:
            fans.setdefault((target, frame, False), []).append(link)
    replaced: dict[Link, Link | None] = {}
    for (end, frame, is_entering), fan in fans.items():
        inside = sorted(
            {link.target if is_entering else link.source for link in fan}, key=order.__getitem__
        )
        is_at_ports = all(node.card.kind == "port" for node in inside)
        is_few = len(inside) < (2 if end.is_terminal or not is_entering else 3)
        if is_few or is_at_ports:
            continue
        last = inside[0 if inside[0] in left_below else -1]
        one = merged(fan, end, inside[0]) if is_entering else merged(fan, last, end)
        if is_entering and end.card.kind in GIVEN:
            frame = next(f for f in nodes.around(inside[0]) if f in nodes.around(inside[-1]))
        one.enters, one.leaves = (frame, None) if is_entering else (None, frame)
        replaced |= dict.fromkeys(fan) | {fan[0]: one}
    return [new for link in links if (new := replaced.get(link, link)) is not None]


def _outermost(nodes: Nodes, inner: Item, outer: Item) -> Item | None:
    """The largest frame that holds one node and not the other."""
    shared = set(nodes.around(outer))
    return next((f for f in reversed(list(nodes.around(inner))) if f not in shared), None)
