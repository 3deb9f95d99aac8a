"""Words and tables that the reports on a compiled program share."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from jpviz._format import counted, size
from jpviz._ir import Graph, Path, Row, Table, ops_along, path_of, source_of
from jpviz._ir.compiled import Buffer, Kernel
from jpviz._ir.sites import op_at

_MOST_ROWS = 10
_MOST_PRIMITIVES = 4
_SMALLEST_COPY = 1024
"""Bytes. Every loop copies its counters."""


def over(axes: tuple[str, ...], devices: int | None = None) -> str:
    return "+".join(axes) or (counted(devices, "device") if devices else "other groups")


def listed(names: Iterable[str], most: int) -> str:
    """`dot_general, add ×2, …`."""
    words = [name if n == 1 else f"{name} ×{n}" for name, n in Counter(names).items()]
    return ", ".join([*words[:most], "…"] if len(words) > most else words)


def cause_cells(graph: Graph, path: Path | None) -> tuple[str, str]:
    """An operation's primitive and source line."""
    if path is None:
        return "not placed", ""
    return op_at(graph, path).primitive, source_of(graph, path)


def ranked_places(kernel: Kernel) -> list[str]:
    return sorted(kernel.fractions, key=lambda place: -kernel.fractions[place])


def operations_in(graph: Graph, kernel: Kernel) -> str:
    """Their primitives, the costliest first."""
    steps = (ops_along(graph, path_of(place) or ())[-1] for place in ranked_places(kernel))
    return listed((op.primitive for _, _, op in steps), _MOST_PRIMITIVES)


def tables(graph: Graph) -> tuple[Table, ...]:
    """XLA's memory figures, its largest buffers and its copies, on one device."""
    if graph.compiled is None:
        return ()
    memory, buffers = graph.compiled.memory, graph.compiled.buffers
    copies = [c for c in graph.compiled.copies if (c.array.nbytes or 0) >= _SMALLEST_COPY]
    parts = zip(("argument", "output", "temp", "alias"), memory or ())
    columns = ("Array", "Size", "Count", "Operation", "Source")
    found = (
        Table("Reserved by XLA", ("Part", "Size"), tuple(Row((p, size(n))) for p, n in parts)),
        Table("XLA's largest buffers", columns, _rows(graph, buffers)),
        Table("Copies that XLA makes", columns, _rows(graph, copies)),
    )
    return tuple(table for table in found if table.rows)


def _rows(graph: Graph, buffers: Sequence[Buffer]) -> tuple[Row, ...]:
    """A row for each line and type, so that a model's layers do not each repeat it."""
    alike: dict[tuple[str, ...], list[Buffer]] = defaultdict(list)
    for buffer in buffers:
        alike[(buffer.array.text, *cause_cells(graph, path_of(buffer.place)))].append(buffer)
    rows = []
    for (array, *cause), group in list(alike.items())[:_MOST_ROWS]:
        inputs = (graph.inputs[b.argument].name for b in group if b.argument is not None)
        name = f"{listed(inputs, 1)} {array}".strip()
        count = f"{sum(buffer.runs for buffer in group):,}"
        rows.append(Row((name, size(group[0].array.nbytes), count, *cause), group[0].place))
    return tuple(rows)
