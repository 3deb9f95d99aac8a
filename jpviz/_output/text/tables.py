"""An overlay's tables, fitted to the width."""

import itertools
import re

from rich.text import Text

from jpviz._format import counted
from jpviz._ir import Table
from jpviz._output.text.screen import Screen

_GAP = 2
_NARROWEST_COLUMN = 17
_TALLEST_ROW = 2.5
"""Lines, on average."""
_FIGURE = re.compile(r"([<≥+−-] ?)?[\d.,]+ ?[\w%/]{0,8}|unknown|")


def table_lines(table: Table, screen: Screen) -> list[Text]:
    rows = [row.cells for row in table.rows]
    if screen.most_rows is not None and len(rows) > screen.most_rows + 1:
        del rows[screen.most_rows :]
    used = [at for at in range(len(table.columns)) if any(row[at] for row in rows)]
    header = [screen.text(table.columns[at], "dim") for at in used]
    cells = [[screen.text(row[at]) for at in used] for row in rows]
    figures = [all(_FIGURE.fullmatch(row[at]) for row in rows) for at in used]
    lines = screen.wrapped(screen.text(table.title, "bold"))
    lines += _laid_out([header, *cells], figures, screen) if used else []
    if left_out := len(table.rows) - len(rows):
        more = f"… and {counted(left_out, 'more row')}, which a saved .txt or .html has"
        lines += screen.wrapped(screen.text(more, "dim"))
    return lines


def _laid_out(rows: list[list[Text]], figures: list[bool], screen: Screen) -> list[Text]:
    """In columns, unless so much must be folded that the rows would be hard to follow."""
    if widths := _widths(rows, screen.width, screen):
        lines = [line for row in rows for line in _in_columns(row, widths, figures, screen)]
        if len(lines) <= _TALLEST_ROW * len(rows):
            return lines
    return _stacked(rows, figures, screen)


def _stacked(rows: list[list[Text]], figures: list[bool], screen: Screen) -> list[Text]:
    """The widest cells go below their row, each on a line of its own."""
    kept = {at: max(cell.cell_len for cell in column) for at, column in enumerate(zip(*rows))}
    while len(kept) > 1 and sum(kept.values()) + _GAP * (len(kept) - 1) > screen.width:
        del kept[max(kept, key=kept.__getitem__)]
    widths = [min(width, screen.width) for width in kept.values()]
    lines = []
    for row in rows:
        lines += _in_columns([row[at] for at in kept], widths, [figures[at] for at in kept], screen)
        for at, (heading, cell) in enumerate(zip(rows[0], row)):
            if at not in kept and cell and row is not rows[0]:
                lines += screen.wrapped(heading + screen.text(": ", "dim") + cell, _GAP, _GAP)
    return lines


def _widths(rows: list[list[Text]], room: int, screen: Screen) -> list[int] | None:
    """Headings give way first, then the widest columns. None if they would be too narrow."""
    columns = list(zip(*rows))
    room -= _GAP * (len(columns) - 1)
    whole = [max(cell.cell_len for cell in column) for column in columns]
    if sum(whole) <= room:
        return whole
    bare = [max(c.cell_len for c in (*heading.split(" "), *cells)) for heading, *cells in columns]
    fitting = (
        m for m in range(room, _NARROWEST_COLUMN - 1, -1) if sum(min(w, m) for w in bare) <= room
    )
    if (most := next(fitting, None)) is None:
        return None
    widths = [
        max(line.cell_len for cell in column for line in screen.folded(cell, min(width, most)))
        for column, width in zip(columns, bare)
    ]
    for at, (heading, *_) in enumerate(columns):  # What folding has freed goes to the headings.
        if 0 < heading.cell_len - widths[at] <= room - sum(widths):
            widths[at] = heading.cell_len
    return widths


def _in_columns(
    row: list[Text], widths: list[int], figures: list[bool], screen: Screen
) -> list[Text]:
    columns = [screen.folded(cell, width) for cell, width in zip(row, widths)]
    lines = []
    for parts in itertools.zip_longest(*columns, fillvalue=Text()):
        line = Text()
        for part, width, is_figure in zip(parts, widths, figures):
            padding = Text(" " * (width - part.cell_len))
            line += (padding + part if is_figure else part + padding) + Text(" " * _GAP)
        lines.append(line)
    return lines
