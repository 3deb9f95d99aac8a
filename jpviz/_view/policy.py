"""The rules for what opens when options say how much to show: `depth`, `max_nodes` and the like."""

from jpviz._view.cards import FEW, Card
from jpviz._view.items import Item
from jpviz._view.options import Options
from jpviz._view.paint import Painter

_SMALL_BACKWARD = 32


class Policy:
    def __init__(self, options: Options, painter: Painter, base_level: int) -> None:
        self._options = options
        self._painter = painter
        self._base_level = base_level

    def weight(self, item: Item) -> float:
        if item.is_terminal or item.card.itself:
            return float("inf")
        return self._painter.amount(item).value if self._painter.is_numeric else item.card.size

    def essential(self, item: Item) -> bool:
        """The function itself, and its separate arguments and results."""
        card = item.card
        if card.subkind == "tuple" and card.kind in ("input", "output"):
            return len(card.children) <= 2 * FEW
        return card.itself

    def small(self, item: Item) -> bool:
        """The essential items, and the bundles whose members fit side by side."""
        if not item.is_terminal or self.essential(item):
            return self.essential(item)
        around = item.parent.card if item.parent and item.parent.is_terminal else item.card
        return (item.card if around.subkind == "tuple" else around).is_small

    def usual(self, item: Item) -> bool:
        """The user's own structure, with repeats, statements and libraries closed."""
        card = item.card
        if item.is_terminal or card.itself:
            return self.small(item)
        if not self._within_depth(item) or card.subkind == "rest":
            return False
        if self._options.depth is not None:
            deeper = item.level - self._base_level < self._options.depth
            if card.kind in ("statement", "repeat"):
                return deeper and (card.kind == "repeat" or card.subkind == "calls")
            is_layer = card.is_module and card.origin == "library" and not shows_structure(card)
            is_whole = card.origin == "jax" or (is_layer and self._options.collapse_primitives)
            return not is_whole or card.kind == "region"
        if card.phase == "backward" and card.size > _SMALL_BACKWARD:
            return False  # It mirrors the forward pass, which is in sight.
        return card.kind != "repeat" and shows_structure(card)

    def unlimited(self, item: Item) -> bool:
        """Whether it opens with no node limit: only `collapse_primitives` and `depth` say no."""
        card = item.card
        if item.is_terminal or card.itself or card.kind in ("repeat", "part"):
            return True
        if not self._options.collapse_primitives:
            return self._within_depth(item)
        return self.usual(item) or (self._within_depth(item) and shows_structure(card))

    def uncollapsed(self, item: Item) -> bool:
        is_bundled = item.is_terminal or item.card.kind == "repeat"
        return self.usual(item) if is_bundled else self.unlimited(item)

    def _within_depth(self, item: Item) -> bool:
        depth = self._options.depth
        return depth is None or not item.is_level or item.level - self._base_level < depth


def shows_structure(card: Card) -> bool:
    """Whether it is more than a sub-function made only of primitives, or a library's function."""
    if card.kind == "statement":
        return card.subkind == "calls" and any(map(shows_structure, card.children))
    if card.kind == "part" or card.is_control or (card.kind == "region" and card.size <= 1):
        return True
    if not card.can_open or (card.origin != "user" and not card.is_module):
        return False
    pending = list(card.children)
    while pending:
        child = pending.pop()
        if child.look == "collective" or child.is_module:
            return True
        if child.kind == "repeat" and child.origin != "jax" and card.origin == "user":
            return True
        if (
            child.inline
            or child.kind in ("part", "repeat")
            or child.subkind in ("primitive", "calls")
        ):
            pending += child.children
        elif child.kind in ("group", "higher_order") and child.origin == "user":
            return True
    return False
