"""Facts laid over a program. Every view shows any overlay without knowing which it is.

Facts are keyed by place (see `places`).
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Note(NamedTuple):
    """Words about one operation or input."""

    text: str
    """In full, for tooltips and the inspector; may have several lines."""
    badge: str = ""
    """A few words, drawn on the node."""
    mark: Literal["", "alert", "warning", "path", "added", "removed", "changed"] = ""
    """Outlines the node, and any folded node that holds it."""


class Row(NamedTuple):
    cells: tuple[str, ...]
    place: str = ""
    """What selecting the row shows."""


class Table(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: tuple[Row, ...]

    def without(self, *headings: str) -> "Table":
        """The table less these columns, and less any that is empty."""
        kept = [
            at
            for at, heading in enumerate(self.columns)
            if heading not in headings and any(row.cells[at] for row in self.rows)
        ]
        rows = (row._replace(cells=tuple(row.cells[at] for at in kept)) for row in self.rows)
        return Table(self.title, tuple(self.columns[at] for at in kept), tuple(rows))


class Axis(NamedTuple):
    title: str
    unit: str = ""
    """As an overlay's."""
    log: bool = False


class Point(NamedTuple):
    x: float
    y: float
    label: str = ""
    place: str = ""
    """What selecting the point shows."""


class Curve(NamedTuple):
    name: str
    points: tuple[Point, ...]
    joined: bool = True
    """A line through the points, or else a mark at each."""


class Plot(NamedTuple):
    """Views leave out a point that is not finite, or not positive on a logarithmic axis."""

    title: str
    x: Axis
    y: Axis
    curves: tuple[Curve, ...]


class Overlay(NamedTuple):
    name: str
    """The word for `color_by`."""
    title: str
    summary: str
    """The answer in one line: `1.2 GFLOP, each while loop counted once`."""
    method: str = ""
    """How the figures were found, and what they leave out."""
    unit: str = ""
    """`B`, `s`, or a unit that takes SI prefixes."""
    combine: Literal["sum", "max"] = "sum"
    """How a group's amount follows from those of its operations."""
    amounts: Mapping[str, float | None] = {}
    """An operation's amount includes its bodies'. None is unknown; no entry is nothing."""
    partial: tuple[str, ...] = ()
    """Operations whose amount leaves out something unknown inside them."""
    unplaced: float = 0.0
    """An amount that belongs to no operation, but is part of the whole."""
    per_trip: bool = False
    """Amounts are for one run of their body, so views multiply by the enclosing scans' lengths."""
    categories: Mapping[str, str] = {}
    """For an overlay that colours by kind. A group has the commonest of its operations'."""
    minor_category: str = ""
    """A category that a group has only if all its operations do."""
    notes: Mapping[str, Note] = {}
    reveal: tuple[str, ...] = ()
    """Paths that the picture opens down to, the most important first."""
    quiet: bool = False
    """The picture folds whatever is not revealed."""
    tables: tuple[Table, ...] = ()
    series: tuple[tuple[str, float], ...] = ()
    """A plot over the program: (path, amount) in the order of execution."""
    plots: tuple[Plot, ...] = ()
    floors: Mapping[str, float] = {}
    """The least that each amount could be, per trip. Views show their ratio as a share of peak."""


class Finding(NamedTuple):
    """Something in the program that is probably a mistake."""

    kind: str
    message: str
    source: str
    """`file.py:12`; empty if there is no source."""
    remedy: str = ""
    place: str = ""
    badge: str = ""
    """A few words, drawn on the node. If empty, the kind is drawn."""
