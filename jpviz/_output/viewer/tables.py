"""Tables as the page shows them: text to read, numbers to sort by, and where each row leads."""

from typing import Any

from jpviz._format import printable
from jpviz._ir import Graph, Table
from jpviz._report.breakdown import NO_MODULE, By
from jpviz._report.table import GROUPINGS, Line, lines_of
from jpviz._report.table_text import worded


def overlay_table(table: Table) -> dict[str, Any]:
    rows = [(list(map(printable_lines, row.cells)), row.place, "", ()) for row in table.rows]
    return {"title": printable(table.title), "columns": table.columns, "rows": rows}


def program_tables(graph: Graph) -> list[dict[str, Any]]:
    """The tables of `program.table`, less one that would only say that there are no modules."""
    tables = {by: lines_of(graph, by) for by in GROUPINGS}
    return [
        _program_table(graph, by, lines)
        for by, lines in tables.items()
        if any(line.values["name"] != NO_MODULE for line in lines)
    ]


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def _program_table(graph: Graph, by: By, lines: list[Line]) -> dict[str, Any]:
    table = worded(graph, by)
    used = [at for at in range(len(table.columns)) if any(row.cells[at] for row in table.rows)]
    rows = []
    for line, row in zip(lines, table.rows):
        # A row that is sorted away from its parent needs its whole name.
        cells, values = (line.values["name"], *row.cells[1:]), list(line.values.values())
        keys = [None if isinstance(values[at], str) else values[at] for at in used]
        rows.append(([printable(cells[at]) for at in used], line.place, _query(by, line), keys))
    return {"title": f"By {by}", "columns": [table.columns[at] for at in used], "rows": rows}


def _query(by: By, line: Line) -> str:
    """A line's or a primitive's operations are scattered, so its row searches for them."""
    if by == "primitive" and line.place:
        return f"op:{line.values['name']}"
    return line.values["source"] if by == "line" else ""
