"""Cards: the things that a picture can show, each closed as one node or open as its children."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from jpviz._format import counted, size
from jpviz._ir import Type
from jpviz._ir.graph import LOOP_FORMS

Kind = Literal[
    "op",  # An equation without a body.
    "higher_order",  # An equation with bodies; opens to its ports and regions.
    "region",  # One body; opens to the cards of that body's panel.
    "group",
    "statement",  # The work of one line of source.
    "repeat",
    "part",  # A stretch of a long body.
    "input",
    "output",
    "const",
    "literal",
    "port",
]
TERMINALS = frozenset({"input", "output", "const", "literal", "port"})
GIVEN = frozenset({"input", "const", "literal"})
"""The kinds that nothing in the program computes."""
BACKWARD = ("backward", "recompute")
FEW = 8
"""A pytree with more arrays than this is one node."""


@dataclass(slots=True, eq=False)
class Card:
    """What a body can show as one node or frame. Every call of that body shares it."""

    key: str
    """Unique in its body."""
    kind: Kind
    title: str
    look: str
    """A key of a theme's `looks`."""
    detail: str = ""
    """Follows the title, in small type."""
    start: int = 0
    stop: int = 0
    """It covers these equations of its body. A region or port covers its owner."""
    size: int = 0
    phase: str = ""
    frame: int | None = None
    stem: str = ""
    """What it has in common with its repeats: `Block` for `Block_3`."""
    subkind: str = ""
    """An operation's primitive, a higher-order one's form, a group's kind, a port's role."""
    origin: str = "user"
    count: int = 1
    """How many repeats, or arrays."""
    index: int | None = None
    """A group's in its body, or a region's in its operation."""
    body: int | None = None
    """The body that a region shows."""
    code: str = ""
    """The source that it reads as when it is closed."""
    expression: str = ""
    """For one operation of a longer statement: the source of its value."""
    package: str = ""
    transforms: tuple[str, ...] = ()
    is_module: bool = False
    is_rule: bool = False
    """A backward rule that the user wrote, as against the derivative of one of their functions."""
    is_added: bool = False
    """A broadcast, cast or reshape that JAX added, which a folded picture passes through."""
    leaves: tuple[str, ...] = ()
    """For a terminal or a bundle of them: the keys that wires name."""
    is_small: bool = True
    """For a bundle: its members fit side by side."""
    holds_parameters: bool = False
    """For a bundle: some of its members are a model's weights."""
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
        """The cards inside it, made on first use: a first picture needs very few."""
        if self._children is None:
            self._children = self.make_children() if self.make_children else []
        return self._children

    @property
    def is_control(self) -> bool:
        """A loop, a branch, or another operation whose bodies are not simply called."""
        return self.kind == "higher_order" and self.subkind != "call"

    @property
    def is_loop(self) -> bool:
        return self.kind == "higher_order" and self.subkind in LOOP_FORMS


Pack = Callable[[list[Card]], list[Card]]
"""Folds a long list of siblings into a short one."""


def spanning(key: str, kind: Kind, title: str, look: str, members: Sequence[Card]) -> Card:
    """A card that covers consecutive siblings, and opens to them."""
    first, last = members[0], members[-1]
    return Card(
        f"{key}{first.start}_{last.stop}", kind, title, look, start=first.start, stop=last.stop,
        size=sum(member.size for member in members), frame=first.frame, stem=title,
        phase=first.phase if all(member.phase == first.phase for member in members) else "",
        origin=min((member.origin for member in members), key=("user", "library", "jax").index),
        make_children=lambda: list(members),
    )  # fmt: skip


def arrays_text(types: Sequence[Type], show_types: bool) -> str:
    """`198 arrays · 2.6 MiB`."""
    text = counted(len(types), "array")
    sizes = [type_.nbytes for type_ in types] if show_types else [None]
    known = [nbytes for nbytes in sizes if nbytes is not None]
    return f"{text} · {size(sum(known))}" if len(known) == len(sizes) else text
