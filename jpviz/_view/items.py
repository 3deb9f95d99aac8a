"""Items: cards at one call site. A picture is a set of open items."""

from collections.abc import Callable, Iterable, Iterator

from jpviz._ir import Path
from jpviz._view.cards import BACKWARD, TERMINALS, Card


class Item:
    __slots__ = ("_children", "body", "card", "id", "level", "parent", "path", "phase", "prefix")

    def __init__(
        self, card: Card, parent: "Item | None", body: int, path: Path, prefix: str
    ) -> None:
        self.card = card
        self.parent = parent
        self.body = body
        self.path = path
        """The path of the region that it is in; empty at the top."""
        self.prefix = prefix
        self.id: str = prefix + card.key
        self.phase: str = card.phase or (parent.phase if parent else "")
        self.level: int = parent.level + parent.is_level if parent else 0
        """How many of the user's groups lie around it."""
        self._children: list[Item] | None = None

    @property
    def is_level(self) -> bool:
        card = self.card
        return card.kind in ("group", "higher_order") and not card.inline and not card.itself

    @property
    def is_terminal(self) -> bool:
        return self.card.kind in TERMINALS

    @property
    def is_backward(self) -> bool:
        return self.phase in BACKWARD

    @property
    def inner(self) -> tuple[int, Path, str]:
        """The body, path and prefix of its children."""
        card = self.card
        if card.body is None or card.index is None:
            return self.body, self.path, self.prefix
        return card.body, (*self.path, card.start, card.index), f"{self.id}_"

    @property
    def children(self) -> "list[Item]":
        if self._children is None:
            inner = self.inner
            self._children = [Item(card, self, *inner) for card in self.card.children]
        return self._children

    def ancestors(self) -> "Iterator[Item]":
        item = self.parent
        while item is not None:
            yield item
            item = item.parent


def shown(roots: Iterable[Item], is_open: Callable[[Item], bool]) -> Iterator[Item]:
    """Every item in sight, each before those inside it."""
    pending = list(roots)[::-1]
    while pending:
        item = pending.pop()
        yield item
        if is_open(item):
            pending += reversed(item.children)
