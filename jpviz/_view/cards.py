"""Cards: the things that a picture can show, each closed as one node or open as its children."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from jpviz._format import counted, size
from jpviz._ir import Type

Kind = Literal[
    "op",  # An equation without a body.
    "holder",  # An equation with bodies; opens to its ports and regions.
    "region",  # One body; opens to the cards of that body's panel.
    "group",
    "repeat",
    "part",  # A stretch of a long body.
    "input",
    "output",
    "const",
    "literal",
    "port",
]
TERMINALS = frozenset({"input", "output", "const", "literal", "port"})
FEW = 8
"""A pytree with more arrays than this is one node."""


@dataclass(slots=True, eq=False)
class Card:
    """Belongs to one body, and so is shared by every call of that body."""

    key: str
    """Unique in its body."""
    kind: Kind
    title: str
    look: str
    """A key of `theme.LOOKS`."""
    detail: str = ""
    """Follows the title, in small type."""
    holds: str = ""
    """What it hides when closed: `97 ops`."""
    start: int = 0
    stop: int = 0
    """It covers these equations of its body. A region or port covers its owner."""
    size: int = 0
    phase: str = ""
    frame: int | None = None
    stem: str = ""
    """What it has in common with its repeats: `Block` for `Block_3`."""
    subkind: str = ""
    """An operation's primitive, a holder's form, a group's kind, a port's role."""
    origin: str = "user"
    count: int = 1
    """How many repeats, or arrays."""
    index: int | None = None
    """A group's in its body, or a region's in its holder."""
    body: int | None = None
    """The body that a region shows."""
    leaves: tuple[str, ...] = ()
    """For a terminal or a bundle of them: the keys that wires name."""
    is_small: bool = True
    """For a bundle: its members fit side by side."""
    inline: bool = False
    """Opens with its parent."""
    framed: bool = True
    """Open, it has an outline and a title."""
    itself: bool = False
    """It is the drawn function under another wrapper, or all that the function does."""
    make_children: "Callable[[], list[Card]] | None" = None
    _children: "list[Card] | None" = field(default=None, repr=False)

    @property
    def can_open(self) -> bool:
        return self.make_children is not None

    @property
    def children(self) -> "list[Card]":
        """Made on first use: a first picture of a large program needs very few."""
        if self._children is None:
            self._children = self.make_children() if self.make_children else []
        return self._children


def arrays_text(types: Sequence[Type], show_types: bool) -> str:
    """`198 arrays · 2.6 MiB`."""
    text = counted(len(types), "array")
    sizes = [type_.nbytes for type_ in types] if show_types else [None]
    known = [nbytes for nbytes in sizes if nbytes is not None]
    return f"{text} · {size(sum(known))}" if len(known) == len(sizes) else text
