"""Opening items by a rule, within a budget of nodes."""

import heapq
import itertools
from collections.abc import Callable, Iterable

from jpviz._view.items import Item, shown
from jpviz._view.sight import Nodes, Rule, Sight

USUAL_NODES = 48
"""What a folded picture of primitives aims for; tags come on top."""
WHOLE_NODES = 72
"""A program whose primitives fit in this many is not folded for size."""
MOST_NODES = 150
"""What a picture may grow to, with no `max_nodes`, to show what was asked for."""
LARGEST_PICTURE = 100_000
DEEPEST_PICTURE = 250
"""pydot and Graphviz recurse over nested clusters."""


class Folding:
    """A sight that knows how many nodes it shows."""

    def __init__(self, sight: Sight, simplify: bool) -> None:
        self.sight = sight
        self._simplify = simplify
        self.nodes = 0
        self.recount()

    def recount(self) -> None:
        self.nodes = len(Nodes(self.sight, self._simplify).members)

    def attempt(self, change: Callable[[Sight], object], is_good: Callable[[], bool]) -> bool:
        """Keep a change to the sight only if the result is good."""
        before = self.sight.copy(), self.nodes
        change(self.sight)
        self.recount()
        if is_good():
            return True
        self.sight, self.nodes = before
        return False

    def try_open(self, items: Iterable[Item], limit: float) -> bool:
        """Open them all, with whatever opens along with them, or none."""
        sight = self.sight
        opening = with_inline(
            item for item in items if item.card.can_open and item not in sight.open
        )
        children = (child for item in opening for child in item.children)
        added = sum(sight.counts(child) and not sight.is_hidden(child) for child in children)
        added -= sum(map(sight.counts, opening))
        if added > 0 and self.nodes + added > limit:
            return False
        sight.open.update(opening)
        self.nodes += added
        return True

    def _is_wanted(self, item: Item, rule: Rule) -> bool:
        sight = self.sight
        is_closed = item.card.can_open and item not in sight.open
        is_joined = item.parent in sight.flattened and item not in sight.whole
        return is_closed and not is_joined and sight.counts(item) and rule(item)

    def fill(self, rule: Rule, weight: Callable[[Item], float], limit: float) -> bool:
        """Open what the rule allows, heaviest first. Returns whether all of it fitted."""
        order = itertools.count()
        queue: list[tuple[float, int, list[Item]]] = []

        def offer(items: Iterable[Item]) -> None:
            # Siblings that are alike open together or not at all.
            alike: dict[object, list[Item]] = {}
            for item in shown(items, self.sight.open.__contains__):
                card = item.card
                if self._is_wanted(item, rule):
                    is_call = card.kind in ("group", "higher_order")
                    key = (item.parent, card.stem, card.size, weight(item)) if is_call else item
                    alike.setdefault(key, []).append(item)
            for members in alike.values():
                heapq.heappush(queue, (-weight(members[0]), next(order), members))

        offer(self.sight.roots)
        fitted = True
        while queue:
            members = heapq.heappop(queue)[2]
            if self.try_open(members, limit):
                offer(members)
            else:
                fitted = False
        return fitted

    def fill_whole(self, rule: Rule, limit: float) -> bool:
        """Open all that the rule allows if that fits, else nothing."""
        before = self.sight.copy(), self.nodes
        pending = list(self.sight.roots)
        while pending:
            item = pending.pop()
            if self._is_wanted(item, rule) and not self.try_open([item], limit):
                self.sight, self.nodes = before
                return False
            if item in self.sight.open:
                pending += item.children
        return True


def with_inline(items: Iterable[Item]) -> list[Item]:
    """The items, and those below them that open along with them."""
    opening = list(items)
    for item in opening:
        opening += [child for child in item.children if child.card.inline]
    return opening
