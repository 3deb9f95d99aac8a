"""The rows of `program.table`, as a terminal, a notebook and a CSV file show them."""

import csv
import html
import io
from typing import Any

from jpviz._format import printable
from jpviz._ir import Graph, Table
from jpviz._report import table_text
from jpviz._report.table import checked_grouping, lines_of

_FORMULA_STARTS = ("=", "+", "-", "@")
_NO_ROWS = ("name", "source", "operations", "parameters", "flops", "bytes")


class Rows(list[dict[str, Any]]):
    """A list of dicts that prints as a table, for as long as it is left as it was made."""

    def __init__(self, graph: Graph, by: object) -> None:
        grouping = checked_grouping(by)
        self._original = [line.values for line in lines_of(graph, grouping)]
        self._table = table_text.worded(graph, grouping)
        self._footnotes = table_text.footnotes(graph, grouping)
        super().__init__(map(dict, self._original))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __repr__(self) -> str:
        from jpviz._output.text.screen import standard_output
        from jpviz._output.text.tables import narrowed, table_lines

        if self != self._original:
            return super().__repr__()
        screen = standard_output()._replace(most_rows=None)
        table, left_out = narrowed(self._table, table_text.DISPENSABLE, screen)
        notes = [*self._footnotes, *([f"No room for: {', '.join(left_out)}."] if left_out else [])]
        below = [line for note in notes for line in screen.wrapped(screen.text(note, "dim"))]
        return screen.joined(table_lines(table, screen), below)

    def _repr_html_(self) -> str | None:
        if self != self._original:
            return None
        table = self._table.without()
        head = _html_row(table.columns, table, "th")
        body = "".join(_html_row(row.cells, table, "td") for row in table.rows)
        notes = "".join(f"<p>{_escaped(note)}</p>" for note in self._footnotes)
        caption = f"<caption>{_escaped(table.title)}</caption>"
        return f"<table>{caption}<thead>{head}</thead><tbody>{body}</tbody></table>{notes}"


def to_csv(rows: list[dict[str, Any]]) -> str:
    """An unknown figure is an empty cell. No name reads as a formula in a spreadsheet."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]) if rows else _NO_ROWS, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _inert(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _html_row(cells: tuple[str, ...], table: Table, tag: str) -> str:
    parts = []
    for heading, cell in zip(table.columns, cells):
        side = "left" if heading in (table.columns[0], "Source", "Bound by") else "right"
        parts.append(f'<{tag} style="text-align:{side};white-space:pre">{_escaped(cell)}</{tag}>')
    return f"<tr>{''.join(parts)}</tr>"


def _escaped(text: str) -> str:
    """A notebook reads text between dollar signs as mathematics, unless a tag parts them."""
    return html.escape(printable(text)).replace("$", "<span>$</span>")
