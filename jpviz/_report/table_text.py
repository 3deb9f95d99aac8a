"""The wording of `program.table`."""

from collections.abc import Callable
from typing import Any

from jpviz._analysis.cost import live_flops
from jpviz._format import percent, quantity, size
from jpviz._ir import Graph, Row, Table
from jpviz._report.breakdown import NO_MODULE, By
from jpviz._report.cost import assumptions
from jpviz._report.table import UNCOUNTED, Line, lines_of, rollups


def _count(amount: float) -> str:
    return f"{amount:,.0f}"


def _flops(amount: float) -> str:
    return quantity(amount, "")


def _time(seconds: float) -> str:
    return quantity(seconds, "s")


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "source": ("Source", str),
    "operations": ("Ops", _count),
    "parameters": ("Parameters", _count),
    "flops": ("FLOPs", _flops),
    "forward_flops": ("Forward", _flops),
    "backward_flops": ("Backward", _flops),
    "recomputed_flops": ("Recomputed", _flops),
    UNCOUNTED: ("Uncounted", _count),
    "bytes": ("Bytes", size),
    "seconds": ("Time", _time),
    "forward_seconds": ("Forward time", _time),
    "backward_seconds": ("Backward time", _time),
    "recomputed_seconds": ("Recomputed time", _time),
    "communication_bytes": ("Sent", size),
    "least_seconds": ("Least time", _time),
    "bound": ("Bound by", str),
    "share_of_peak": ("Of peak", percent),
}
"""By key: the heading, and how a figure is written."""

DISPENSABLE = tuple(
    _COLUMNS[key][0]
    for key in (
        UNCOUNTED, "recomputed_seconds", "forward_seconds", "backward_seconds", "source", "bytes",
        "operations", "recomputed_flops", "forward_flops", "backward_flops",
    )
)  # fmt: skip
"""The columns that a narrow screen leaves out, in that order."""


def worded(graph: Graph, by: By) -> Table:
    """Row for row and cell for cell, the values of `lines_of`. Modules are indented as a tree."""
    lines = lines_of(graph, by)
    keys = list(lines[0].values)[1:] if lines else []
    rows = tuple(Row((_name(ln), *(_cell(ln, key) for key in keys)), ln.place) for ln in lines)
    columns = (by.capitalize(), *(_COLUMNS[key][0] for key in keys))
    return Table(f"{graph.name} by {by}", columns, rows)


def footnotes(graph: Graph, by: By) -> list[str]:
    """The totals, and what they assume."""
    totals = {column: rollup.total.amount for column, rollup in rollups(graph).items()}
    figures = {
        "parameters": f"{_count(totals['parameters'])} parameters",
        "flops": quantity(totals["flops"], "FLOP"),
        "seconds": f"{_time(totals.get('seconds', 0))} in kernels",
        "communication_bytes": f"{size(totals.get('communication_bytes'))} sent by each device",
    }
    parts = [words for column, words in figures.items() if totals.get(column)]
    if graph.device is not None:
        parts.append(f"at least {_time(totals['least_seconds'])} on {graph.device.name}")
    parts += assumptions(graph, live_flops(graph, False), "FLOP")
    notes = [f"In all: {', '.join(parts)}."] if parts else []
    if by == "module" and NO_MODULE in (names := rollups(graph)["operations"].by(by)):
        notes += ["It calls no modules: try the table by function."] if len(names) == 1 else []
    return notes


def _name(line: Line) -> str:
    if len(line.modules) < 2:
        return line.values["name"]
    *around, own = line.modules
    return "  " * len(around) + own.removeprefix(f"{around[-1]}.")


def _cell(line: Line, key: str) -> str:
    value = line.values[key]
    if value is None:
        return "unknown" if key in line.partial else ""
    if not value or (key == "source" and value == line.values["name"]):
        return ""
    return ("≥ " if key in line.partial else "") + _COLUMNS[key][1](value)
