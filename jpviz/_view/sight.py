"""Which items are in sight, and how: as a node, as a frame, or as part of another node."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from jpviz._view.items import Item, shown
from jpviz._view.statements import SHAPING

Rule = Callable[[Item], bool]

_MOST_BRANCHES = 4


def anything(_: Item) -> bool:
    return True


@dataclass
class Sight:
    roots: Sequence[Item]
    counts: Rule = anything
    """False for what a focus leaves out."""
    is_needed: Rule = anything
    """False for what may be passed through, if it is only plumbing."""
    open: set[Item] = field(default_factory=set)
    unframed: set[Item] = field(default_factory=set)
    """Open without the frame that their card would have."""
    flattened: set[Item] = field(default_factory=set)
    """Open parts of a library. Their closed children are joined into a few nodes."""
    whole: set[Item] = field(default_factory=set)
    """Nodes of their own, even where their like are joined."""

    def copy(self) -> "Sight":
        sets = (self.open, self.unframed, self.flattened, self.whole)
        return Sight(self.roots, self.counts, self.is_needed, *map(set, sets))

    def shown(self) -> Iterator[Item]:
        return shown(self.roots, self.open.__contains__)

    def is_hidden(self, item: Item) -> bool:
        """Whether edges pass through it, with no node."""
        card = item.card
        if card.kind == "literal":
            owner = next((above for above in item.ancestors() if not above.is_terminal), None)
            is_plumbing = owner is not None and owner.card.kind == "higher_order"
        else:
            is_plumbing = card.is_added
        return is_plumbing and item not in self.open and not self.is_needed(item)


class Nodes:
    """The frames and nodes of a sight, in the order of execution."""

    def __init__(self, sight: Sight, simplify: bool) -> None:
        self.frames: dict[Item, list[Item]] = {}
        """Each frame, with the frames that it absorbs because it holds nothing else."""
        self.members: dict[Item, list[Item]] = {}
        """Each node, with all the items that it stands for; the first is itself."""
        self.frame_of: dict[Item, Item | None] = {}
        self.hidden: set[Item] = set()
        self._sight = sight
        closed = self._place()
        if simplify:
            self._join_libraries(closed)
            self._join_ports_and_branches()
            self._absorb_frames()
        self.leader = {item: node for node, items in self.members.items() for item in items}

    def around(self, item: Item) -> Iterator[Item]:
        """The frames that hold a node or a frame, innermost first."""
        frame = self.frame_of[item]
        while frame is not None:
            yield frame
            frame = self.frame_of[frame]

    def is_backward(self, node: Item) -> bool:
        """Whether all that a node stands for is part of a backward pass."""
        return all(item.is_backward for item in self.members.get(node, [node]))

    def _place(self) -> list[Item]:
        sight = self._sight
        inside: dict[Item | None, Item | None] = {None: None}
        inside.update((root.parent, None) for root in sight.roots)
        for item in sight.shown():
            inside[item] = self.frame_of[item] = inside[item.parent]
            if item in sight.open:
                is_framed = item.card.framed and item not in sight.unframed
                if is_framed and item.children and sight.counts(item):
                    self.frames[item], inside[item] = [item], item
            elif sight.is_hidden(item):
                self.hidden.add(item)
            elif sight.counts(item):
                self.members[item] = [item]
        return list(self.members)

    def _join(self, items: Sequence[Item]) -> None:
        """Join items into one node, which goes by the first that does any work."""
        leader = next((item for item in items if not item.is_terminal), items[0] if items else None)
        for item in items:
            if leader is not None and item is not leader:
                self.members[leader] += self.members.pop(item)

    def _join_libraries(self, closed: Iterable[Item]) -> None:
        sight = self._sight

        def is_minor(item: Item) -> bool:
            parent = item.parent
            while parent is not None and parent.is_terminal:
                parent = parent.parent
            is_own_port = item.card.kind == "port" and parent in self.frames
            return parent in sight.flattened and not is_own_port and item not in sight.whole

        def key(item: Item) -> tuple[bool, Item | None]:
            return is_minor(item), self.frame_of[item]

        working = [item for item in closed if item.card.kind != "literal" or is_minor(item)]
        for (minor, _), run in itertools.groupby(working, key) if sight.flattened else ():
            items = list(run)
            if minor and all(map(self._is_plumbing, items)):
                self.hidden.update(items)
                for item in items:
                    del self.members[item]
            elif minor:
                self._join(items)

    def _is_plumbing(self, item: Item) -> bool:
        card = item.card
        is_shaping = card.kind == "op" and card.subkind in SHAPING
        return (is_shaping or card.kind == "literal") and not self._sight.is_needed(item)

    def _join_ports_and_branches(self) -> None:
        for frame in self.frames:
            if frame.card.subkind == "while":  # What a while gives is its last carry.
                ports = [n for n in self.members if self.frame_of[n] is frame and n.is_terminal]
                by_role = ([p for p in ports if p.card.subkind == r] for r in ("next", "final"))
                for pair in filter(self._sight.whole.isdisjoint, zip(*by_role)):
                    self._join(pair)
            elif frame.card.subkind == "cond":
                regions = [child for child in frame.children if child.card.kind == "region"]
                spare = regions[_MOST_BRANCHES - 2 : -1] if len(regions) > _MOST_BRANCHES else []
                closed = self.members.keys() - self._sight.whole
                for is_closed, run in itertools.groupby(spare, closed.__contains__):
                    self._join(list(run) if is_closed else [])

    def _absorb_frames(self) -> None:
        contents: dict[Item | None, list[Item]] = {}
        for item in (*self.frames, *(n for n in self.members if n.card.kind != "port")):
            contents.setdefault(self.frame_of[item], []).append(item)
        for frame in list(self.frames):
            while frame in self.frames and len(contents.get(frame, ())) == 1:
                (only,) = contents[frame]
                is_apart = only.card.is_control or (frame.card.is_control and only.card.is_module)
                # The port of a branch that does nothing must not lie under another branch's title.
                is_apart |= any(child.card.subkind.startswith("passed") for child in frame.children)
                if only not in self.frames or is_apart or only.phase != frame.phase:
                    break
                self.frames[frame] += self.frames.pop(only)
                contents[frame] = contents.get(only, [])
                self.frame_of.update(dict.fromkeys(contents[frame], frame))
