"""A picture as plain records: what is left for a writer to do is to write it down."""

import functools
from typing import Literal, NamedTuple

Style = Literal["heading", "title", "plain", "code", "small", "strong"]


class Font(NamedTuple):
    size: float
    bold: bool = False
    mono: bool = False

    @property
    def letter(self) -> float:
        """The mean width of a letter, in points."""
        return self.size * (0.6 if self.mono else 0.55 if self.bold else 0.49)


FONTS: dict[Style, Font] = {
    "heading": Font(15, bold=True),
    "title": Font(11, bold=True),
    "plain": Font(11),
    "code": Font(10, mono=True),
    "small": Font(9),
    "strong": Font(9, bold=True),
}


class Run(NamedTuple):
    text: str
    style: Style


Line = tuple[Run, ...]
"""Runs side by side, with a gap between them."""


@functools.lru_cache(maxsize=4096)
def line(*runs: tuple[str, Style]) -> Line:
    return tuple([Run(text, style) for text, style in runs if text])


def plain_text(words: Line) -> str:
    return " ".join(run.text for run in words)


class Paint(NamedTuple):
    """What overlays and findings add to a box."""

    fill: str | None = None
    """A key of a theme's `fills`."""
    figure: str = ""
    """The amount and its share, or the category."""
    badge: str = ""
    mark: str = ""
    """A key of a theme's `marks`."""
    text: str = ""

    @property
    def lines(self) -> tuple[Line, ...]:
        badge = line((self.badge, "strong" if self.mark else "small"))
        return tuple(filter(None, (line((self.figure, "small")), badge)))

    @property
    def pen(self) -> float:
        """The least width of its box's outline."""
        return {"": 0.0, "path": 1.5}.get(self.mark, 2.2)


class Stroke(NamedTuple):
    """How the outline of a box, or an arrow, is drawn."""

    dash: Literal["", "dashed", "dotted", "invis"] = ""
    width: float = 1.0
    shape: Literal["", "square", "double", "compact", "bare", "hollow"] = ""
    """`bare` has no outline; `hollow` is an arrow's head."""


class Box(NamedTuple):
    """A node, or the frame of an open group."""

    id: str
    classes: str
    """For a node, its kind by the DOT contract comes first."""
    look: str
    """A key of a theme's `looks`."""
    lines: tuple[Line, ...]
    tooltip: str = ""
    parent: str | None = None
    """The frame that it is in."""
    paint: Paint = Paint()
    stroke: Stroke = Stroke()
    stands_for: str = ""
    """For a tag: the id of the node that the value comes from."""
    covers: str = ""
    """The equations, inputs, outputs or ports that it is: `3.0.12`, `3.0.12:40`, `in0 in1`."""
    items: tuple[str, ...] = ()
    """The ids of the items that it stands for. It has the first as its own."""
    values: tuple[int, ...] = ()
    """For a port at the border of a level: the values that cross there."""
    width: float = 0.0
    """The least, in points."""
    title_below: bool = False
    """For a frame: fewer arrows cross its bottom than its top."""


class Arrow(NamedTuple):
    source: str
    target: str
    classes: str
    """Its kind by the DOT contract comes first."""
    look: str
    """A key of a theme's `edges`."""
    label: Line = ()
    stroke: Stroke = Stroke()
    leaves: str = ""
    """A frame at whose border it starts: it then comes from each of `sources`."""
    enters: str = ""
    """A frame at whose border it ends: it then goes to each of `targets`."""
    sources: tuple[str, ...] = ()
    """Nodes, besides `source`, whose values it carries."""
    targets: tuple[str, ...] = ()
    weight: int = 1
    """How much it matters that it is short and straight."""
    rows: int | None = 1
    """How many rows down it goes, at least. None if it has no say in the layout."""


class Diagram(NamedTuple):
    heading: tuple[Line, ...]
    legend: tuple[tuple[str, str], ...]
    """(a key of a theme's `fills`, its meaning) for each swatch."""
    frames: tuple[Box, ...]
    """Each before those inside it."""
    nodes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]
    rows: tuple[tuple[str, ...], ...] = ()
    """Sets of nodes that are level with each other."""
    turns: bool = False
    """Some arrows point up. `rows` then holds every node, from top to bottom, and outranks them."""
    theme: str = "light"
    direction: str = "down"
