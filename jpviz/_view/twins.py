"""Pairing forward work with its derivative."""

import difflib
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

from jpviz._ir import Graph
from jpviz._view.cards import BACKWARD, Card
from jpviz._view.items import Item

T = TypeVar("T")


def mirror_pairs(
    graph: Graph, forward: Sequence[T], backward: Sequence[T], card_of: Callable[[T], Card]
) -> list[tuple[T, T]]:
    """Pair forward with backward members, which have the same calls and lines, in reverse."""

    def line(member: T) -> Hashable:
        card = card_of(member)
        frame = None if card.frame is None else graph.frames[card.frame]
        return frame and (frame.file, frame.statement or frame.line)

    def name(member: T) -> Hashable:
        card = card_of(member)
        return card.code or (card.title if card.is_module or card.kind == "repeat" else card.stem)

    def align(
        left: Sequence[T], right: Sequence[T], keys: Sequence[Callable[[T], Hashable]]
    ) -> None:
        matcher = difflib.SequenceMatcher(
            None, [*map(keys[0], left)], [*map(keys[0], right)], False
        )
        for verb, start, stop, other_start, other_stop in matcher.get_opcodes():
            if verb == "equal":
                pairs.extend(zip(left[start:stop], right[other_start:other_stop]))
            elif verb == "replace" and keys[1:]:
                align(left[start:stop], right[other_start:other_stop], keys[1:])

    pairs: list[tuple[T, T]] = []
    align(forward, backward[::-1], (lambda member: (line(member), name(member)), line))
    return pairs


class Twins:
    """For an item of one pass, the item of the other."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._known: dict[Item, Item] = {}
        self._matched: set[Item] = set()

    def of(self, item: Item) -> Item | None:
        scope = next((above for above in item.ancestors() if not _is_transparent(above)), None)
        if item.phase and scope is not None and scope not in self._matched:
            self._matched.add(scope)
            members = list(_members(scope))
            if scope.phase and (other := self.of(scope)) is not None and other.card.can_open:
                self._matched.add(other)
                members = list(_unwrapped([*members, *_members(other)], scope, other))
            for forward, backward in _gradients(members, bool(scope.phase)):
                for one, two in mirror_pairs(self._graph, forward, backward, lambda m: m.card):
                    self._known[one], self._known[two] = two, one
        return self._known.get(item)


def _gradients(members: Sequence[Item], is_one: bool) -> list[tuple[list[Item], list[Item]]]:
    """The forward and the backward work of each gradient that is taken, one after the other."""
    gradients: list[tuple[list[Item], list[Item]]] = [([], [])]
    for member in members:
        if member.phase == "forward" and member.card.can_open and gradients[-1][1] and not is_one:
            gradients.append(([], []))
        if member.phase:
            gradients[-1][member.phase in BACKWARD].append(member)
    return gradients


def _is_transparent(item: Item) -> bool:
    """Whether it only gathers its children, which the other pass may gather differently."""
    card = item.card
    return card.kind == "part" or card.inline or (card.subkind == "calls" and not card.phase)


def _unwrapped(members: Sequence[Item], scope: Item, other: Item) -> Iterator[Item]:
    """A body that is one call in one pass may hold that call, and more, in the other."""
    bodies = {c.card.title for c in (*scope.children, *other.children) if c.card.kind == "region"}
    for member in members:
        is_body = member.card.kind == "group" and member.card.title in bodies
        yield from _members(member) if is_body else [member]


def _members(scope: Item) -> Iterator[Item]:
    for child in scope.children:
        if _is_transparent(child):
            yield from _members(child)
        elif not child.is_terminal and not child.card.is_added:
            yield child
