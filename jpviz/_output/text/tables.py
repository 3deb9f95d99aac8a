"""Tables for a terminal, laid out by rich."""

import re
from collections.abc import Iterator, Sequence

import rich.table
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.measure import Measurement
from rich.text import Text

from jpviz._format import counted
from jpviz._ir import Table
from jpviz._output.text.screen import Screen

_GAP = 2
_FIGURE = re.compile(r"([<≥+−-] ?)?[\d.,]+ ?[\w%/]{0,8}|unknown|")


class _Cell:
    """Text that folds between the keys of a path, and never between a number and its unit."""

    def __init__(self, text: Text, screen: Screen) -> None:
        self._text, self._screen = text, screen

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(1, self._text.cell_len)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        yield from self._screen.folded(self._text, options.max_width)


def table_lines(table: Table, screen: Screen) -> list[Text]:
    left_out = 0
    if screen.most_rows is not None and len(table.rows) > screen.most_rows + 1:
        left_out = len(table.rows) - screen.most_rows
        table = table._replace(rows=table.rows[: screen.most_rows])
    lines = screen.wrapped(screen.text(table.title, "bold"))
    lines += screen.rendered(_grid(table.without(), screen))
    if left_out:
        more = f"… and {counted(left_out, 'more row')}, which a saved .txt or .html has"
        lines += screen.wrapped(screen.text(more, "dim"))
    return lines


def narrowed(table: Table, dispensable: Sequence[str], screen: Screen) -> tuple[Table, list[str]]:
    """The table less as many of these columns as it takes to fit, and their headings."""
    table, left_out = table.without(), []
    for heading in dispensable:
        if heading in table.columns and sum(_widths(table)) - _GAP > screen.width:
            table = table.without(heading)
            left_out.append(heading)
    return table, left_out


def _widths(table: Table) -> list[int]:
    columns = zip(table.columns, *(row.cells for row in table.rows))
    return [max(map(cell_len, column)) + _GAP for column in columns]


def _grid(table: Table, screen: Screen) -> rich.table.Table:
    grid = rich.table.Table(box=None, padding=(0, _GAP, 0, 0), pad_edge=False, header_style="")
    columns = list(zip(*(row.cells for row in table.rows)))
    figures = [all(map(_FIGURE.fullmatch, cells)) for cells in columns]
    fixed = sum(width for width, is_figure in zip(_widths(table), figures) if is_figure)
    for heading, is_figure in zip(table.columns, figures):
        grid.add_column(
            _Cell(screen.text(heading, "dim"), screen),
            justify="right" if is_figure else "left",
            overflow="fold",
            no_wrap=is_figure and fixed <= screen.width * 3 // 4,
        )
    for row in table.rows:
        grid.add_row(*(_Cell(screen.text(cell), screen) for cell in row.cells))
    return grid
